"""Makes places, finds their parts, and reads and writes them."""

from collections.abc import Iterator
from dataclasses import replace

from tilewright.frontend.lowering.arithmetic import (
    ZERO_OFFSET,
    advance,
    constant,
    convert,
    joined,
    pieces_of,
    same_bits,
    type_of,
    wide,
)
from tilewright.frontend.lowering.context import Context, changed_by
from tilewright.frontend.lowering.conversions import truth
from tilewright.frontend.lowering.restarts import Requirements
from tilewright.frontend.memory import pointers, volatile
from tilewright.frontend.memory.values import (
    Array,
    Captures,
    Fixed,
    Function,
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
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    Aggregate,
    ArrayOf,
    DataType,
    Member,
    PointerTo,
    Struct,
    VectorOf,
    innermost,
    require_small,
    scalar_of,
    word_of,
)
from tilewright.ir import TRUE, Assign, Const, Expr, If, Load, Scalar, Space, Stmt, Store

_LARGEST_COPY = 4096  # bytes of a struct or array that is read or written as a whole


def new_variable(context: Context, name: str, data: DataType, key: str = "") -> Place:
    key = key or name
    is_union = isinstance(data, Struct) and data.views
    is_addressed = key in context.required.in_memory and not isinstance(data, PointerTo)
    if isinstance(data, ArrayOf) or is_union or is_addressed:
        return new_buffer(context, name, data, Space.PRIVATE)
    match data:
        case Scalar():
            return Variable(context.variable(name, data), data, key)
        case PointerTo():
            is_tested = context.required.tests_null
            exists = context.variable(f"{name}_exists", Scalar.BOOL) if is_tested else None
            return PointerVariable(
                context.variable(f"{name}_offset", Scalar.I64), data, None, exists
            )
        case Struct() | VectorOf():
            parts = (new_variable(context, f"{name}_{m.name}", m.type, key) for m in data.members)
            return Parts(tuple(parts), data, key)
    raise Unsupported("a variable of type `void`")


def new_buffer(context: Context, name: str, data: DataType, space: Space) -> InMemory:
    if data.size == 0:
        raise Unsupported(f"an array of no size (`{name}`)")
    require_small(data)
    array = context.enrolled(Array(context.fresh_name(name), scalar_of(data), space, key=name))
    array.size = pointers.scalars_per(array, data, data.size)
    array.holds_pointers = isinstance(innermost(data), PointerTo)
    array.is_read_only = space is Space.CONSTANT
    context.buffers.append(array)
    return InMemory(array, ZERO_OFFSET, data)


def holding(context: Context, name: str, data: DataType, value: Value) -> Place:
    place = new_variable(context, name, data)
    write(context, place, value)
    return place


def address_of(place: Place) -> Pointer:
    return Pointer(place.array, place.offset) if isinstance(place, InMemory) else Pointer(place)


def pointed_at(address: Pointer, data: DataType) -> Place:
    target = address.target
    if target is None or isinstance(target, Captures | Function):
        raise Unsupported("using a pointer that is null or not yet set")
    if isinstance(target, Array):
        return InMemory(target, pointers.whole(address, data).offset, data)
    if target.type == data:
        return target
    if isinstance(data, Scalar) and isinstance(target.type, Scalar):
        if isinstance(target, Variable) and data.size == target.type.size:
            return replace(target, type=data)
        if isinstance(target, Fixed) and data.size == target.type.size:
            return Fixed(same_bits(number(target.value), data), data)
    raise pointers.needs_memory(target, "using a variable as another type through a pointer")


def parts_of(place: Place) -> list[Place]:
    """The members of a struct, the lanes of a vector or the elements of an array."""
    assert isinstance(place.type, Aggregate)
    return [part_of(place, *numbered) for numbered in enumerate(place.type.members)]


def part_of(place: Place, count: int, member: Member) -> Place:
    """`member` is the place's member number `count`, or a view of a union."""
    if isinstance(place, InMemory):
        step = Const(pointers.scalars_per(place.array, place.type, member.offset), Scalar.I64)
        return replace(place, offset=advance(place.offset, step, 1), type=member.type)
    if isinstance(place.type, Struct) and member in place.type.views:
        raise Unsupported("a union that is an argument or a constant")
    if isinstance(place, Parts):
        return place.parts[count]
    assert isinstance(place, Fixed) and isinstance(place.value, tuple)
    return Fixed(place.value[count], member.type, place.key)


