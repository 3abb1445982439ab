"""The device's globals that a host function names, as in `cudaMemcpyToSymbol(weights, ...)`.

They belong to the program, and every call starts from their initialisers. The globals that only its
kernels name are parameters of the program, as they are of a kernel.
"""

from collections.abc import Iterator

from tilewright import ir
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.memory import inputs, places, variables
from tilewright.frontend.memory.values import Place
from tilewright.frontend.programs.calls import copies
from tilewright.frontend.programs.context import HostContext
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.datatypes import ArrayOf
from tilewright.frontend.syntax.tree import FUNCTION_KINDS, Node


def declare_symbols(context: HostContext, function: Node) -> None:
    def declare(_: Context, declaration: Node) -> None:
        place = _symbol(context, declaration)
        context.statics[declaration] = context.symbols[inputs.symbol_of(declaration)] = place

    for declaration in dict.fromkeys(_named_in(function, {function})):
        context.at(declaration, declare)


def _named_in(function: Node, seen: set[Node]) -> Iterator[Node]:
    for node in function.descendants():
        is_name = node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "CALL_EXPR")
        named = node.referenced if is_name else None
        named = named and (named.definition or named)
        if named is None or named.is_ours or named in seen:
            continue
        if named.kind in FUNCTION_KINDS and not named.has("CUDAGLOBAL_ATTR"):
            seen.add(named)
            yield from _named_in(named, seen)
        elif named.kind == "VAR_DECL" and _is_settable(named):
            yield named


def _is_settable(variable: Node) -> bool:
    is_on_device = variable.has("CUDACONSTANT_ATTR") or variable.has("CUDADEVICE_ATTR")
    is_static = libclang.has_static_storage(variable.cursor)
    return is_on_device and is_static and not inputs.is_read_only(variable.cursor.type)


def _symbol(context: HostContext, declaration: Node) -> Place:
    name, data = declaration.name, declaration.type
    initial = variables.initial_value(context, declaration)
    if inputs.is_given_by_value(declaration):
        return places.holding(
            context, name, data, places.zero(data) if initial is None else initial
        )
    size = ir.Const(data.size, ir.Scalar.I64)
    first = context.allocated(size, on_host=False, wish=name)
    if initial is None:
        copies.fill(context, first, ir.Const(0, ir.Scalar.U8), size)
    elif isinstance(data, ArrayOf):
        table = variables.table(context, f"{name}_initial", data, initial)
        copies.copy(context, first, places.address_of(table), size)
    else:
        places.write(context, places.pointed_at(first, data), initial)
    return places.pointed_at(first, data)
