"""Prints a kernel as CUDA C++ that needs no header."""

import re
from collections.abc import Mapping, Sequence, Set
from functools import cache
from pathlib import Path

from tilewright import ir
from tilewright.analysis.shared_layout import carved_offsets
from tilewright.emit.cuda_arrays import Placement, fetch_text, hints_of
from tilewright.emit.names import c_name
from tilewright.emit.printer import Printer, comment, quoted
from tilewright.ir.build import Names, cast, scalar_of
from tilewright.ir.convention import FETCHES
from tilewright.ir.functions import FUNCTIONS
from tilewright.ir.walk import statements

_SAMPLER = Path(__file__).parents[1] / "frontend" / "include" / "tilewright_textures.h"
_ATOMICS = {"exchange": "Exch", "cas": "CAS"}
# The new value, for the updates that CUDA has no instruction for.
_BY_RETRYING = {
    "min": "fmin(tw_old, {value})",
    "max": "fmax(tw_old, {value})",
    "exchange": "{value}",
    "add_half": "tw::to_half(tw::from_half(tw_old) + tw::from_half({value}))",
    "add_bfloat16": "tw::to_bfloat16(tw::from_bfloat16(tw_old) + tw::from_bfloat16({value}))",
}
_WORDS = {4: "unsigned", 8: "uint2", 16: "uint4"}
_VOTES = {"count": "count", "any": "or", "all": "and"}
_BY_ARGUMENT = {
    "mulhi": {"I32": "__mulhi", "U32": "__umulhi", "I64": "__mul64hi", "U64": "__umul64hi"},
    "popcount": {"I32": "__popc", "U32": "__popc", "I64": "__popcll", "U64": "__popcll"},
    "clz": {"I32": "__clz", "U32": "__clz", "I64": "__clzll", "U64": "__clzll"},
}
_FROM_FLOAT = {ir.Scalar.F32: "__float_as_int", ir.Scalar.F64: "__double_as_longlong"}
_TO_FLOAT = {ir.Scalar.F32: "__int_as_float", ir.Scalar.F64: "__longlong_as_double"}


def cuda_source(
    kernel: ir.Kernel,
    entry: str,
    heading: Sequence[str],
    *,
    launch: ir.Launch | None,
    alignment: int,
    placement: Placement | None = None,
    exchanged: Set[str] = frozenset(),
) -> str:
    """With `launch`, the kernel is tuned: it assumes that launch, and arrays that are apart.

    `kernel.resident` blocks must then fit a multiprocessor, which caps the registers.
    Without a `placement`, every array parameter is a pointer, and textures are sampled in software.
    Threads may pass data through the `exchanged` arrays. These get no `__restrict__`, with which
    NVRTC moves and drops accesses across barriers and fences.
    """
    printer = _CudaPrinter(kernel, placement or Placement({}, {}, ()))
    printer.function(entry, launch, alignment, exchanged)
    text = "\n".join(printer.lines)
    sampler = [_SAMPLER.read_text(encoding="utf-8")] if "tw_Texture{" in text else []
    return "\n".join([*comment(heading), *sampler, *routines_for(text), text]) + "\n"


def constants_scope(entry: str) -> str:
    return f"{entry}_tables"


