"""Pointer arithmetic and casts, on arrays that are held in one number type.

A wider number is joined from several of the array's. A narrower one makes lowering start again,
with the array held in that type. So no store ever touches bytes that the original's doesn't.

A pointer that may point into several arrays points into their group, where they lie far apart.
"""

from collections.abc import Callable
from dataclasses import replace

from tilewright.frontend.lowering.arithmetic import ZERO_OFFSET, advance, binary, wide
from tilewright.frontend.lowering.restarts import Requirements
from tilewright.frontend.memory.values import Array, Function, Parts, Pointer, Target, Variable
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    DataType,
    PointerTo,
    Void,
    scalar_of,
    scalars_in,
    word_of,
)
from tilewright.ir import Const, Expr, Scalar, Select

_APART = 1 << 44  # scalars between the arrays of a group


def unit_of(array: Array, data: DataType) -> Scalar:
    """The array's scalar type, now that it is used as `data`."""
    array.element = array.element or data
    if array.choices and array.type is None:
        units = {unit_of(choice, data) for choice in array.choices}
        if len(units) > 1:
            smallest = word_of(min(unit.size for unit in units))
            raise held_as(array, smallest, "a pointer into arrays of different types")
        array.type = units.pop()
    array.type = array.type or scalar_of(data)
    return array.type


def held_as(array: Array, unit: Scalar, construct: str = "") -> Unsupported:
    units = {each.key: unit for each in array.choices or [array] if each.type is not unit}
    construct = construct or f"using the array `{array.name}` as numbers of another size"
    return Unsupported(construct, "Keep each type in its own array.", Requirements(units=units))


def scalars_per(array: Array, data: DataType, size: int) -> int:
    """`size` bytes, of or within `data`, as a count of the array's scalars."""
    count, rest = divmod(size, unit_of(array, data).size)
    if rest:
        raise held_as(array, word_of(rest & -rest))
    return count


def needs_memory(target: Target, construct: str) -> Unsupported:
    key = target.key if isinstance(target, Variable | Parts) else ""
    return Unsupported(construct, required=Requirements(in_memory={key}) if key else None)


def moved(start: Pointer, count: Expr, pointee: DataType, sign: int = 1) -> Pointer:
    if isinstance(count, Const) and count.value == 0:
        return start
    if not isinstance(array := start.target, Array):
        raise needs_memory(start.target, "arithmetic on a pointer that is not into an array")
    if pointee.size == 1 and (array.type is None or array.type.size > 1):
        return replace(start, bytes=advance(start.bytes, count, sign))
    stride = scalars_per(array, pointee, pointee.size)
    return replace(start, offset=advance(start.offset, count, sign * stride))


def recast(address: Pointer, data: PointerTo) -> Pointer:
    """After `(float*)((char*)rows + y * pitch)`, the bytes are whole floats."""
    if address.bytes == ZERO_OFFSET or data.pointee == Void() or data.pointee.size == 1:
        return address
    return whole(address, data.pointee)


def whole(address: Pointer, data: DataType) -> Pointer:
    """The address of a `data`, with no odd bytes. It is aligned to its widest number."""
    if address.bytes == ZERO_OFFSET:
        return address
    array = address.target
    assert isinstance(array, Array)
    data = Scalar.U8 if data == Void() else data
    size, alignment = unit_of(array, data).size, max(s.size for s in scalars_in(data))
    if isinstance(address.bytes, Const):
        count: Expr = Const(scalars_per(array, data, int(address.bytes.value)), Scalar.I64)
    elif alignment < size:
        raise held_as(array, word_of(alignment))
    else:
        count = binary("/", wide(address.bytes), size)
    return replace(address, offset=advance(address.offset, count, 1), bytes=ZERO_OFFSET)


def in_group(address: Pointer) -> Pointer:
    """The same address in terms of the array's group, if it has one."""
    array = address.target
    if not isinstance(array, Array) or array.group is None:
        return address
    start = Const(array.group.choices.index(array) * _APART, Scalar.I64)
    return replace(address, target=array.group, offset=advance(address.offset, start, 1))


def choices_at(group: Array, offset: Expr) -> list[tuple[Expr, Array, Expr]]:
    """Each array and the offset in it, after a test. The first whose test holds is meant."""
    return [
        (
            binary("<", wide(offset), number * _APART + _APART // 2),
            array,
            advance(offset, Const(-number * _APART, Scalar.I64), 1),
        )
        for number, array in enumerate(group.choices)
    ]


def selected(array: Array, offset: Expr, value_at: Callable[[Array, Expr], Expr]) -> Expr:
    """`value_at` the array and the offset, or for a group, at those that they stand for."""
    if not array.choices:
        return value_at(array, offset)
    *others, (_, last, at) = choices_at(array, offset)
    value = selected(last, at, value_at)
    for test, choice, at in reversed(others):
        value = Select(test, selected(choice, at, value_at), value)
    return value


def one_target(*addresses: Pointer) -> Target:
    """A pointer variable with no target yet may get any, later in a loop."""
    if any(address.target is None and address.may_be_null for address in addresses):
        raise Unsupported("copying a pointer that is not yet set")
    first, second = (address.target for address in addresses)
    if first is None or second is None or first == second:
        return first or second
    if isinstance(first, Function):
        raise Unsupported("a pointer that may point to different functions", "Use a `switch`.")
    names = [f"`{t.name}`" if isinstance(t, Array) else "a variable" for t in (first, second)]
    construct = f"a pointer that may point into {names[0]} or into {names[1]}"
    if isinstance(first, Array) and isinstance(second, Array):
        keys = {each.key for array in (first, second) for each in array.choices or [array]}
        raise Unsupported(construct, required=Requirements(groups=[keys]))
    raise needs_memory(second if isinstance(first, Array) else first, construct)
