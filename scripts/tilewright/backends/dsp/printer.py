"""Prints a kernel as C11 for a DSP. Each vector operation that it uses becomes a small function.

The vector unit reaches only the vector scratchpad. Elsewhere the scalar unit serves each lane.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tilewright.backends.dsp.c_routines import (
    ACROSS_LANES,
    ATOMICS,
    OF_LANE,
    scalar_routine,
    summed_as,
)
from tilewright.backends.dsp.target import DspTarget
from tilewright.emit.names import c_name
from tilewright.emit.printer import Printer, comment
from tilewright.emit.wrapping import with_wrapping
from tilewright.ir import (
    Address,
    Atomic,
    Binary,
    Buffer,
    Call,
    Cast,
    Collective,
    Expr,
    Fence,
    Kernel,
    Load,
    Scalar,
    Select,
    Space,
    Stmt,
    Type,
    Unary,
    Var,
    Vector,
)
from tilewright.ir.build import address_of, scalar_of
from tilewright.ir.walk import map_operands, operands

_OPERATORS = "+ - * / % << >> & | ^ < <= > >= == != && || ! ~"
_WORDS = "add sub mul div mod shl shr and or xor lt le gt ge eq ne both either not invert"
_WORD_FOR = dict(zip(_OPERATORS.split(), _WORDS.split(), strict=True))
# Where lane `l` of an access lies.
_PLACES = {
    **dict.fromkeys(("load", "store"), "a + l"),
    **dict.fromkeys(("load_strided", "store_strided"), "a + (long long)l * b"),
    **dict.fromkeys(("gather", "scatter"), "a + b.lane[l]"),
}
_LETTERS = "abcd"


def dsp_source(
    kernel: Kernel, entry: str, heading: Sequence[str], target: DspTarget, *, scratchpads: bool
) -> str:
    """Without `scratchpads`, the kernel's buffers are in main memory."""
    printer = _DspPrinter(with_wrapping(kernel), scratchpads)
    parameters = [*printer.parameters(""), "const unsigned* launch"]
    with printer.braces(f"void {entry}({', '.join(parameters)})"):
        printer.line(
            f"tw_open({target.vector_scratchpad_bytes}, {target.scalar_scratchpad_bytes});"
        )
        for buffer in printer.used_buffers():
            printer.line(printer.buffer(buffer))
        printer.to_allocations()
        printer.top_block(printer.kernel.body)
        printer.line("tw_close();")
    types = [f"TW_VECTOR(v{type}, {Scalar(type).c_name});" for type in sorted(printer.vectors)]
    opening = [*comment(heading), '#include "tilewright_dsp.h"', ""]
    return "\n".join([*opening, *types, *printer.routines.values(), "", *printer.lines]) + "\n"


