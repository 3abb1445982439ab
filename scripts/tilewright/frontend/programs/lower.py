"""Lowers a host function to a program. `_finished` is the list of the passes that follow."""

from collections.abc import Callable
from dataclasses import replace

from tilewright import ir
from tilewright.frontend import limits
from tilewright.frontend.adapter import Launched
from tilewright.frontend.builtins import intrinsics
from tilewright.frontend.lowering import exits
from tilewright.frontend.lowering.lower import (
    Lowered,
    assembled,
    deep_stack,
    require_shallow,
    take_arguments,
    with_restarts,
)
from tilewright.frontend.lowering.restarts import Requirements
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import Value, number
from tilewright.frontend.programs import addresses
from tilewright.frontend.programs.calls import launches, library, messages, runtime, vectors
from tilewright.frontend.programs.calls.symbols import declare_symbols
from tilewright.frontend.programs.context import Call, HostContext
from tilewright.frontend.programs.kernels import Kernels
from tilewright.frontend.programs.passes.alternation import with_swaps
from tilewright.frontend.programs.passes.folding import folded
from tilewright.frontend.programs.passes.local_arrays import with_local_arrays
from tilewright.frontend.programs.passes.pruning import without_unused
from tilewright.frontend.programs.passes.splitting import with_pointers_split
from tilewright.frontend.programs.passes.tables import with_tables
from tilewright.frontend.programs.passes.units import in_scalars
from tilewright.frontend.refusal import Unsupported, refusal
from tilewright.frontend.syntax.contraction import Contraction
from tilewright.frontend.syntax.datatypes import Void, datatype, is_vector
from tilewright.frontend.syntax.tree import Node
from tilewright.ir.walk import expressions, rewrite_statements, statements

_EXPRESSIONS = {
    "CXX_NEW_EXPR": library.new,
    "CXX_DELETE_EXPR": library.delete,
    "CXX_THROW_EXPR": library.throw,
}
_NO_RESULT = "A winner returns nothing. Store the value in an array, and return `void`."


class _HostLowering(HostContext):
    def value(self, node: Node) -> Value:
        if lower := _EXPRESSIONS.get(node.kind):
            return self.at(node, lambda *_: lower(self, node))
        return super().value(node)

    def _run_now(self, node: Node) -> None:
        if chain := messages.written_to_stream(node):
            self.at(node, lambda *_: messages.write(self, *chain))
        else:
            super()._run_now(node)

    def provided(self, node: Node, callee: Node) -> Value | None:
        if callee.has("CUDAGLOBAL_ATTR"):
            return launches.launch(self, node, callee)
        is_defined = callee.definition is not None and callee.definition.body is not None
        is_of_library = callee.is_ours or callee.node_for(callee.cursor.canonical).is_ours
        lower = is_of_library and _lowering_of(callee)
        if lower:
            return lower(Call(self, node, callee.name))
        if is_of_library and library.is_mathematical(node, callee):
            return intrinsics.call(self, node, callee, self.values)
        if (
            callee.kind != "CONSTRUCTOR"
            and not is_defined
            and not callee.cursor.is_default_method()
            and not intrinsics.is_known(node, callee)
        ):
            included = "If another of your files defines it, include that file. " * (
                not is_of_library
            )
            construct = f"calling `{callee.name}` in a program"
            raise Unsupported(construct, included + addresses.WHERE_TO_CUT)
        return None


def _lowering_of(callee: Node) -> Callable[[Call], Value | None] | None:
    return (
        runtime.lowering_of(callee.name)
        or library.lowering_of(callee)
        or vectors.lowering_of(callee)
    )


def lower_program(
    function: Node, contraction: Contraction, kernels: Kernels
) -> tuple[Lowered, tuple[Launched, ...]]:
    def lower(context: _HostLowering) -> tuple[Lowered, tuple[Launched, ...]]:
        body, callees = _finished(context, function, _as_written(context, function))
        found = assembled(context, function, body)
        return replace(found, kernel=replace(found.kernel, is_program=True)), callees

    def start(required: Requirements) -> _HostLowering:
        return _HostLowering(function, required, contraction, kernels)

    with deep_stack():
        return with_restarts(start, lower, Requirements())


def _as_written(context: HostContext, function: Node) -> ir.Body:
    assert function.body is not None
    if not isinstance(datatype(function.cursor.result_type), ir.Scalar | Void):
        raise Unsupported("a host function that returns a pointer or a struct", _NO_RESULT)
    with context.inside(function) as frame:
        if any(is_vector(argument.type) for argument in function.arguments):
            raise Unsupported("a `std::vector` as an argument", "Pass a pointer and a length.")
        if "CUstream_st" in function.cursor.type.get_canonical().spelling:
            hint = "Write a function without it, which passes the default stream to this one."
            raise Unsupported("a stream as an argument", hint)
        take_arguments(context, function)
        declare_symbols(context, function)
        with exits.scope(context, "return"):
            context.run(function.body)
        if frame.result:
            context.emit(addresses.note(addresses.RESULT, number(places.read(frame.result))))
    require_shallow(body := tuple(context.block))
    return body


def _finished(
    context: HostContext, function: Node, body: ir.Body
) -> tuple[ir.Body, tuple[Launched, ...]]:
    body = without_unused(folded(with_local_arrays(context, body), context.fresh_name))
    body = without_unused(folded(with_swaps(context, body), context.fresh_name))
    body = folded(with_pointers_split(context, body), context.fresh_name)
    context.refusals.raise_first(list(expressions(body)), addresses.REFUSED)
    body = without_unused(rewrite_statements(body, _without_result))
    context.refusals.raise_first(list(expressions(body)), addresses.UNKNOWN)
    made = [stmt for stmt in statements(body) if isinstance(stmt, ir.LaunchKernel)]
    if not made:
        hint = "A program's `entry` is a host function with launches, such as `k<<<g, b>>>(x)`."
        raise refusal(f"`{function.name}` launches no kernel", function.position, hint)
    sites = sum(isinstance(it, ir.LaunchKernel | ir.Memcpy | ir.Memset) for it in statements(body))
    if sites > limits.LAUNCH_SITES:
        construct = (
            f"a program with more than {limits.LAUNCH_SITES} launches and copies in its text"
        )
        raise Unsupported(construct, "Write repeated launches as a loop, or cut the function.")
    callees = dict.fromkeys(context.callees[id(launch.kernel)] for launch in made)
    body = without_unused(with_tables(in_scalars(context, body)))
    return body, tuple(map(context.kernels.described, callees))


def _without_result(stmt: ir.Stmt) -> ir.Body:
    """A status that is always the same says nothing."""
    if (value := addresses.noted(stmt, addresses.RESULT)) is None:
        return (stmt,)
    if not isinstance(value, ir.Const):
        raise Unsupported("a host function whose result is not always the same", _NO_RESULT)
    return ()