def _offsets(place: InMemory) -> tuple[Scalar, list[Expr]]:
    """The array's type, and where in the array the pieces of the number lie."""
    arrays = place.array.choices or [place.array]
    if isinstance(place.type, PointerTo) and not place.array.holds_pointers:
        raise Unsupported("an array that holds pointers", "Store indices into one array instead.")
    if not isinstance(place.type, PointerTo) and any(array.holds_pointers for array in arrays):
        raise Unsupported("using the bytes of a pointer", "Assign the pointer.")
    if place.array.is_flat:
        return scalar_of(place.type), [place.offset]
    stored = pointers.unit_of(place.array, place.type)
    if stored.size > place.type.size or (stored is Scalar.BOOL and place.type is not stored):
        raise pointers.held_as(place.array, word_of(min(place.type.size, stored.size)))
    steps = range(place.type.size // stored.size)
    return stored, [advance(place.offset, Const(step, Scalar.I64), 1) for step in steps]


def _index(place: InMemory, offset: Expr) -> Expr:
    return volatile.marked(offset) if place.is_volatile else offset


def _load(place: InMemory, offset: Expr, stored: Scalar) -> Expr:
    return pointers.selected(
        place.array, offset, lambda choice, at: Load(choice.name, _index(place, at), stored)
    )


def _store(context: Context, place: InMemory, value: Expr) -> None:
    array, offset = place.array, place.offset
    if array.is_read_only:
        raise Unsupported(f"writing where the constant array `{array.key}` may be")
    if not array.choices:
        context.emit(Store(array.name, _index(place, offset), value))
        return
    chain: tuple[Stmt, ...] = ()
    for test, choice, at in reversed(pointers.choices_at(array, context.cheap(offset))):
        with context.captured() as store:
            _store(context, replace(place, array=choice, offset=at), value)
        chain = (If(test, tuple(store), chain),) if chain else tuple(store)
    context.emit(*chain)


def _copied_parts(place: Place) -> list[Place]:
    if place.type.size > _LARGEST_COPY:
        hint = "Use a reference, a loop or `memcpy`."
        raise Unsupported(f"copying more than {_LARGEST_COPY} bytes as one value", hint)
    return parts_of(place)


def read(place: Place) -> Value:
    match place:
        case Fixed():
            return place.value
        case Variable():
            return same_bits(place.var, place.type)
        case PointerVariable():
            offset = place.offset if isinstance(place.target, Array) else ZERO_OFFSET
            is_known = place.exists and place.target is not None
            return Pointer(place.target, offset, not is_known, exists=place.exists or TRUE)
        case InMemory() if not isinstance(place.type, Aggregate):
            stored, offsets = _offsets(place)
            value = joined([_load(place, at, stored) for at in offsets], scalar_of(place.type))
            if not isinstance(place.type, PointerTo):
                return value
            is_array = isinstance(target := place.array.target, Array)
            return Pointer(target, wide(value) if is_array else ZERO_OFFSET, may_be_null=True)
    return tuple(read(part) for part in _copied_parts(place))


def write(context: Context, place: Place, value: Value) -> None:
    """The parts of a struct are written as if at once: `v = v.yx` swaps."""
    changed: set[str] = set()
    writes: list[Stmt] = []
    for part, new in _leaves(context, place, value):
        if isinstance(part, InMemory):
            part = replace(part, offset=number(context.kept_from(changed, part.offset)))
        new = context.kept_from(changed, new)
        with context.captured() as written:
            _write_leaf(context, part, new)
        changed |= changed_by(written)
        writes += written
    context.block += writes


def exchange(context: Context, one: Place, other: Place) -> None:
    kept = holding(context, "kept", one.type, read(one))
    write(context, one, read(other))
    write(context, other, read(kept))


def _leaves(context: Context, place: Place, value: Value) -> Iterator[tuple[Place, Value]]:
    if isinstance(place.type, Aggregate):
        parts = _copied_parts(place)
        if not isinstance(value, tuple) or len(value) != len(parts):
            raise Unsupported("this conversion to a struct, vector or array")
        for part, new in zip(parts, value, strict=True):
            yield from _leaves(context, part, new)
    elif isinstance(place, InMemory):
        stored, offsets = _offsets(place)
        if isinstance(place.type, PointerTo):
            value = _aimed(place.array, pointer(value), place.type)
        whole = convert(number(value), scalar_of(place.type))
        pieces = pieces_of(context.cheap(whole) if len(offsets) > 1 else whole, stored)
        for offset, piece in zip(offsets, pieces, strict=True):
            yield replace(place, offset=offset, type=stored), piece
    else:
        yield place, value


def _write_leaf(context: Context, place: Place, value: Value) -> None:
    match place:
        case Variable():
            new = convert(number(value), place.type)
            context.emit(Assign(place.var, same_bits(new, type_of(place.var))))
        case PointerVariable():
            _aim(context, place, pointer(value))
        case InMemory():
            _store(context, place, number(value))
        case _:
            key = place.key if isinstance(place, Fixed) else ""
            required = Requirements(changed={key}) if key else None
            raise Unsupported("writing to a constant", "Copy it to a variable first.", required)


def _aim(context: Context, place: PointerVariable, address: Pointer) -> None:
    assert isinstance(place.type, PointerTo)
    address = context.null() if address == Pointer(None) else address
    exists = place.exists and context.saved(truth(address), "exists")
    context.emit(Assign(place.offset, _aimed(place, address, place.type)))
    if place.exists and exists:
        context.emit(Assign(place.exists, exists))


def _aimed(holder: PointerVariable | Array, address: Pointer, data: PointerTo) -> Expr:
    """The offset for `holder` to keep, now that it points where `address` does."""
    if address.bytes != ZERO_OFFSET:
        address = pointers.whole(address, data.pointee)
    address = pointers.in_group(address)
    holder.target = pointers.one_target(Pointer(holder.target), address)
    return wide(address.offset)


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
            require_small(data)
            return (zero(data.element),) * data.count
        case Struct() | VectorOf():
            return tuple(zero(member.type) for member in data.members)
    return Pointer(None)
