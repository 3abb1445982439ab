"""Kernels whose blocks each do a known amount of work, so that a call can tell how long it is.

A brief call then stays on its own core, and a short one gives each core the same blocks every
time, which its caches still hold. `tw::in_parts` decides that.
"""

from collections.abc import Mapping
from math import inf, isfinite

from tilewright import ir
from tilewright.analysis.effects import depends_only_on
from tilewright.analysis.work import most_trips, own_operations
from tilewright.backends.cpu.printer import LAUNCH, MAX_STACK_BUFFER_BYTES, CpuPrinter
from tilewright.emit.names import c_name
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import loops_in, nodes_of, subexpressions
from tilewright.transforms.nests import perfect_nest

_MOST_AROUND = 512  # instructions outside the blocks, which each part repeats
_ATOMIC = 40
_BY_LANE = "gather", "scatter", "load_strided", "store_strided"


def block_instructions(kernel: ir.Kernel) -> int | None:
    """Roughly the most that a block runs, or None if that or their number is not known."""
    loops, body = _blocks(kernel)
    given = {parameter.name for parameter in kernel.parameters if not parameter.is_array}
    is_countable = loops and all(
        loop.proceed == ir.TRUE and depends_only_on(loop.count, given) and _is_total(loop.count)
        for loop in loops
    )
    is_on_stack = all(
        buffer.size
        and not buffer.open_size
        and buffer.size * buffer.type.size <= MAX_STACK_BUFFER_BYTES
        for buffer in kernel.buffers
    )
    each = _instructions(body)
    if (
        is_countable
        and is_on_stack
        and isfinite(each)
        and _instructions(kernel.body) <= _MOST_AROUND
    ):
        return max(round(each), 1)
    return None


def _blocks(kernel: ir.Kernel) -> tuple[list[ir.For], ir.Body]:
    """The loops over blocks and their body, if they are all in one nest."""
    found = [loop for loop in loops_in(kernel.body) if loop.binding is ir.Binding.BLOCKS]
    loops, body = perfect_nest(tuple(found[:1]), ir.Binding.BLOCKS)
    return (list(loops), body) if len(loops) == len(found) else ([], ())


def _is_total(count: ir.Expr) -> bool:
    """Whether it can be worked out before the tests that guard it."""
    return not any(
        isinstance(node, ir.Binary) and node.op in "/%" and not isinstance(node.right, ir.Const)
        for node in subexpressions(count)
    )


def _instructions(body: ir.Body) -> float:
    """Loops over blocks count as nothing."""
    total = 0.0
    for stmt in body:
        total += sum(map(_of_node, nodes_of(stmt)))
        match stmt:
            case ir.For(binding=ir.Binding.BLOCKS):
                pass
            case ir.For():
                total += (most_trips(stmt.count) or inf) * (1 + _instructions(stmt.body))
            case ir.If(_, then, otherwise):
                first, second = _instructions(then), _instructions(otherwise)
                # Lanes may take both of the user's sides. Ours have the edges as their second.
                total += first + second if stmt.position or not isfinite(second) else first
            case ir.Collective():
                total += _instructions(stmt.body)
            case ir.Atomic():
                total += _ATOMIC
            case ir.Store() | ir.Perform():
                total += 1
            case ir.Assign():
                pass
            case _:
                return inf
    return total


def _of_node(node: ir.Expr) -> float:
    if isinstance(node, ir.Call) and node.function in _BY_LANE:
        return 16
    is_counted = isinstance(node.type, ir.Vector) or scalar_of(node.type).is_float
    return own_operations(node) if is_counted or isinstance(node, ir.Load) else 0


class EvenPrinter(CpuPrinter):
    """For a tuned kernel. `instructions` are its `block_instructions`."""

    def __init__(self, kernel: ir.Kernel, lane_bytes: int, instructions: int) -> None:
        super().__init__(kernel, lane_bytes, restrict=True)
        self.instructions = instructions

    def function(self, entry: str) -> None:
        self.on_one_core(f"{entry}_part", f"{LAUNCH}, tw::Part tw_part")
        self.line("")
        arguments = ", ".join(
            [*(c_name(p.name) for p in self.kernel.parameters), "launch, tw_part"]
        )
        work = f"{self._count(_blocks(self.kernel)[0])}, {self.instructions}"
        with self.braces(f'extern "C" void {entry}({", ".join([*self.declared, LAUNCH])})'):
            self.line(
                f"tw::in_parts({work}, [&](tw::Part tw_part) {{ {entry}_part({arguments}); }});"
            )

    def _count(self, loops: list[ir.For]) -> str:
        return " * ".join(f"tw::trips({self.text(loop.count)})" for loop in loops)

    def share_among_cores(self, loop: ir.For, owned: Mapping[str, ir.Var]) -> None:
        nest, body = perfect_nest((loop,), ir.Binding.BLOCKS)
        loops = list(nest)
        with self.braces(f"for (long long tw_at : tw_part.of({self._count(loops)}))"):
            for depth, each in enumerate(loops):
                inner = loops[depth + 1 :]
                value = f"tw_at / ({self._count(inner)})" if inner else "tw_at"
                value += f" % {self._count([each])}" if depth else ""
                counter = f"{self.type_name(each.counter.type)} {self.text(each.counter)}"
                self.line(f"const {counter} = {value};")
            self.block(body, owned)