class _DspPrinter(Printer):
    def __init__(self, kernel: Kernel, scratchpads: bool) -> None:
        super().__init__(kernel)
        self.vectors: set[str] = set()
        self.routines: dict[str, str] = {}
        self.scratchpad = {
            buffer.name: "SCALAR" if buffer.space is Space.SCALAR else "VECTOR"
            for buffer in kernel.buffers
            if scratchpads and buffer.space is not Space.CONSTANT
        }

    def buffer(self, buffer: Buffer) -> str:
        if buffer.space is Space.CONSTANT:
            return f"static const {self.array(buffer)}"
        element, pad = buffer.type.c_name, self.scratchpad.get(buffer.name)
        size = "launch[6]" if buffer.size is None else f"{buffer.size} * sizeof({element})"
        memory = f"TW_{pad}_SCRATCHPAD" if pad else "TW_MAIN_MEMORY"
        return f"{element}* const {c_name(buffer.name)} = tw_allocate({memory}, {size});"

    def line(self, text: str) -> None:
        """C has no empty initialiser."""
        super().line(f"{text.removesuffix('{};')} = {{0}};" if text.endswith("{};") else text)

    def statement(self, stmt: Stmt, owned: Mapping[str, Var]) -> None:
        if isinstance(stmt, Collective):
            self.block(stmt.body, owned)
        elif not isinstance(stmt, Fence):  # one unit does all the writing
            super().statement(stmt, owned)

    def update(self, place: Expr, value: Expr) -> None:
        if isinstance(place, Load) and place.array in self.scratchpad:
            self.line(f"{self.in_buffer('TW_WRITE', place)} = {self.text(value)};")
        elif isinstance(place.type, Vector):
            self.line(f"{self.text(place)} = {self.text(value)};")
        else:
            super().update(place, value)

    def in_buffer(self, macro: str, place: Load) -> str:
        return f"{macro}({place.type.c_name}, {self.text(address_of(place))})"

    def type_name(self, type: Type) -> str:
        if not isinstance(type, Vector):
            return type.c_name
        self.vectors.add(type.element.value)
        return f"v{type.element.value}"

    def unroll_pragma(self, factor: int) -> str:
        return f"// worth unrolling {factor} times"

    def atomic(self, stmt: Atomic) -> str:
        type = scalar_of(stmt.value.type)
        given = [Address(stmt.array, stmt.index, type), stmt.value, *filter(None, [stmt.expected])]
        read, write = (f"TW_{use}({type.c_name}, a)" for use in ("READ", "WRITE"))
        new = self.updated(stmt.op, type)
        body = f"const {type.c_name} old = {read}; {write} = {new}; return old;"
        return self.routine(f"atomic_{stmt.op}", given, type, body)

    def updated(self, op: str, type: Scalar) -> str:
        if op in ATOMICS:
            return ATOMICS[op].format(S=summed_as(type))
        format = op.removeprefix("add_")
        old, value = (
            Call(f"from_{format}", (Var(n, Scalar.U16),), Scalar.F32) for n in ("old", "b")
        )
        return self.text(Call(f"to_{format}", (Binary("+", old, value),), Scalar.U16))

    def text(self, expr: Expr, context: int = 0) -> str:
        match expr:
            case Load(array) if array in self.scratchpad:
                return self.in_buffer("TW_READ", expr)
            case Binary(op) | Unary(op) if isinstance(expr.type, Vector):
                is_sign = isinstance(expr, Unary) and op == "-"
                return self.lanewise("negate" if is_sign else _WORD_FOR[op], expr)
            case Select(condition) if isinstance(condition.type, Vector):
                return self.lanewise("select", expr)
            case Cast(_, Vector()):
                return self.lanewise("convert", expr)
        return super().text(expr, context)

    def call(self, call: Call) -> str:
        function, given, type = call.function, call.arguments, call.type
        if function.startswith("dma_"):
            return self.transfer(call)
        if function in _PLACES:
            return self.access(call)
        if function in ACROSS_LANES:
            body = ACROSS_LANES[function].format(
                T=self.type_name(type), S=summed_as(scalar_of(type))
            )
            return self.routine(function, given, type, body)
        if function in OF_LANE:
            return self.routine(function, given, type, self.filled(type, OF_LANE[function]))
        if isinstance(type, Vector):
            return self.lanewise(function, call)
        function = function.removeprefix("refined_")
        body = scalar_routine(function, scalar_of(given[0].type), type)
        return self.routine(function, given, type, body)

    def transfer(self, call: Call) -> str:
        first, second, *shape = call.arguments
        size = f"sizeof({scalar_of(first.type).c_name})"
        if not shape:
            return f"tw_dma_wait({self.text(first)}, {self.text(second)} * {size})"
        return f"tw_dma_start({self.arguments([first, second])}, {size}, {self.arguments(shape)})"

    def access(self, call: Call) -> str:
        address, given = call.arguments[0], call.arguments
        assert isinstance(address, Address)
        stores = call.function.startswith(("store", "scatter"))
        unmasked = 1 + (call.function not in ("load", "store")) + stores
        mask = f"{_LETTERS[unmasked]}.lane[l]" if len(given) > unmasked else ""
        is_vector = self.scratchpad.get(address.array) == "VECTOR"
        loop, unit = ("TW_ALL_LANES", "TW_VECTOR") if is_vector else ("TW_LANE_BY_LANE", "TW")
        place = f"({address.type.c_name}, {_PLACES[call.function]})"
        name = f"{'scalar_' * (not is_vector)}{'masked_' * bool(mask)}{call.function}"
        if stores:
            store = f"{unit}_WRITE{place} = {_LETTERS[unmasked - 1]}.lane[l];"
            return self.routine(name, given, None, f"{loop}(l) {mask and f'if ({mask}) '}{store}")
        value = f"{mask} ? {unit}_READ{place} : 0" if mask else f"{unit}_READ{place}"
        return self.routine(name, given, call.type, self.filled(call.type, value, loop), const=True)

    def lanewise(self, name: str, expr: Expr) -> str:
        """The scalar operation, in each lane."""
        letters = iter(_LETTERS)
        own = map_operands(expr, lambda e: Var(f"{next(letters)}.lane[l]", scalar_of(e.type)))
        if isinstance(own, Cast | Call):
            own = replace(own, type=scalar_of(own.type))
        return self.routine(name, operands(expr), expr.type, self.filled(expr.type, self.text(own)))

    def filled(self, type: Type, value: str, loop: str = "TW_ALL_LANES") -> str:
        return f"{self.type_name(type)} r; {loop}(l) r.lane[l] = {value}; return r;"

    def routine(
        self, stem: str, given: Sequence[Expr], result: Type | None, body: str, const: bool = False
    ) -> str:
        """Defines a function for these types, once, and calls it."""
        types = [*(argument.type for argument in given), *filter(None, [result])]
        elements = dict.fromkeys(scalar_of(type).value for type in types)
        name = f"tw_{'v' * any(isinstance(t, Vector) for t in types)}{stem}_{'_'.join(elements)}"
        parameters = [
            f"{'const ' * const}{argument.type.c_name}* {letter}"
            if isinstance(argument, Address)
            else f"{self.type_name(argument.type)} {letter}"
            for argument, letter in zip(given, _LETTERS, strict=False)
        ]
        storage = "TW_ROUTINE" if name.startswith("tw_v") else "static inline"
        kind = self.type_name(result) if result else "void"
        rest = f"({', '.join(parameters) or 'void'}) {{ {body} }}"
        while self.routines.setdefault(name, text := f"{storage} {kind} {name}{rest}") != text:
            name += "_"
        return f"{name}({self.arguments(given)})"
