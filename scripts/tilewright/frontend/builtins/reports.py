"""`printf`, `assert` and `__trap`.

    printf("%s: %zu\\n", "size", n)     becomes     Print("size: %llu\\n", n)

Strings go into the format, so that only numbers are left for run time.
"""

import os
import re
from collections import deque
from pathlib import Path

from tilewright.frontend.builtins.call import Call
from tilewright.frontend.lowering.arithmetic import ZERO_OFFSET, convert, promote, type_of
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.memory.values import NOTHING, Array, Pointer, Value
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Cast, Const, Expr, Print, Scalar, Stop

STOPS = ("__assertfail", "__assert_fail", "__trap", "__builtin_trap")

_MOST_VALUES = 32  # that CUDA takes
_CONVERSION = re.compile(
    r"%(?P<layout>[-+ #0]*(?P<width>\*|\d{0,4})(?:\.(?P<precision>\*|\d{0,4}))?)"
    r"(?P<size>hh?|ll?|[zjt]|)(?P<kind>.?)",
    re.DOTALL,
)


def stop(context: Context, node: Node, condition: bytes | None = None) -> Value:
    """The file goes by its name alone, so that the code is the same in any folder."""
    literals = (part for part in node.descendants() if part.kind == "STRING_LITERAL")
    condition = next((it.text for it in literals), b"") if condition is None else condition
    file = os.fsencode(Path(context.position.file).name)
    context.emit(Stop(condition.decode("latin-1"), file.decode("latin-1"), context.position.line))
    return NOTHING


def printf(call: Call) -> Value:
    if call.node not in call.context.discarded:
        raise Unsupported("using the result of `printf`", "Call it as a statement of its own.")
    given, values = deque(call.values[1:]), list[Expr]()
    format = _CONVERSION.sub(
        lambda it: _converted(it, given, values), constant_text(call.values[0])
    )
    if len(values) > _MOST_VALUES:
        raise Unsupported(f"`printf` of more than {_MOST_VALUES} values", "Split the call.")
    if format:
        call.context.emit(Print(format, tuple(values)))
    return NOTHING


def constant_text(value: Value) -> str:
    match value:
        case Pointer(Array(type=Scalar.I8 | Scalar.U8, values=table), Const(start), False, odd):
            text, end, _ = bytes(int(byte) % 256 for byte in table[int(start) :]).partition(b"\0")
            if end and start >= 0 and odd == ZERO_OFFSET:
                return text.decode("latin-1")
    raise Unsupported(
        "`printf` of a string that is not a constant", "Print its characters with `%c`."
    )


def _converted(found: re.Match[str], given: deque[Value], values: list[Expr]) -> str:
    """The conversion as every target reads it. Moves its arguments from `given` to `values`."""
    layout, kind = found["layout"], found["kind"]
    if found[0] == "%%":
        return found[0]
    spelt = found[0].encode("unicode_escape").decode()
    if not kind or kind not in "diouxXcsfFeEgGaA" or (kind in "cs" and found["size"]):
        hint = "Print numbers and constant strings, and a vector lane by lane."
        raise Unsupported(f"`{spelt}` in the format of `printf`", hint)
    if len(given) <= layout.count("*"):
        raise Unsupported(f"`printf` with no argument for `{spelt}`", "Give it one.")
    if kind == "s" and "*" not in layout:
        return (f"%{layout}s" % constant_text(given.popleft())).replace("%", "%%")
    stars = [_number(given.popleft(), spelt) for _ in range(layout.count("*"))]
    value = _number(given.popleft(), spelt)
    type, is_long = type_of(value), found["size"][:1] not in ("", "h")
    if kind in "fFeEgGaA":
        fits, size = type.is_float, ""
    else:
        # All targets print the low half of a wider integer, but a GPU then misreads any next one.
        fits = type.is_integer and (type.size == 8 if is_long else type.size == 4 or not given)
        size = "ll" if is_long else found["size"]
        value = convert(value, Scalar[f"{'I' if kind in 'dic' else 'U'}{64 if is_long else 32}"])
    if not fits or kind == "s" or any(type_of(star) is not Scalar.I32 for star in stars):
        hint = "Change the format, or cast the argument."
        raise Unsupported(f"`printf` of a `{type.c_name}` as `{spelt}`", hint)
    values += [*stars, value]
    return f"%{layout}{size}{kind}"


def _number(value: Value, spelt: str) -> Expr:
    """A float stays one, as a double would halve the lanes of vectors. C widens it in the call."""
    if isinstance(value, Pointer | tuple):
        hint = "Convert it to a number, as with `float(x)`."
        raise Unsupported(f"`printf` of a pointer, struct or vector as `{spelt}`", hint)
    if isinstance(value, Cast) and (value.operand.type, value.type) == (Scalar.F32, Scalar.F64):
        return value.operand
    return promote(value)
