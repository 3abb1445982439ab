"""What kernels take from C's library, and the compiler's built-ins that headers expand to."""

import re
from collections.abc import Callable

from tilewright.frontend.builtins.call import Call
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.lowering.conversions import evaluated
from tilewright.frontend.memory import bytewise, places
from tilewright.frontend.memory.values import NOTHING, Value, number, pointer
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.datatypes import ArrayOf, DataType, PointerTo, Void
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import FALSE, Const, Scalar
from tilewright.preprocessor.translation import is_ours

PREFIX = "__builtin_"

# Those that a source may spell itself, as NVRTC can be given them too.
_PORTABLE = re.compile(
    r"expect|assume(_aligned)?|unreachable|addressof|is_constant_evaluated|isnan|trap"
    r"|mem(cpy|set)|(clz|ctz|popcount|ffs)(ll?)?|(inf|huge_val|nan)f?"
)
_WRAPPERS = ("UNEXPOSED_EXPR", "PAREN_EXPR", "CAST_EXPR")
# Clang may give these no body. Each stands for its argument, or for that one's address.
CASTS_OF_STD = ("move", "forward", "move_if_noexcept", "as_const", "addressof", "__addressof")


def unevaluated(context: Context, node: Node, callee: Node) -> Value | None:
    """The result of a call that does not take its arguments' values. None for any other."""
    name = callee.name
    is_cast = name in CASTS_OF_STD and callee.cursor.semantic_parent.spelling == "std"
    if name == f"{PREFIX}addressof" or (is_cast and len(node.arguments) == 1):
        return places.address_of(context.place(node.arguments[0]))
    if not name.startswith(PREFIX):
        return None
    name = name.removeprefix(PREFIX)
    if not (
        _PORTABLE.fullmatch(name) or node.is_ours or is_ours(libclang.spelt_at(node.cursor)[0])
    ):
        raise Unsupported(f"`{callee.name}`", "NVRTC lacks it. Use CUDA's own function.")
    if re.match(r"inf|huge_val|nan", name):
        return evaluated(node)
    answers: dict[str, Value] = {
        "assume": NOTHING,
        "unreachable": NOTHING,
        "is_constant_evaluated": FALSE,
        "constant_p": Const(0, Scalar.I32),
    }
    return answers.get(name)


def _declared_pointee(call: Call, argument: int) -> DataType:
    """Before the argument became a `void*`."""
    node = call.node.arguments[argument]
    while isinstance(node.type, PointerTo) and node.type.pointee == Void():
        if not node.kind.endswith(_WRAPPERS) or not node.operands:
            break
        node = node.operands[-1]
    if isinstance(node.type, PointerTo):
        return node.type.pointee
    return node.type.element if isinstance(node.type, ArrayOf) else Void()


def _memcpy(call: Call) -> Value:
    to, source, size = call.values
    result, types = call.lasting(0), (_declared_pointee(call, 0), _declared_pointee(call, 1))
    bytewise.copy(call.context, pointer(to), pointer(source), call.known(2) or number(size), types)
    return result


def _memset(call: Call) -> Value:
    to, byte, size = call.values
    result, size = call.lasting(0), call.known(2) or number(size)
    bytewise.fill(call.context, pointer(to), number(byte), size, _declared_pointee(call, 0))
    return result


BY_PATTERN: dict[str, Callable[[Call], Value]] = {
    "memcpy": _memcpy,
    "memset": _memset,
    r"expect(_with_probability)?|assume_aligned|launder": lambda call: call.values[0],
}
