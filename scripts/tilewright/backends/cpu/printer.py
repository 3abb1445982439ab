"""Prints a kernel as C++: blocks are OpenMP tasks, and vectors are those of the SIMD header."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import depends_only_on
from tilewright.backends.cpu.round_trips import with_round_trips_kept
from tilewright.emit.names import c_name
from tilewright.emit.printer import Printer
from tilewright.emit.wrapping import with_wrapping
from tilewright.ir.build import address_of, element_of, scalar_of
from tilewright.ir.functions import FUNCTIONS
from tilewright.ir.walk import rewrite_expressions
from tilewright.transforms.nests import perfect_nest

# More than this comes from the heap: a thread's stack may be as small as 512 KiB.
MAX_STACK_BUFFER_BYTES = 32 * 1024
LAUNCH = "const unsigned* launch"
_COMPARISON_NAMES = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_NEEDS_RESULT_TYPE = {"bitcast", "splat"}
_FOR_VECTORS = {"gather": "gather_nearby"}
_FOR_VECTORS |= {"load_strided": "load_interleaved", "store_strided": "store_interleaved"}


def preamble(lanes: int | None, *, strict: bool) -> list[str]:
    if not lanes:
        return ['#include "tilewright_scalar.h"']
    definitions = [*["#define TW_STRICT"] * strict, f"#define TW_LANES {lanes}"]
    return [*definitions, '#include "tilewright_simd.h"']


class CpuPrinter(Printer):
    keeps_shares = False  # whether each core takes the same blocks in every launch

    def __init__(self, kernel: ir.Kernel, lane_bytes: int, *, restrict: bool) -> None:
        super().__init__(with_round_trips_kept(with_wrapping(kernel)))
        self.lane_bytes = lane_bytes
        self.kernel = replace(self.kernel, body=rewrite_expressions(self.kernel.body, self.read))
        self.declared = self.parameters(" __restrict" if restrict else "")

    def is_wide(self, type: ir.Type) -> bool:
        """Whether it is a vector that fills two registers."""
        return isinstance(type, ir.Vector) and type.element.size > self.lane_bytes

    def read(self, expr: ir.Expr) -> ir.Expr:
        is_in_halves = isinstance(expr, ir.Var) and self.is_wide(expr.type)
        return ir.Call("whole", (expr,), expr.type) if is_in_halves else expr

    def on_one_core(self, name: str, last: str = LAUNCH) -> None:
        """What each core runs. `last` is the parameter after the kernel's own."""
        parameters = ", ".join([*self.declared, last])
        with self.braces(f"static __attribute__((noinline)) void {name}({parameters})"):
            self.to_allocations()
            for buffer in self.used_buffers():
                self.line(self.buffer(buffer))
            self.top_block(self.kernel.body)

    def function(self, entry: str) -> None:
        # OpenMP passes variables to its threads through a struct, which would lose `__restrict`.
        self.on_one_core(f"{entry}_on_one_core")
        self.line("")
        arguments = ", ".join([*(c_name(p.name) for p in self.kernel.parameters), "launch"])
        with self.braces(f'extern "C" void {entry}({", ".join([*self.declared, LAUNCH])})'):
            work = f"[&] {{ {entry}_on_one_core({arguments}); }}"
            self.line(f"tw::on_all_cores({', '.join([work, *self.tests_for_several_blocks()])});")

    def tests_for_several_blocks(self) -> list[str]:
        """One, if the arguments alone tell: a single block is not worth waking the other cores."""
        loops, _ = perfect_nest(self.kernel.body, ir.Binding.BLOCKS)
        given = {parameter.name for parameter in self.kernel.parameters}
        is_known = loops and all(depends_only_on(loop.count, given) for loop in loops)
        return [f"{self.blocks_of(loops)} > 1"] if is_known else []

    def blocks_of(self, loops: Sequence[ir.For]) -> str:
        return " * ".join(f"(long long)({self.text(loop.count)})" for loop in loops)

    def buffer(self, buffer: ir.Buffer) -> str:
        element, name = buffer.type.c_name, c_name(buffer.name)
        if buffer.space is ir.Space.CONSTANT:
            return f"static const {self.array(buffer)}"
        if buffer.open_size:
            count = self.text(buffer.open_size)
            return f"tw::Scratch<{element}> {name}(sizeof({element}) * ({count}));"
        if buffer.size is None:
            return f"tw::Scratch<{element}> {name}(launch[6]);"
        if buffer.size * buffer.type.size > MAX_STACK_BUFFER_BYTES:
            return f"tw::Scratch<{element}> {name}({buffer.size} * sizeof({element}));"
        return f"alignas(64) {self.array(buffer)}"

    def statement(self, stmt: ir.Stmt, owned: Mapping[str, ir.Var]) -> None:
        if isinstance(stmt, ir.Collective):
            with self.braces(""):
                self.block(stmt.body, owned)
        elif isinstance(stmt, ir.Fence):
            self.line("__atomic_thread_fence(__ATOMIC_SEQ_CST);")
        elif isinstance(stmt, ir.For) and stmt.binding is ir.Binding.BLOCKS:
            self.share_among_cores(stmt, owned)
        else:
            super().statement(stmt, owned)

    def share_among_cores(self, loop: ir.For, owned: Mapping[str, ir.Var]) -> None:
        loops, _ = perfect_nest((loop,), ir.Binding.BLOCKS)
        schedule = "static" if self.keeps_shares else f"dynamic, tw::chunk({self.blocks_of(loops)})"
        self.line(f"#pragma omp for collapse({len(loops)}) schedule({schedule}) nowait")
        for outer in loops[:-1]:
            self.line(self.loop_header(outer))
        super().statement(loops[-1], owned)

    def type_name(self, type: ir.Type) -> str:
        """Of a variable."""
        return f"tw::InHalves<{_value_type(type)}>" if self.is_wide(type) else _value_type(type)

    def unroll_pragma(self, factor: int) -> str:
        return f"#pragma GCC unroll {factor}"

    def atomic(self, stmt: ir.Atomic) -> str:
        # One core runs a whole block, so the kernel's own buffers need no lock.
        own = any(buffer.name == stmt.array for buffer in self.kernel.buffers)
        operands = [stmt.value] if stmt.expected is None else [stmt.expected, stmt.value]
        address = address_of(element_of(stmt))
        routine = f"tw::{'update' if own else 'atomic'}<tw::{stmt.op.title().replace('_', '')}>"
        return f"{routine}({self.arguments([address, *operands])})"

    def call(self, call: ir.Call) -> str:
        known = FUNCTIONS.get(call.function)
        arguments = self.arguments(call.arguments)
        if known and known.libm:
            builtin = (
                f"__builtin_{known.libm}{'f' if scalar_of(call.type) is ir.Scalar.F32 else ''}"
            )
            if not isinstance(call.type, ir.Vector):
                return f"{builtin}({arguments})"
            if known.simd:
                return f"tw::{known.libm}({arguments})"
            return f"tw::each([](auto... x) {{ return {builtin}(x...); }}, {arguments})"
        if call.function.endswith("_strided") and not isinstance(call.arguments[1], ir.Const):
            return f"tw::{call.function}({arguments})"
        result = f"<{_value_type(call.type)}>" if call.function in _NEEDS_RESULT_TYPE else ""
        return f"tw::{_FOR_VECTORS.get(call.function, call.function)}{result}({arguments})"

    def text(self, expr: ir.Expr, context: int = 0) -> str:
        match expr:
            case ir.Binary(op, left, right) if isinstance(left.type, ir.Vector):
                if op in ir.COMPARISONS:
                    return f"tw::{_COMPARISON_NAMES[op]}({self.arguments([left, right])})"
                if left.type.element is not ir.Scalar.BOOL:
                    return super().text(_with_scalar_operand(expr), context)
            case ir.Select(condition, then, otherwise) if isinstance(condition.type, ir.Vector):
                return f"tw::select({self.arguments([condition, then, otherwise])})"
            case ir.Cast(operand, ir.Vector() as type):
                return f"tw::convert<{_value_type(type)}>({self.text(operand)})"
        return super().text(expr, context)


def _value_type(type: ir.Type) -> str:
    return f"v{type.element.value}" if isinstance(type, ir.Vector) else type.c_name


def _with_scalar_operand(expr: ir.Binary) -> ir.Binary:
    """The vector extensions broadcast one operand by themselves, which reads better."""
    match expr:
        case ir.Binary(op, left, ir.Call("splat", (right,))):
            return ir.Binary(op, left, right)
        case ir.Binary(op, ir.Call("splat", (left,)), right):
            return ir.Binary(op, left, right)
    return expr