class _CudaPrinter(Printer):
    printf, flush = "printf", ""

    def __init__(self, kernel: ir.Kernel, placement: Placement) -> None:
        super().__init__(kernel)
        self.placement = placement
        self.load_hints, self.store_hints = hints_of(kernel)

    def constants(self, buffers: list[ir.Buffer]) -> dict[str, str]:
        """The declaration of each array in constant memory."""
        sizes, found = self.placement.constants, {}
        for p in (parameter for parameter in self.kernel.parameters if parameter.name in sizes):
            found[p.name] = f"{p.type.c_name} {c_name(p.name)}[{sizes[p.name] // p.type.size}];"
        for table in buffers:
            if table.broadcast or table.name in sizes:
                found[table.name] = "const " * (not table.broadcast) + self.array(table)
        return found

    def function(
        self, entry: str, launch: ir.Launch | None, alignment: int, exchanged: Set[str]
    ) -> None:
        buffers = self.used_buffers()
        constants, textures = self.constants(buffers), self.placement.textures
        for declaration in constants.values():
            with self.braces(f"namespace {constants_scope(entry)}"):
                self.line(f"static __constant__ __align__(16) {declaration}")
        blocks = f", {self.kernel.resident}" if self.kernel.resident else ""
        bounds = f" __launch_bounds__({launch.threads_per_block}{blocks})" if launch else ""
        self.line(f'extern "C" __global__ void{bounds}')
        names = (parameter.name for parameter in self.kernel.parameters)
        declared = dict(zip(names, self.parameters(" __restrict__" if launch else ""), strict=True))
        for name in declared.keys() & exchanged:
            declared[name] = declared[name].replace(" __restrict__ ", " ")
        declared |= {name: f"cudaTextureObject_t {c_name(name)}" for name in textures}
        parameters = (text for name, text in declared.items() if name not in constants)
        with self.braces(f"{entry}({', '.join(parameters)})"):
            for name in constants:
                self.line(f"using {constants_scope(entry)}::{c_name(name)};")
            self.to_allocations()
            for parameter in self.kernel.parameters:
                is_pointer = parameter.is_array and parameter.name not in {*constants, *textures}
                if is_pointer and alignment > parameter.type.size:
                    name = c_name(parameter.name)
                    aligned = f"__builtin_assume_aligned({name}, {alignment})"
                    self.line(f"{name} = ({parameter.type.c_name}*){aligned};")
            others = [buffer for buffer in buffers if buffer.name not in constants]
            self.declare(others, carved_offsets(self.kernel) if launch else {})
            self.top_block(self.kernel.body)

    def declare(self, buffers: list[ir.Buffer], offsets: Mapping[str, int]) -> None:
        copies = (stmt for stmt in statements(self.kernel.body) if isinstance(stmt, ir.Copy))
        copied = {end.array for copy in copies for end in (copy.target, copy.source)}
        if offsets:
            pool = Names(self.kernel).fresh("shared_pool")
            self.line(f"extern __shared__ __align__(16) unsigned char {pool}[];")
        for buffer in buffers:
            volatile = "volatile " * buffer.volatile
            name, element = c_name(buffer.name), volatile + buffer.type.c_name
            aligned = "__align__(16) " * (buffer.name in copied)
            if buffer.name in offsets:
                # A reference to an array keeps its extent, to which the host holds each index.
                place = f"({pool} + {offsets[buffer.name]})"
                if buffer.size is None:
                    self.line(f"{element}* const {name} = ({element}*){place};")
                else:
                    self.line(f"auto& {name} = *({element}(*)[{buffer.size}]){place};")
            elif buffer.space is ir.Space.CONSTANT:
                self.line(f"static const __align__(16) {self.array(buffer)}")
            elif buffer.space is ir.Space.PRIVATE:
                self.line(f"{aligned}{self.array(buffer)}")
            elif buffer.size is None:
                self.line(f"extern __shared__ __align__(16) {element} {name}[];")
            else:
                self.line(f"__shared__ __align__(16) {volatile}{self.array(buffer)}")

    def statement(self, stmt: ir.Stmt, owned: Mapping[str, ir.Var]) -> None:
        match stmt:
            case ir.Barrier():
                self.line("__syncthreads();")
            case ir.BlockVote(op, result, value):
                self.line(f"{self.text(result)} = __syncthreads_{_VOTES[op]}({self.text(value)});")
            case ir.Warp(result=result):
                self.line(f"{self.text(result) + ' = ' if result else ''}{self.in_warp(stmt)};")
            case ir.NamedBarrier(number, threads, waits):
                routine = "barrier_sync" if waits else "barrier_arrive"
                self.line(f"tw::{routine}({self.arguments([number, threads])});")
            case ir.Fence(scope):
                self.line(f"__threadfence{'' if scope == 'device' else '_' + scope}();")
            case ir.Store(array, value=value) if array in self.store_hints:
                address = self.text(ir.Address(array, stmt.index, scalar_of(value.type)))
                self.line(f"{self.store_hints[array]}({address}, {self.text(value)});")
            case ir.Copy(target, source, count, False, ir.TRUE) if (
                source.array in self.load_hints or target.array in self.store_hints
            ):
                self.hinted_copy(target, source, _WORDS[count * target.type.size])
            case ir.Copy(target, source, count, asynchronous, valid):
                routine = f"copy{'_async' * asynchronous}<{_WORDS[count * target.type.size]}>"
                given = [target, source, *[valid] * (valid != ir.TRUE)]
                self.line(f"tw::{routine}({self.arguments(given)});")
            case ir.Leave() if stmt == ir.BREAK:
                self.line("break;")
            case ir.CommitCopies():
                self.line("tw::commit_copies();")
            case ir.AwaitCopies(pending):
                self.line(f"tw::await_copies<{pending}>();")
            case _:
                super().statement(stmt, owned)

    def stop(self, stmt: ir.Stop) -> str:
        if not stmt.condition:
            return "__trap()"
        place = f"{quoted(stmt.file)}, {stmt.line}, {quoted(self.kernel.name)}"
        return f"tw::fail({quoted(stmt.condition)}, {place})"

    def hinted_copy(self, target: ir.Address, source: ir.Address, words: str) -> None:
        to, value = f"({words}*){self.text(target)}", f"(const {words}*){self.text(source)}"
        load, store = self.load_hints.get(source.array), self.store_hints.get(target.array)
        value = f"{load}({value})" if load else f"*{value}"
        self.line(f"{store}({to}, {value});" if store else f"*{to} = {value};")

    def text(self, expr: ir.Expr, context: int = 0) -> str:
        if isinstance(expr, ir.Load) and expr.array in self.load_hints:
            return f"{self.load_hints[expr.array]}(&{super().text(expr)})"
        return super().text(expr, context)

    def in_warp(self, stmt: ir.Warp) -> str:
        if stmt.op == "active":
            return "__activemask()"
        mask = (
            f"{int(stmt.mask.value):#x}u"
            if isinstance(stmt.mask, ir.Const)
            else self.text(stmt.mask)
        )
        if stmt.value is None:
            return f"__syncwarp({mask})"
        given = [
            stmt.value if scalar_of(stmt.value.type).size >= 4 else cast(stmt.value, ir.Scalar.I32)
        ]
        if stmt.lane is not None:
            is_whole = isinstance(stmt.width, ir.Const) and stmt.width.value == ir.WARP_SIZE
            given += [stmt.lane] if is_whole else [stmt.lane, stmt.width]
        return f"__{stmt.op.replace('shuffle', 'shfl')}_sync({mask}, {self.arguments(given)})"

    def unroll_pragma(self, factor: int) -> str:
        return f"#pragma unroll {factor}"

    def launch_value(self, value: ir.LaunchValue) -> str:
        return f"{value.name}.{'xyz'[value.axis]}"

    def atomic(self, stmt: ir.Atomic) -> str:
        type = scalar_of(stmt.value.type)
        address = self.text(ir.Address(stmt.array, stmt.index, type))
        operands = [stmt.value] if stmt.expected is None else [stmt.expected, stmt.value]
        is_shared = any(buffer.name == stmt.array for buffer in self.kernel.buffers)
        scope = "" if stmt.scope == "device" or is_shared else f"_{stmt.scope}"
        if type.is_float and stmt.op == "cas":
            word = type.unsigned
            bits: list[ir.Expr] = [ir.Call("bitcast", (operand,), word) for operand in operands]
            swap = f"atomicCAS{scope}(({word.c_name}*){address}, {self.arguments(bits)})"
            return f"{_TO_FLOAT[type]}({swap})"
        is_native = stmt.op == "exchange" and type is ir.Scalar.F32
        if stmt.op in _BY_RETRYING and (type.is_float or type.size == 2) and not is_native:
            assert not scope, "CUDA has no such atomic with a scope"
            new = _BY_RETRYING[stmt.op].format(value="tw_value")
            change = (
                f"[tw_value = {self.text(stmt.value)}]({type.c_name} tw_old) {{ return {new}; }}"
            )
            return f"tw::update<{type.unsigned.c_name}>({address}, {change})"
        if type is ir.Scalar.I64 and stmt.op not in ("min", "max"):  # CUDA has these unsigned only
            address = f"({ir.Scalar.U64.c_name}*){address}"
            operands = [cast(operand, ir.Scalar.U64) for operand in operands]
        routine = f"atomic{_ATOMICS.get(stmt.op, stmt.op.title())}{scope}"
        return f"{routine}({address}, {self.arguments(operands)})"

    def call(self, call: ir.Call) -> str:
        if call.function in FETCHES:
            coordinates = self.arguments(call.arguments[2:])
            return fetch_text(self.kernel, call, coordinates, not self.placement.textures)
        given, result = scalar_of(call.arguments[0].type), scalar_of(call.type)
        text = self.arguments(call.arguments)
        if call.function == "bitcast":
            text = f"{_FROM_FLOAT[given]}({text})" if given.is_float else text
            return (
                f"{_TO_FLOAT[result]}({text})" if result.is_float else f"({result.c_name})({text})"
            )
        if call.function in _BY_ARGUMENT:
            return f"({result.c_name}){_BY_ARGUMENT[call.function][given.name]}({text})"
        if call.function not in FUNCTIONS:
            return f"tw::{call.function}({text})"
        special = FUNCTIONS[call.function].cuda.format("f" if result is ir.Scalar.F32 else "d")
        return f"{special or call.function}({text})"


def routines_for(text: str) -> list[str]:
    """Lines to put before `text`. The guards let several kernels share a translation unit."""
    called = set(re.findall(r"\btw::(\w+)", text))
    lines = []
    for name, definition in _routines().items():
        if name in called:
            guard = f"TW_HAS_{name.upper()}"
            lines += [f"#if !defined(TW_HOST) && !defined({guard})", f"#define {guard}"]
            lines += ["namespace tw {", definition, "}", "#endif", ""]
    return lines


@cache
def _routines() -> dict[str, str]:
    text = Path(__file__).with_name("cuda_routines.cuh").read_text(encoding="utf-8")
    _, *paragraphs = text.strip().split("\n\n")
    return {re.findall(r"(\w+)\(", paragraph)[0]: paragraph for paragraph in paragraphs}
