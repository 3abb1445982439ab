"""Makes places, finds their parts, and reads and writes them."""

from collections.abc import Iterator
from dataclasses import replace

from tilewright.frontend.arithmetic import ZERO_OFFSET, advance, constant, convert, type_of, wide
from tilewright.frontend.context import Context, changed_by
from tilewright.frontend.datatypes import (
    Aggregate,
    ArrayOf,
    DataType,
    PointerTo,
    Struct,
    VectorOf,
    scalar_of,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.values import (
    Array,
    Fixed,
    InMemory,
    Parts,
    Place,
    Pointer,
    PointerVariable,
    Value,
    Variable,
    number,
    pointer,
)
from tilewright.ir import Assign, Call, Const, Expr, Load, Scalar, Space, Stmt, Store

_LARGEST_COPY = 4096  # bytes of a struct or array that is read or written as a whole


def new_variable(context: Context, name: str, data: DataType) -> Place:
    match data:
        case Scalar():
            return Variable(context.variable(name, data), data)
        case PointerTo():
            return PointerVariable(context.variable(f"{name}_offset", Scalar.I64), data)
        case Struct() | VectorOf():
            parts = (new_variable(context, f"{name}_{m.name}", m.type) for m in data.members)
            return Parts(tuple(parts), data)
        case ArrayOf():
            return new_buffer(context, name, data, Space.PRIVATE)
    raise Unsupported("a variable of type `void`")


def new_buffer(context: Context, name: str, data: DataType, space: Space) -> InMemory:
    scalar = scalar_of(data)
    if data.size == 0:
        raise Unsupported(f"an array of no size (`{name}`)")
    array = Array(context.names.fresh(name), scalar, space, data.size // scalar.size)
    context.buffers.append(array)
    return InMemory(array, ZERO_OFFSET, data)


def holding(context: Context, name: str, data: DataType, value: Value) -> Place:
    place = new_variable(context, name, data)
    write(context, place, value)
    return place


def unit_of(array: Array, data: DataType) -> Scalar:
    """The array's scalar type, now that it is used as `data`."""
    array.type = array.type or scalar_of(data)
    return array.type


def scalars_per(array: Array, data: DataType, size: int) -> int:
    """`size` bytes, of or within `data`, as a count of the array's scalars."""
    count, rest = divmod(size, unit_of(array, data).size)
    if rest:
        raise _other_size(array)
    return count


def _other_size(array: Array) -> Unsupported:
    return Unsupported(f"using the array `{array.name}` as numbers of another size")


def moved(start: Pointer, count: Expr, pointee: DataType, sign: int = 1) -> Pointer:
    if isinstance(count, Const) and count.value == 0:
        return start
    if not isinstance(start.target, Array):
        raise Unsupported("arithmetic on a pointer that is not into an array")
    stride = scalars_per(start.target, pointee, pointee.size)
    return replace(start, offset=advance(start.offset, count, sign * stride))


def address_of(place: Place) -> Pointer:
    return Pointer(place.array, place.offset) if isinstance(place, InMemory) else Pointer(place)


def pointed_at(address: Pointer, data: DataType) -> Place:
    target = address.target
    if target is None:
        raise Unsupported("using a pointer that is null or not yet set")
    if isinstance(target, Array):
        return InMemory(target, address.offset, data)
    if target.type == data:
        return target
    if isinstance(target, Variable) and isinstance(data, Scalar) and data.size == target.type.size:
        return Variable(target.var, data)
    if isinstance(target, Fixed) and isinstance(data, Scalar) and data.size == target.type.size:
        return Fixed(same_bits(number(target.value), data), data)
    raise Unsupported("using a variable as another type through a pointer")


def parts_of(place: Place) -> list[Place]:
    """The members of a struct, the lanes of a vector or the elements of an array."""
    assert isinstance(place.type, Aggregate)
    members = place.type.members
    if isinstance(place, Parts):
        return list(place.parts)
    if isinstance(place, Fixed):
        assert isinstance(place.value, tuple)
        return [Fixed(v, member.type) for v, member in zip(place.value, members, strict=True)]
    assert isinstance(place, InMemory)
    steps = (scalars_per(place.array, place.type, member.offset) for member in members)
    return [
        replace(place, offset=advance(place.offset, Const(step, Scalar.I64), 1), type=member.type)
        for step, member in zip(steps, members, strict=True)
    ]


def same_bits(expr: Expr, scalar: Scalar) -> Expr:
    if type_of(expr).is_float == scalar.is_float:
        return convert(expr, scalar)
    return Call("bitcast", (expr,), scalar)


def _stored_type(place: InMemory) -> Scalar:
    if isinstance(place.type, PointerTo):
        raise Unsupported("an array that holds pointers")
    if place.is_volatile and place.array.space is not Space.PRIVATE:
        raise Unsupported(
            f"a volatile access to `{place.array.name}`",
            "Threads may exchange values only across a barrier or through atomics.",
        )
    stored = unit_of(place.array, place.type)
    if stored.size != place.type.size or (stored is Scalar.BOOL) != (place.type is Scalar.BOOL):
        raise _other_size(place.array)
    return stored


def _copied_parts(place: Place) -> list[Place]:
    if place.type.size > _LARGEST_COPY:
        raise Unsupported(f"copying more than {_LARGEST_COPY} bytes as one value")
    return parts_of(place)


def read(place: Place) -> Value:
    match place:
        case Fixed():
            return place.value
        case Variable():
            return same_bits(place.var, place.type)
        case PointerVariable():
            offset = place.offset if isinstance(place.target, Array) else ZERO_OFFSET
            return Pointer(place.target, offset, may_be_null=True)
        case InMemory() if not isinstance(place.type, Aggregate):
            loaded = Load(place.array.name, place.offset, _stored_type(place))
            return same_bits(loaded, scalar_of(place.type))
    return tuple(read(part) for part in _copied_parts(place))


def write(context: Context, place: Place, value: Value) -> None:
    """The parts of a struct are written as if at once: `v = v.yx` swaps."""
    changed: set[str] = set()
    writes: list[Stmt] = []
    for part, new in _leaves(place, value):
        if isinstance(part, InMemory):
            part = replace(part, offset=number(context.kept_from(changed, part.offset)))
        new = context.kept_from(changed, new)
        with context.captured() as written:
            _write_leaf(context, part, new)
        changed |= changed_by(written)
        writes += written
    context.block += writes


def _leaves(place: Place, value: Value) -> Iterator[tuple[Place, Value]]:
    if not isinstance(place.type, Aggregate):
        yield place, value
        return
    parts = _copied_parts(place)
    if not isinstance(value, tuple) or len(value) != len(parts):
        raise Unsupported("this conversion to a struct, vector or array")
    for part, new in zip(parts, value, strict=True):
        yield from _leaves(part, new)


def _write_leaf(context: Context, place: Place, value: Value) -> None:
    match place:
        case Variable():
            new = convert(number(value), place.type)
            context.emit(Assign(place.var, same_bits(new, type_of(place.var))))
        case PointerVariable():
            _aim(context, place, pointer(value))
        case InMemory() if place.array.space is not Space.CONSTANT:
            stored = _stored_type(place)
            new = convert(number(value), scalar_of(place.type))
            context.emit(Store(place.array.name, place.offset, same_bits(new, stored)))
        case _:
            raise Unsupported("writing to a constant, or to the result of `?:`,")


def _aim(context: Context, place: PointerVariable, address: Pointer) -> None:
    place.target = one_target(Pointer(place.target), address)
    context.emit(Assign(place.offset, wide(address.offset)))


def one_target(*pointers: Pointer) -> Array | Place | None:
    """A pointer variable with no target yet may get any, later in a loop."""
    if any(address.target is None and address.may_be_null for address in pointers):
        raise Unsupported("copying a pointer that is not yet set")
    first, second = (address.target for address in pointers)
    if first is not None and second is not None and first != second:
        names = [f"`{t.name}`" if isinstance(t, Array) else "a variable" for t in (first, second)]
        raise Unsupported(f"a pointer that may point into {names[0]} or into {names[1]}")
    return first or second


def pinned(context: Context, place: Place, name: str) -> Place:
    """The same place, even after the variables in its index change."""
    if isinstance(place, InMemory):
        return replace(place, offset=context.saved(wide(place.offset), f"{name}_offset"))
    return place


def zero(data: DataType) -> Value:
    match data:
        case Scalar():
            return constant(0, data)
        case ArrayOf():
            return (zero(data.element),) * data.count
        case Struct() | VectorOf():
            return tuple(zero(member.type) for member in data.members)
    return Pointer(None)
