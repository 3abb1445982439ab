"""Whether a kernel would notice if the same threads were cut into other blocks.

i = blockIdx.x * blockDim.x + threadIdx.x;  step = gridDim.x * blockDim.x       would not
i = blockIdx.x * 256 + threadIdx.x                                              would
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from tilewright import ir
from tilewright.analysis.effects import is_free
from tilewright.analysis.indices.facts import is_integer
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import defined_by, expressions_of, operands, statements

_MOST_TERMS = 64


@lru_cache(maxsize=8)
def ignores_blocks(kernel: ir.Kernel) -> bool:
    """Whether it sees the launch only in a thread's place in the grid, and in the grid's size."""
    if kernel.is_program or not is_free(kernel):
        return False
    sums = _Sums(kernel)
    used = (
        expr
        for stmt in statements(kernel.body)
        if not (isinstance(stmt, ir.Assign) and stmt.target.name in sums.aliases)
        for expr in expressions_of(stmt)
    )
    return all(_is_of_the_grid(form) for expr in used for form in sums.forms_in(expr))


class _Sums:
    """Integer arithmetic as polynomials, which are exact modulo the size of their type."""

    def __init__(self, kernel: ir.Kernel) -> None:
        writers = defaultdict(list)
        for stmt in statements(kernel.body):
            if (target := defined_by(stmt)) and not (isinstance(stmt, ir.Assign) and stmt.unset):
                writers[target.name].append(stmt)
        arguments = {parameter.name for parameter in kernel.parameters}
        self.aliases: dict[str, Polynomial] = {}  # variables that only name a part of the launch
        for name, (stmt, *others) in writers.items():
            if isinstance(stmt, ir.Assign) and not others and name not in arguments:
                form = self._form(stmt.value)
                if form.terms and all(isinstance(atom, ir.LaunchValue) for atom in form.atoms):
                    self.aliases[name] = form

    def forms_in(self, expr: ir.Expr) -> Iterator[Polynomial]:
        """Of `expr`, and of all that lies within its atoms."""
        yield (form := self._form(expr))
        for atom in form.atoms:
            for part in operands(atom):
                yield from self.forms_in(part)

    def _form(self, expr: ir.Expr) -> Polynomial:
        if not is_integer(expr) or scalar_of(expr.type).size < 4:
            return Polynomial.of(expr)
        match expr:
            case ir.Const(value):
                return Polynomial.of(int(value))
            case ir.Var(name) if name in self.aliases:
                return self.aliases[name]
            case ir.Binary("+", left, right):
                return self._form(left) + self._form(right)
            case ir.Binary("-", left, right):
                return self._form(left) - self._form(right)
            case ir.Binary("*", left, right):
                first, second = self._form(left), self._form(right)
                if len(first.terms) * len(second.terms) <= _MOST_TERMS:
                    return first * second
            case ir.Cast(operand) if is_integer(operand):
                inner = self._form(operand)
                is_exact = any(inner == Polynomial.of(it) for it in _launch_values(inner))
                if is_exact or scalar_of(expr.type).size <= scalar_of(operand.type).size:
                    return inner
        return Polynomial.of(expr)


def _launch_values(form: Polynomial) -> Iterator[ir.LaunchValue]:
    return (atom for atom in form.atoms if isinstance(atom, ir.LaunchValue))


def _is_of_the_grid(form: Polynomial) -> bool:
    for axis in {value.axis for value in _launch_values(form)}:
        thread, block, width, blocks = (
            ir.LaunchValue(name, axis) for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
        )
        place = Polynomial.of(ir.Var(f"place {axis}", ir.Scalar.I64))
        form = form.where(thread, place - Polynomial.of(block) * Polynomial.of(width))
        for atoms, _ in form.products():
            if block in atoms or atoms.count(width) != atoms.count(blocks):
                return False
    return True
