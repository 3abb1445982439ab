"""Lowers one kernel's syntax tree to the IR, within the limits, and gives refusals their place."""

import sys
from collections.abc import Callable
from typing import TypeVar

from tilewright.frontend import exits, expressions, limits, memory, statements, variables
from tilewright.frontend.context import Context
from tilewright.frontend.datatypes import PointerTo, is_reference, scalars_in
from tilewright.frontend.faults import too_large
from tilewright.frontend.libclang import Language
from tilewright.frontend.names import Names
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.tree import Node
from tilewright.frontend.values import Array, Fixed, Place, Pointer, Value
from tilewright.ir import Body, Buffer, Kernel, Parameter, Scalar, Var
from tilewright.ir.walk import bodies_of

T = TypeVar("T")

_FRAMES_PER_LEVEL = 20  # of Python's stack, for a level of the syntax tree
_LEVELS_PER_EXPRESSION = 48  # a deeper one is cut into several, as later passes recurse too


class _Lowering(Context):
    _nodes = 0
    _depth = 0
    _expression_depth = 0

    def value(self, node: Node) -> Value:
        self._expression_depth += 1
        value = self.at(node, expressions.value_of)
        is_deep = self._expression_depth % _LEVELS_PER_EXPRESSION == 0
        if is_deep and not isinstance(value, Pointer | tuple):
            value = self.cheap(value)
        self._expression_depth -= 1
        return value

    def place(self, node: Node) -> Place:
        return self.at(node, expressions.place_of)

    def run(self, node: Node) -> None:
        self.at(node, statements.run)

    def at(self, node: Node, lower: Callable[[Context, Node], T]) -> T:
        outer = self.position
        self.position = outer if node.is_ours else node.position
        self._nodes += 1
        self._depth += 1
        try:
            if self._nodes > limits.SYNTAX_NODES:
                raise too_large()
            if self._depth > limits.SYNTAX_DEPTH:
                raise Unsupported(f"syntax nested more than {limits.SYNTAX_DEPTH:,} deep")
            result = lower(self, node)
        except Unsupported as unsupported:
            raise unsupported.at(self.position) from None
        self._depth -= 1
        self.position = outer
        return result


def lower_kernel(function: Node, language: Language) -> Kernel:
    stack_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(stack_limit + _FRAMES_PER_LEVEL * limits.SYNTAX_DEPTH)
    try:
        return _lower_kernel(function, language)
    except Unsupported as unsupported:
        raise unsupported.at(function.position) from None
    finally:
        sys.setrecursionlimit(stack_limit)


def _lower_kernel(function: Node, language: Language) -> Kernel:
    assert function.body is not None
    names = Names(parameter.name for parameter in function.arguments)
    context = _Lowering(language, names, function.position)
    with context.inside(function), exits.scope(context, "return"):
        parameters = tuple(context.at(node, _parameter) for node in function.arguments)
        context.run(function.body)
    body = tuple(context.block)
    if _depth_of(body) > limits.BRANCH_DEPTH:
        raise Unsupported(f"nesting loops and branches more than {limits.BRANCH_DEPTH} deep")
    buffers = tuple(
        Buffer(array.name, array.type, array.space, array.size, array.values)
        for array in context.buffers
        if array.type and array.space
    )
    name = function.name if function.name.isascii() else names.fresh(function.name)
    return Kernel(name, language, parameters, buffers, body, position=function.position)


def _depth_of(body: Body) -> int:
    return max((1 + _depth_of(inner) for stmt in body for inner in bodies_of(stmt)), default=0)


def _parameter(context: Context, node: Node) -> Parameter:
    """An argument that the kernel changes is copied, so the IR never assigns to one."""
    name, data = node.name or context.names.fresh("unnamed"), node.type
    if is_reference(node.cursor.type) or not isinstance(data, Scalar | PointerTo):
        raise Unsupported(
            f"a struct, vector or reference as the argument `{name}`",
            "Pass its members as separate arguments.",
        )
    if isinstance(data, Scalar):
        parameter, value = Parameter(name, data), Var(name, data)
        is_changed = node in context.frame.outline.changed
        place = memory.holding(context, name, data, value) if is_changed else Fixed(value, data)
    else:
        parameter = _array_parameter(name, data, node)
        place = variables.bound(context, node, Pointer(Array(name, parameter.type)))
    context.frame.places[node] = place
    return parameter


def _array_parameter(name: str, data: PointerTo, node: Node) -> Parameter:
    declared = node.cursor.type.get_canonical()
    qualified = declared.get_pointee() if declared.kind.name == "POINTER" else declared
    if variables.is_local_memory(qualified):
        raise Unsupported(
            f"the `__local` argument `{name}`", "Declare it in the kernel, with a fixed size."
        )
    scalar, *others = scalars_in(data.pointee)
    if any(other is not scalar for other in others):
        raise Unsupported(f"an array of structs whose members differ in type (`{name}`)")
    is_const = variables.is_read_only(qualified)
    return Parameter(name, scalar, True, data.pointee.size // scalar.size, is_const)
