"""Prints a kernel as CUDA C++ that needs no header."""

from collections.abc import Mapping, Sequence

from tilewright.emit.names import c_name
from tilewright.emit.printer import Printer, comment
from tilewright.ir import (
    Address,
    Atomic,
    Barrier,
    Buffer,
    Call,
    Kernel,
    Launch,
    LaunchValue,
    Scalar,
    Space,
    Stmt,
    Var,
)
from tilewright.ir.build import cast, scalar_of
from tilewright.ir.functions import FUNCTIONS

_ATOMICS = {"exchange": "Exch", "cas": "CAS"}
_BY_ARGUMENT = {
    "mulhi": {"I32": "__mulhi", "U32": "__umulhi", "I64": "__mul64hi", "U64": "__umul64hi"},
    "popcount": {"I32": "__popc", "U32": "__popc", "I64": "__popcll", "U64": "__popcll"},
    "clz": {"I32": "__clz", "U32": "__clz", "I64": "__clzll", "U64": "__clzll"},
}
_FROM_FLOAT = {Scalar.F32: "__float_as_int", Scalar.F64: "__double_as_longlong"}
_TO_FLOAT = {Scalar.F32: "__int_as_float", Scalar.F64: "__longlong_as_double"}


def cuda_source(
    kernel: Kernel, entry: str, heading: Sequence[str], *, launch: Launch | None, alignment: int
) -> str:
    """With `launch`, the kernel is tuned: it assumes that launch, and arrays that are apart."""
    printer = _CudaPrinter(kernel)
    printer.lines += comment(heading)
    printer.function(entry, launch, alignment)
    return "\n".join(printer.lines) + "\n"


class _CudaPrinter(Printer):
    def function(self, entry: str, launch: Launch | None, alignment: int) -> None:
        buffers = self.used_buffers()
        bounds = f" __launch_bounds__({launch.threads_per_block})" if launch else ""
        self.line(f'extern "C" __global__ void{bounds}')
        parameters = self.parameters(" __restrict__" if launch else "")
        with self.braces(f"{entry}({', '.join(parameters)})"):
            for parameter in self.kernel.parameters:
                if parameter.is_array and alignment > parameter.type.size:
                    name = c_name(parameter.name)
                    aligned = f"__builtin_assume_aligned({name}, {alignment})"
                    self.line(f"{name} = ({parameter.type.c_name}*){aligned};")
            for buffer in buffers:
                self.line(self.buffer(buffer))
            self.top_block(self.kernel.body)

    def buffer(self, buffer: Buffer) -> str:
        if buffer.space is Space.CONSTANT:
            return f"static const {self.array(buffer)}"
        if buffer.space is Space.PRIVATE:
            return self.array(buffer)
        if buffer.size is None:
            return f"extern __shared__ __align__(16) {buffer.type.c_name} {c_name(buffer.name)}[];"
        return f"__shared__ __align__(16) {self.array(buffer)}"

    def statement(self, stmt: Stmt, owned: Mapping[str, Var]) -> None:
        if isinstance(stmt, Barrier):
            self.line("__syncthreads();")
        else:
            super().statement(stmt, owned)

    def unroll_pragma(self, factor: int) -> str:
        return f"#pragma unroll {factor}"

    def launch_value(self, value: LaunchValue) -> str:
        return f"{value.name}.{'xyz'[value.axis]}"

    def atomic(self, stmt: Atomic) -> str:
        type = scalar_of(stmt.value.type)
        address = self.text(Address(stmt.array, stmt.index, type))
        operands = [stmt.value] if stmt.expected is None else [stmt.expected, stmt.value]
        if type is Scalar.I64 and stmt.op not in ("min", "max"):  # CUDA has these unsigned only
            address = f"({Scalar.U64.c_name}*){address}"
            operands = [cast(operand, Scalar.U64) for operand in operands]
        routine = f"atomic{_ATOMICS.get(stmt.op, stmt.op.title())}"
        return f"{routine}({address}, {self.arguments(operands)})"

    def call(self, call: Call) -> str:
        given, result = scalar_of(call.arguments[0].type), scalar_of(call.type)
        text = self.arguments(call.arguments)
        if call.function == "bitcast":
            text = f"{_FROM_FLOAT[given]}({text})" if given.is_float else text
            return (
                f"{_TO_FLOAT[result]}({text})" if result.is_float else f"({result.c_name})({text})"
            )
        if call.function in _BY_ARGUMENT:
            return f"({result.c_name}){_BY_ARGUMENT[call.function][given.name]}({text})"
        special = FUNCTIONS[call.function].cuda
        return f"{special or call.function}({text})"
