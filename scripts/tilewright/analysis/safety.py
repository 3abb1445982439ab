"""Whether an expression may be evaluated by a work-item that would not have reached it."""

from collections.abc import Mapping

from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.sizes import is_settled
from tilewright.ir import Address, Binary, Expr, Kernel, Load
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import subexpressions


def buffer_sizes(kernel: Kernel) -> dict[str, int]:
    """Our own buffers may be read anywhere; the user's arrays only where the original reads."""
    return {buffer.name: buffer.size for buffer in kernel.buffers if buffer.size is not None}


def may_fault(expr: Expr, facts: Facts, readable: Mapping[str, int]) -> bool:
    """`readable` gives the lengths of the arrays in which any element may be read."""
    for node in subexpressions(expr):
        match node:
            case Load(array, index) | Address(array, index):
                low, high = facts.range(index) if array in readable else (-1, -1)
                if low < 0 or high >= readable[array]:
                    return True
            case Binary("/" | "%", _, divisor) if not scalar_of(divisor.type).is_float:
                if not is_settled(divisor) or facts.range(divisor)[0] <= 0:
                    return True
    return False
