"""Lowers `kernel<<<grid, block, bytes, stream>>>(arguments)`. All streams run in program order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tilewright import ir
from tilewright.frontend.lowering.arithmetic import convert
from tilewright.frontend.lowering.calls import argument_value
from tilewright.frontend.lowering.context import Input, Leaf
from tilewright.frontend.lowering.conversions import converted
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import NOTHING, Array, Place, Value, number, numbers, pointer
from tilewright.frontend.programs.addresses import address, start
from tilewright.frontend.programs.context import HostContext
from tilewright.frontend.programs.kernels import Callee
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    Aggregate,
    DataType,
    PointerTo,
    Struct,
    Void,
    scalars_in,
)
from tilewright.frontend.syntax.tree import Node


def launch(context: HostContext, node: Node, declaration: Node) -> Value:
    callee = context.kernels.callee(declaration)
    lowered = context.kernels.lowered(callee)
    own = [given for given in lowered.inputs if not given.symbol]
    if any(leaf.is_texture for given in lowered.inputs for leaf in given.leaves):
        hint = "Read the array through a pointer, or tune this kernel on its own."
        raise Unsupported(f"a kernel with a texture (`{callee.entry}`) in a program", hint)
    if len(own) != len(node.arguments):
        raise Unsupported(f"giving {len(node.arguments)} arguments to a kernel of {len(own)}")
    setup = node.operands[1]
    assert setup.referenced
    pairs = [
        *zip(setup.referenced.arguments, setup.arguments, strict=True),
        *zip(declaration.arguments, node.arguments, strict=True),
    ]
    steps = (partial(argument_value, context, *pair) for pair in pairs)
    grid, block, shared, _stream, *values = context.in_order(steps)
    found: dict[str, ir.Expr] = {}
    for given, parameter, value in zip(own, declaration.arguments, values, strict=True):
        found |= _argument(context, given, parameter.type, value)
    for given in lowered.inputs[len(own) :]:
        found |= _global(context, callee, given)
    context.callees[id(lowered.kernel)] = callee
    arguments = tuple(found[parameter.name] for parameter in lowered.kernel.parameters)
    axes = tuple(numbers(grid)), tuple(numbers(block))
    context.emit(ir.LaunchKernel(lowered.kernel, *axes, number(shared), arguments))
    return NOTHING


def _argument(
    context: HostContext, given: Input, data: DataType, value: Value
) -> dict[str, ir.Expr]:
    """`data` is its type in the host's reading, which for another file's kernel may differ."""
    if given.slot.kind == "local":
        return _local_size(given, value)
    _require_alike(given, data)
    if given.slot.kind == "struct":
        return _members(context, given, places.holding(context, given.slot.name, data, value))
    value = converted(context, value, given.data)
    return {leaf.name: _passed(context, leaf, value) for leaf in given.leaves}


def _local_size(given: Input, value: Value) -> dict[str, ir.Expr]:
    """As with `clSetKernelArg`, it stands for its bytes. The last one takes what is left."""
    if given.leaves and not isinstance(value, ir.Expr):
        hint = "Pass its size in bytes."
        raise Unsupported(f"a pointer as the `__local` argument `{given.slot.name}`", hint)
    return {leaf.name: convert(number(value), ir.Scalar.I32) for leaf in given.leaves}


def _require_alike(given: Input, data: DataType) -> None:
    ours, theirs = data, given.data
    if isinstance(ours, PointerTo) and isinstance(theirs, PointerTo):
        if ours.clang_pointee is None or ours.clang_pointee.kind.name == "INVALID":
            return
        ours, theirs = ours.pointee, theirs.pointee
        is_alike = Void() in (ours, theirs) or _layout(ours) == _layout(theirs)
    elif isinstance(ours, Aggregate) or isinstance(theirs, Aggregate):
        is_alike = ours.size == theirs.size and _layout(ours) == _layout(theirs)
    else:
        return
    if not is_alike:
        hint = "Give it the type that the kernel declares."
        raise Unsupported(f"passing another type as the argument `{given.slot.name}`", hint)


def _layout(data: DataType) -> set[tuple[int, bool]]:
    return {(scalar.size, scalar.is_float) for scalar in scalars_in(data)}


def _passed(context: HostContext, leaf: Leaf, value: Value) -> ir.Expr:
    if isinstance(leaf.held, Array):
        return address(context.flat(pointer(value)))
    return convert(number(value), leaf.held)


def _members(context: HostContext, given: Input, whole: Place) -> dict[str, ir.Expr]:
    parts, found = dict(_parts(whole, 0)), {}
    for leaf in given.leaves:
        part = parts[leaf.offset]
        value = places.address_of(part) if leaf.copied_bytes else places.read(part)
        found[leaf.name] = _passed(context, leaf, value)
    return found


def _parts(place: Place, offset: int) -> Iterator[tuple[int, Place]]:
    """The numbers, pointers and tables of a struct, by their offsets in bytes."""
    data = place.type
    if isinstance(data, Struct) and not data.views:
        for member, part in zip(data.members, places.parts_of(place), strict=True):
            yield from _parts(part, offset + member.offset)
    else:
        yield offset, place


def _global(context: HostContext, callee: Callee, given: Input) -> dict[str, ir.Expr]:
    is_of_host_file = callee.file is context.kernels.files[0]
    if is_of_host_file and (place := context.symbols.get(given.symbol)):
        if given.slot.kind == "global value":
            return _members(context, given, place)
        return {it.name: _passed(context, it, places.address_of(place)) for it in given.leaves}
    if not is_of_host_file and given.symbol in context.symbols:
        hint = "Include that file in the host function's."
        raise Unsupported(f"sharing the global `{given.symbol}` with another source", hint)
    shared = context.globals.setdefault(
        (callee.file.path, given.symbol), replace(given, leaves=[], uses=set())
    )
    shared.uses |= given.uses
    return {leaf.name: _parameter(context, shared, leaf) for leaf in given.leaves}


def _parameter(context: HostContext, shared: Input, leaf: Leaf) -> ir.Expr:
    """The program's parameter for a part of a global that its host function never names."""
    own = next((it for it in shared.leaves if it.origin == leaf.origin), None)
    if own is None:
        name = context.fresh_name(leaf.origin)
        held = replace(leaf.held, name=name) if isinstance(leaf.held, Array) else leaf.held
        shared.leaves.append(own := replace(leaf, name=name, held=held))
    return address(start(own.name)) if isinstance(own.held, Array) else ir.Var(own.name, own.held)
