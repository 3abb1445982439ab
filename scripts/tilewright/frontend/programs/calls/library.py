"""What a host function takes from the libraries of C and C++: memory, messages and failure."""

import re
from collections.abc import Callable

from tilewright import ir
from tilewright.frontend.builtins import intrinsics, reports
from tilewright.frontend.builtins.call import Call as Builtin
from tilewright.frontend.lowering.arithmetic import binary, convert
from tilewright.frontend.lowering.constructors import needs_construction
from tilewright.frontend.lowering.conversions import converted, folded
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import NOTHING, Fixed, Value, number, pointer
from tilewright.frontend.programs.addresses import WHERE_TO_CUT
from tilewright.frontend.programs.calls import copies, runtime
from tilewright.frontend.programs.context import NULL, Call, HostContext
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import SCALARS, PointerTo
from tilewright.frontend.syntax.tree import Node


def lowering_of(callee: Node) -> Callable[[Call], Value | None] | None:
    if callee.name == "now" and callee.cursor.semantic_parent.spelling.endswith("_clock"):
        return _clock
    is_std = callee.kind == "FUNCTION_DECL" and callee.cursor.semantic_parent.spelling == "std"
    table = _OF_STD if is_std else _OF_C if callee.kind == "FUNCTION_DECL" else {}
    name = callee.name.removeprefix("__builtin_")
    return next((it for key, it in table.items() if re.fullmatch(key, name)), None)


def is_mathematical(node: Node, callee: Node) -> bool:
    """Such as `std::ceil`, whose body in the library only passes its argument on."""
    is_numeric = all(it.cursor.type.get_canonical().kind.name in SCALARS for it in callee.arguments)
    return callee.kind == "FUNCTION_DECL" and is_numeric and intrinsics.is_known(node, callee)


def new(context: HostContext, node: Node) -> Value:
    """`new T[n]`, with `()` or `{}` after it for zeros."""
    assert isinstance(node.type, PointerTo)
    element, operands = node.type.pointee, node.operands
    count = (
        operands[0]
        if operands and "[" in [it.spelling for it in node.cursor.get_tokens()]
        else None
    )
    rest = operands[1:]
    if (
        count is None
        or needs_construction(element)
        or len(rest) > 1
        or any(it.operands for it in rest)
    ):
        raise Unsupported("this form of `new`", "Write `new T[n]`, or declare a variable.")
    size = binary("*", convert(number(folded(context, count)), ir.Scalar.I64), element.size)
    array = context.allocated(size, on_host=True)
    if rest:
        copies.fill(context, array, NULL, size)
    return array


def delete(context: HostContext, node: Node) -> Value:
    runtime.release(context, pointer(context.value(node.operands[0])))
    return NOTHING


def throw(context: HostContext, node: Node) -> Value:
    """With no `try` in the function, it ends the call as a failure."""
    return reports.stop(context, node, condition=b"")


def _malloc(call: Call) -> Value:
    return call.context.allocated(call.size(len(call.node.arguments) - 1), on_host=True)


def _calloc(call: Call) -> Value:
    size = binary("*", call.size(0), call.size(1))
    array = call.context.allocated(size, on_host=True)
    copies.fill(call.context, array, NULL, size)
    return array


def _free(call: Call) -> Value:
    runtime.free(call)
    return NOTHING


def _memcpy(call: Call) -> Value:
    copies.copy(call.context, to := call.pointer(0), call.pointer(1), call.size(2))
    return to


def _memset(call: Call) -> Value:
    copies.fill(call.context, to := call.pointer(0), call.size(1), call.size(2))
    return to


def _exit(call: Call) -> Value:
    return reports.stop(call.context, call.node, condition=b"")


def _stream_of(node: Node) -> str:
    return next((it.name for it in node.descendants() if it.kind == "DECL_REF_EXPR"), "")


def _fprintf(call: Call) -> Value:
    context, (stream, *rest) = call.context, call.node.arguments
    if _stream_of(stream) == "stdout":
        return reports.printf(Builtin(context, call.node, call.name, context.values(rest)))
    return _to_stderr(call, stream)


def _to_stderr(call: Call, stream: Node | None = None) -> Value:
    """Such messages are left out."""
    if stream and _stream_of(stream) != "stderr":
        raise Unsupported(f"writing to a file (`{call.name}`) in a program", WHERE_TO_CUT)
    return _no_effect(call)


def _no_effect(call: Call) -> Value:
    runtime.ignore(call)
    if not isinstance(call.node.type, ir.Scalar):
        return NOTHING
    return call.context.unknown(f"using the result of `{call.name}`", "", call.node.type)


def _puts(call: Call) -> Value:
    text = reports.constant_text(call.context.value(call.node.arguments[0]))
    call.context.emit(ir.Print(text.replace("%", "%%") + "\n"))
    return call.context.unknown("using the result of `puts`", "", ir.Scalar.I32)


def _clock(call: Call) -> Value:
    return runtime.unknown(call, call.node.type, runtime.NO_TIMERS)


def _clock_into(call: Call) -> Value:
    runtime.spoil(call, call.name == "clock_gettime", runtime.NO_TIMERS)
    return runtime.SUCCESS


def _swap(call: Call) -> Value | None:
    context = call.context
    one, other = (places.pinned(context, context.place(it), "side") for it in call.node.arguments)
    places.exchange(context, one, other)
    return NOTHING


def _extreme(call: Call) -> Value | None:
    """By value, as a reference to either of two variables would put both in memory."""
    context, data = call.context, call.node.type
    if len(call.node.arguments) != 2 or not isinstance(data, ir.Scalar):
        return None
    a, b = (number(converted(context, it, data)) for it in context.values(call.node.arguments))
    if data.is_integer and data.size >= 4:
        value: ir.Expr = ir.Call(call.name, (a, b), data)
    else:
        a, b = context.cheap(a), context.cheap(b)
        value = ir.Select(binary("<", b, a) if call.name == "min" else binary("<", a, b), b, a)
    return places.address_of(Fixed(context.saved(value), data))


_OF_C: dict[str, Callable[[Call], Value | None]] = {
    "malloc|aligned_alloc|alloca": _malloc,
    "calloc": _calloc,
    "free": _free,
    "memcpy": _memcpy,
    "memset": _memset,
    "exit|_Exit|_exit|quick_exit|abort": _exit,
    "fprintf": _fprintf,
    "fputs|fputc": lambda call: _to_stderr(call, call.node.arguments[1]),
    "perror": _to_stderr,
    "fflush": _no_effect,
    "puts": _puts,
    "clock|time|omp_get_wtime": _clock,
    "gettimeofday|clock_gettime": _clock_into,
}
_OF_STD: dict[str, Callable[[Call], Value | None]] = {
    "swap": _swap,
    "min|max": _extreme,
    "terminate": _exit,
}
