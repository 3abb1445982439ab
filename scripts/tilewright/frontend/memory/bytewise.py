"""`memcpy`, `memset` and bit casts. They move whole numbers wherever the length allows.

memcpy(&bits, &x, 4)                  bits = bitcast(x)
memcpy(to, from, n * sizeof(int))     for (k = 0; k < 4 * n / 4; k++) to[k] = from[k]
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tilewright.frontend.lowering.arithmetic import (
    ZERO_OFFSET,
    advance,
    binary,
    constant,
    convert,
    joined,
    pieces_of,
    type_of,
    wide,
)
from tilewright.frontend.lowering.context import Context, map_value
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.values import (
    Array,
    Captures,
    Fixed,
    Function,
    InMemory,
    Parts,
    Place,
    Pointer,
    Value,
    number,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import Aggregate, DataType, scalars_in, word_of
from tilewright.ir import Assign, Binary, Cast, Const, Expr, Scalar, Space, While

_LONGEST_UNROLLED = 256  # bytes
_WIDEST = 8

Cells = list[tuple[int, Place]]  # the numbers, each after its offset in bytes


def copy(
    context: Context, to: Pointer, source: Pointer, size: Expr, types: tuple[DataType, DataType]
) -> None:
    """`types` are what the pointers were declared to point to."""
    ends = [_aligned(end, data, size) for end, data in zip((to, source), types, strict=True)]
    if isinstance(target := ends[1].target, Fixed) and not _is_short(size):
        held = places.new_buffer(context, "copy", target.type, Space.PRIVATE)
        places.write(context, held, target.value)
        ends[1] = _aligned(places.address_of(held), target.type, size)
    _in_steps(context, ends, size, lambda count, a, b: _copy_now(context, a, b, count))


def fill(context: Context, to: Pointer, byte: Expr, size: Expr, data: DataType) -> None:
    byte = context.saved(convert(byte, Scalar.U8), "byte")

    def fill_now(count: int, start: Pointer) -> None:
        for _, cell in _cells(start, count):
            places.write(context, cell, repeated(byte, _scalar_of(cell)))

    _in_steps(context, [_aligned(to, data, size)], size, fill_now)


def bit_cast(context: Context, source: Place, data: DataType) -> Value:
    result = places.holding(context, "bits", data, places.zero(data))
    ends = places.address_of(result), places.address_of(source)
    copy(context, *ends, Const(data.size, Scalar.U64), (data, source.type))
    return places.read(result)


def _is_short(size: Expr) -> bool:
    return isinstance(size, Const) and size.value <= _LONGEST_UNROLLED


def _divisor(size: Expr) -> int:
    """A power of two that plainly divides `size`, up to the size of the widest number."""
    match size:
        case Const(value):
            return min(int(value) & -int(value) or _WIDEST, _WIDEST)
        case Cast(operand) if type_of(operand).is_integer:
            return _divisor(operand)
        case Binary("*", left, right):
            return min(_divisor(left) * _divisor(right), _WIDEST)
        case Binary("+" | "-", left, right):
            return min(_divisor(left), _divisor(right))
        case Binary("<<", left, Const(places)):
            return min(_divisor(left) << min(max(int(places), 0), _WIDEST), _WIDEST)
    return 1


def _aligned(address: Pointer, data: DataType, size: Expr) -> Pointer:
    """In an array, the bytes must be whole numbers of its type."""
    if not isinstance(array := address.target, Array):
        return address
    unit = pointers.unit_of(array, data if scalars_in(data) else Scalar.U8)
    divisor = min(_divisor(size), _divisor(address.bytes))
    if divisor < unit.size:
        raise pointers.held_as(array, word_of(divisor))
    return pointers.whole(address, unit)


def _in_steps(context: Context, ends: list[Pointer], size: Expr, step: Callable[..., None]) -> None:
    """Calls `step` with a constant count of bytes, and with the pointers."""
    if isinstance(size, Const) and _is_short(size):
        step(int(size.value), *ends)
        return
    for end in ends:
        if not isinstance(end.target, Array):
            raise pointers.needs_memory(end.target, "copying or setting a part of this value")
    units = [_unit(end).size for end in ends]
    starts = [context.saved(wide(end.offset), "start") for end in ends]
    count = context.saved(binary("/", wide(size), max(units)), "count")
    index = context.assigned("index", ZERO_OFFSET)
    with context.captured() as trip:
        moved = (
            replace(end, offset=advance(start, index, max(units) // unit))
            for end, start, unit in zip(ends, starts, units, strict=True)
        )
        step(max(units), *moved)
        context.emit(Assign(index, binary("+", index, 1)))
    context.emit(While(binary("<", index, count), tuple(trip)))


def _unit(address: Pointer) -> Scalar:
    assert isinstance(address.target, Array) and address.target.type
    return address.target.type


def _scalar_of(cell: Place) -> Scalar:
    if not isinstance(cell.type, Scalar):
        raise Unsupported("copying or setting the bytes of a pointer", "Assign the pointer.")
    return cell.type


def _cells(start: Pointer, size: int) -> Cells:
    target = start.target
    if target is None or isinstance(target, Captures | Function):
        raise Unsupported("using a pointer that is null or not yet set")
    if isinstance(target, Array):
        unit = _unit(start)
        offsets = (advance(start.offset, Const(n, Scalar.I64), 1) for n in range(size // unit.size))
        return [(n * unit.size, InMemory(target, at, unit)) for n, at in enumerate(offsets)]
    cells = [(at, cell) for at, cell in _numbers_of(target, 0) if at < size]
    if size > target.type.size or any(at + cell.type.size > size for at, cell in cells):
        raise pointers.needs_memory(target, "copying or setting a part of this value")
    return cells


def _numbers_of(place: Place, start: int) -> Iterator[tuple[int, Place]]:
    if not isinstance(place.type, Aggregate):
        yield start, place
        return
    for member, part in zip(place.type.members, places.parts_of(place), strict=True):
        yield from _numbers_of(part, start + member.offset)


def _copy_now(context: Context, to: Pointer, source: Pointer, size: int) -> None:
    match to.target, source.target:
        case Parts() as a, (Parts() | Fixed()) as b if a.type == b.type and size == a.type.size:
            places.write(context, a, places.read(b))  # Such a struct may hold pointers.
            return
        case _, Fixed(type=data):  # It can't be moved to memory, to read a part of a number.
            given = _cells(source, max(size, data.size))
        case _:
            given = _cells(source, size)
    wanted = _cells(replace(to, offset=context.cheap(to.offset)), size)
    piece = word_of(min((_scalar_of(cell).size for _, cell in given + wanted), default=1))
    pieces: dict[int, Expr] = {}
    whole: dict[tuple[int, int], Expr] = {}
    for at, cell in given:
        value = number(map_value(places.read(cell), context.saved))
        whole[at, cell.type.size] = value
        pieces |= dict(zip(range(at, size, piece.size), pieces_of(value, piece), strict=False))
    for at, cell in wanted:
        spread = range(at, at + cell.type.size, piece.size)
        parts = [pieces.get(place, constant(0, piece)) for place in spread]  # 0 is for padding.
        same = whole.get((at, cell.type.size))
        places.write(context, cell, joined([same] if same else parts, _scalar_of(cell)))


def repeated(byte: Expr, scalar: Scalar) -> Expr:
    if byte == Const(0, Scalar.U8):
        return constant(0, scalar)
    ones = int.from_bytes(b"\1" * scalar.size)
    if isinstance(byte, Const):
        return joined([constant(byte.value * ones, scalar.unsigned)], scalar)
    product = binary("*", convert(byte, Scalar.U64), ones)
    return joined([convert(product, scalar.unsigned)], scalar)
