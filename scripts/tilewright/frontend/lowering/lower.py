"""Lowers one kernel's syntax tree to the IR, within the limits, and gives refusals their place."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from tilewright.analysis.effects import written_arrays
from tilewright.frontend import limits
from tilewright.frontend.adapter import Adapter
from tilewright.frontend.clang_errors import too_large
from tilewright.frontend.lowering import calls, exits, expressions, statements
from tilewright.frontend.lowering.context import Context, Input
from tilewright.frontend.lowering.restarts import Requirements
from tilewright.frontend.memory import inputs, places, variables
from tilewright.frontend.memory.conventions import convention_of, gpu_arrays_of
from tilewright.frontend.memory.values import Fixed, Place, Pointer, Value
from tilewright.frontend.ordering.locks import with_memory_ordered
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.contraction import Contraction
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Body, Buffer, Kernel, Scalar
from tilewright.ir.convention import GpuArray
from tilewright.ir.walk import bodies_of
from tilewright.preprocessor.predefined import Language

T = TypeVar("T")
L = TypeVar("L", bound="Lowering")

_FRAMES_PER_LEVEL = 20  # of Python's stack, for a level of the syntax tree
_LEVELS_PER_EXPRESSION = 48  # a deeper one is cut into several, as later passes recurse too


@dataclass(frozen=True)
class Lowered:
    kernel: Kernel
    adapter: Adapter
    declared_shapes: dict[str, tuple[int | str, ...]]  # of globals and of arrays within arguments
    has_gpu_functions: bool
    inputs: list[Input]


class Lowering(Context):
    nodes = 0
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

    def inline(self, function: Node, this: Place | None, values: list[Value]) -> Value:
        return calls.inline(self, function, this, values)

    @property
    def is_exhausted(self) -> bool:
        return self.nodes > limits.SYNTAX_NODES

    def at(self, node: Node, lower: Callable[[Context, Node], T]) -> T:
        self.open_nodes.append(node)
        self.nodes += 1
        if self.is_exhausted:
            raise too_large()
        if len(self.open_nodes) > limits.SYNTAX_DEPTH:
            raise Unsupported(f"syntax nested more than {limits.SYNTAX_DEPTH:,} deep")
        result = lower(self, node)
        self.open_nodes.pop()
        return result


def lower_kernel(
    function: Node,
    language: Language,
    contraction: Contraction,
    with_body: bool,
    units: Mapping[str, Scalar] | None = None,
) -> Lowered:
    """`units` gives number types in which to hold some arrays, by their names in the source."""

    def lowered(gpu_arrays: Sequence[GpuArray] | None) -> Lowered:
        def start(required: Requirements) -> Lowering:
            context = Lowering(language, function, required, contraction)
            context.gpu_arrays = gpu_arrays
            return context

        lower = partial(_lower_kernel, function=function, with_body=with_body)
        return with_restarts(start, lower, Requirements(units=dict(units or {})))

    with deep_stack():
        found = lowered(None)
        if not found.has_gpu_functions:
            return found
        again = lowered(found.kernel.gpu_arrays)
        return replace(found, kernel=_with_gpu_form(found.kernel, again.kernel))


@contextmanager
def deep_stack() -> Iterator[None]:
    stack_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(stack_limit + _FRAMES_PER_LEVEL * limits.SYNTAX_DEPTH)
    try:
        yield
    finally:
        sys.setrecursionlimit(stack_limit)


def _with_gpu_form(kernel: Kernel, other: Kernel) -> Kernel:
    """A variable of the software sampler may have taken a global's name in just one of them."""
    names = {parameter.origin: parameter.name for parameter in kernel.parameters}
    if any(names.get(p.origin, "") != p.name for p in other.parameters if p.origin):
        return kernel
    return replace(kernel, on_gpu=replace(kernel, body=other.body, buffers=other.buffers))


def with_restarts(
    start: Callable[[Requirements], L], lower: Callable[[L], T], required: Requirements
) -> T:
    nodes, restarts = 0, 0
    while True:
        context = start(required)
        try:
            return lower(context)
        except Unsupported as unsupported:
            nodes, restarts = nodes + context.nodes, restarts + 1
            is_affordable = nodes < limits.SYNTAX_NODES and restarts <= limits.RESTARTS
            if not (
                is_affordable and unsupported.required and required.merge(unsupported.required)
            ):
                raise unsupported.at(context.position) from None


def _lower_kernel(context: Lowering, function: Node, with_body: bool) -> Lowered:
    assert function.body is not None
    with context.inside(function), exits.scope(context, "return"):
        take_arguments(context, function)
        if with_body:
            context.run(function.body)
    body = tuple(context.block) if with_body else ()
    require_shallow(body)
    buffers = tuple(
        Buffer(array.name, array.type, array.space, array.size, array.values)
        for array in context.buffers
        if array.type and array.space
    )
    return assembled(context, function, body if with_body else None, buffers)


def take_arguments(context: Lowering, function: Node) -> None:
    for node in function.arguments:
        context.at(node, _argument)


def require_shallow(body: Body) -> None:
    if _depth_of(body) > limits.BRANCH_DEPTH:
        raise Unsupported(f"nesting loops and branches more than {limits.BRANCH_DEPTH} deep")


def assembled(
    context: Context, function: Node, body: Body | None, buffers: tuple[Buffer, ...] = ()
) -> Lowered:
    """The function with its parameters. Without a `body`, it has all that it might need."""
    given, body = inputs.finished(context, body), body or ()
    adapter = () if all(one.slot.kind == "plain" for one in given) else tuple(o.slot for o in given)
    is_needed = adapter and context.language == "cuda"
    convention = convention_of(given, written_arrays(body)) if is_needed else None
    kernel = Kernel(
        function.name if function.name.isascii() else context.fresh_name(function.name),
        context.language,
        tuple(parameter for one in given for parameter in inputs.parameters_of(one)),
        buffers,
        body,
        arguments=tuple(map(_caller_name, context.arguments)) if adapter else (),
        convention=convention,
        gpu_arrays=tuple(gpu_arrays_of(given, has_textures=bool(convention))),
        position=function.position,
    )
    shapes = {leaf.name: leaf.shape for one in given for leaf in one.leaves if leaf.shape}
    return Lowered(with_memory_ordered(kernel), adapter, shapes, context.has_gpu_functions, given)


def _caller_name(argument: Input) -> str:
    return f"{'sizeof ' * (argument.slot.kind == 'local')}{argument.slot.name}"


def _depth_of(body: Body) -> int:
    return max((1 + _depth_of(inner) for stmt in body for inner in bodies_of(stmt)), default=0)


def _argument(context: Context, node: Node) -> None:
    """An argument that the kernel changes is copied, so the IR never assigns to one."""
    place = inputs.argument(context, node)
    if isinstance(place, Fixed) and isinstance(place.value, Pointer):
        place = variables.bound(context, node, place.value)
    elif isinstance(place, Fixed) and node in context.frame.outline.changed:
        place = places.holding(context, node.name, node.type, place.value)
    context.frame.places[node] = place
