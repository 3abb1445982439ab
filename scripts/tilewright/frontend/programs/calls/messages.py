"""`std::cout` and `std::cerr` in a host function. What goes to `std::cerr` is left out.

std::cout << "step " << t << std::endl;        Print("step %d\\n", t)
"""

from tilewright import ir
from tilewright.frontend.builtins.reports import constant_text
from tilewright.frontend.lowering.arithmetic import promote, type_of
from tilewright.frontend.memory.values import Pointer, number
from tilewright.frontend.programs.calls.runtime import run_effects
from tilewright.frontend.programs.context import HostContext
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.tree import Node

_MANIPULATORS = {"endl": "\n", "flush": ""}
_FORMATS = {
    **dict.fromkeys((ir.Scalar.I8, ir.Scalar.U8), "%c"),
    **dict.fromkeys((ir.Scalar.F32, ir.Scalar.F64), "%g"),
    **{ir.Scalar.U32: "%u", ir.Scalar.I64: "%lld", ir.Scalar.U64: "%llu"},
}


def _unwrapped(node: Node) -> Node:
    while node.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(node.operands) == 1:
        node = node.operands[0]
    return node


def written_to_stream(statement: Node) -> tuple[str, list[Node]] | None:
    """The stream, and what follows each `<<`."""
    node, items = _unwrapped(statement), list[Node]()
    while node.kind == "CALL_EXPR" and node.name == "operator<<" and len(node.arguments) == 2:
        items.insert(0, node.arguments[1])
        node = _unwrapped(node.arguments[0])
    named = node.referenced if node.kind == "DECL_REF_EXPR" else None
    is_standard = named and named.is_ours and named.name in ("cout", "cerr", "clog")
    return (node.name, items) if is_standard else None


def write(context: HostContext, stream: str, items: list[Node]) -> None:
    if stream != "cout":
        run_effects(context, items)
        return
    for item in items:
        named = _unwrapped(item).referenced
        if named and named.kind == "FUNCTION_DECL" and named.is_ours and _is_manipulator(item):
            if named.name not in _MANIPULATORS:
                raise Unsupported(f"`std::{named.name}` in a program", "Use `printf`.")
            _print(context, _MANIPULATORS[named.name])
        elif isinstance(value := context.value(item), Pointer):
            _print(context, constant_text(value).replace("%", "%%"))
        elif isinstance(value, tuple) or type_of(number(value)).is_storage:
            raise Unsupported("writing a struct to `std::cout`", "Write its members.")
        else:
            _print(context, _FORMATS.get(type_of(value), "%d"), promote(value))


def _is_manipulator(item: Node) -> bool:
    node = _unwrapped(item)
    return node.kind == "DECL_REF_EXPR" or node.name.startswith("set")


def _print(context: HostContext, format: str, *values: ir.Expr) -> None:
    if format:
        context.emit(ir.Print(format, values))
