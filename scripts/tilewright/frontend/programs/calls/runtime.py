"""Calls of the CUDA and HIP runtimes in a host function. Each of them succeeds."""

import re
from collections.abc import Callable

from tilewright import ir
from tilewright.frontend.lowering import operators
from tilewright.frontend.lowering.arithmetic import ZERO_OFFSET, binary
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.values import (
    Array,
    InMemory,
    Parts,
    Place,
    Pointer,
    PointerVariable,
    Value,
)
from tilewright.frontend.programs.addresses import FREE, note
from tilewright.frontend.programs.calls import copies
from tilewright.frontend.programs.context import Call, HostContext, pointer_name
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import Aggregate, ArrayOf, DataType, PointerTo, scalar_of
from tilewright.frontend.syntax.tree import Node

SUCCESS = ir.Const(0, ir.Scalar.I32)
NO_TIMERS = "Time the call from its caller, and leave the timing out of this function."

_PITCH = 64  # bytes. A program may not rely on the pitch that it gets.
_BYTE = ir.Scalar.U8


def lowering_of(name: str) -> Callable[[Call], Value] | None:
    if not (found := re.fullmatch(r"(?:cuda|hip)([A-Z]\w+)", name)):
        return None
    if found[1].startswith("GetError"):
        return _error_text
    lower = next((it for key, it in _BY_PATTERN.items() if re.fullmatch(key, found[1])), None)
    return lower and (lambda call: lower(call) or SUCCESS)


def ignore(call: Call, first: int = 0) -> None:
    run_effects(call.context, call.node.arguments[first:])


def run_effects(context: HostContext, nodes: list[Node]) -> None:
    """Of expressions whose values are not needed, and may be of types that we don't know."""
    for node in nodes:
        if any(map(_has_effect, node.descendants())):
            context.run(node)


def _has_effect(node: Node) -> bool:
    is_users_call = node.kind == "CALL_EXPR" and not (node.referenced and node.referenced.is_ours)
    return is_users_call or operators.is_update(node)


def _error_text(call: Call) -> Value:
    ignore(call)
    text = Array("no_error", ir.Scalar.I8, values=tuple(b"no error\0"), is_read_only=True)
    return Pointer(text)


def _receiver(call: Call) -> Place:
    """The pointer whose address is the first argument."""
    return places.pointed_at(call.pointer(0), PointerTo(None))


def _allocate_for(call: Call, place: Place, size: ir.Expr) -> None:
    wish = "memory"
    if isinstance(place, PointerVariable):
        wish = pointer_name(place.offset.name)
    elif isinstance(place, InMemory):
        wish = place.array.key
    places.write(call.context, place, call.context.allocated(size, "Host" in call.name, wish))


def _malloc(call: Call) -> None:
    _allocate_for(call, _receiver(call), call.size(1))
    ignore(call, 2)


def _malloc_pitch(call: Call) -> None:
    place, given = _receiver(call), places.pointed_at(call.pointer(1), ir.Scalar.U64)
    pitch = binary("*", binary("/", binary("+", call.size(2), _PITCH - 1), _PITCH), _PITCH)
    _allocate_for(call, place, binary("*", pitch, call.size(3)))
    places.write(call.context, given, pitch)


def free(call: Call) -> None:
    release(call.context, call.pointer(0))


def release(context: HostContext, array: Pointer) -> None:
    if array.target is not None:
        context.emit(note(FREE, context.flat(array)))


def _memcpy(call: Call) -> None:
    """The direction is not needed, as each array is known to be on one side or the other."""
    copies.copy(call.context, call.pointer(0), call.pointer(1), call.size(2))
    ignore(call, 3)


def _memset(call: Call) -> None:
    copies.fill(call.context, call.pointer(0), call.size(1), call.size(2))
    ignore(call, 3)


def _by_rows(context: HostContext, rows: ir.Expr, each: Callable[[ir.Expr], None]) -> None:
    row = context.assigned("row", ZERO_OFFSET)
    with context.captured() as trip:
        each(row)
        context.emit(ir.Assign(row, binary("+", row, 1)))
    context.emit(ir.While(binary("<", row, rows), tuple(trip)))


def _row(first: Pointer, row: ir.Expr, pitch: ir.Expr) -> Pointer:
    return pointers.moved(first, binary("*", row, pitch), _BYTE)


def _memcpy_2d(call: Call) -> None:
    to, to_pitch, source, pitch = call.pointer(0), call.size(1), call.pointer(2), call.size(3)
    width = call.size(4)

    def each(row: ir.Expr) -> None:
        copies.copy(call.context, _row(to, row, to_pitch), _row(source, row, pitch), width)

    _by_rows(call.context, call.size(5), each)


def _memset_2d(call: Call) -> None:
    to, pitch, byte, width = call.pointer(0), call.size(1), call.size(2), call.size(3)
    context = call.context
    _by_rows(context, call.size(4), lambda y: copies.fill(context, _row(to, y, pitch), byte, width))


def _symbol(call: Call, argument: int) -> Pointer:
    node = call.node.arguments[argument]
    place = call.context.place(node)
    is_named = any(place is symbol for symbol in call.context.symbols.values())
    is_table = isinstance(place, InMemory) and place.array.space is ir.Space.CONSTANT
    if not is_named and not (is_table and "From" in call.name):
        hint = "Name a `__constant__` or `__device__` variable that is not `const`, with no `&`."
        raise Unsupported(f"this symbol in `{call.name}`", hint)
    return places.address_of(place)


def _to_symbol(call: Call) -> None:
    symbol, source, size = _symbol(call, 0), call.pointer(1), call.size(2)
    copies.copy(call.context, pointers.moved(symbol, call.size(3), _BYTE), source, size)


def _from_symbol(call: Call) -> None:
    to, symbol, size = call.pointer(0), _symbol(call, 1), call.size(2)
    copies.copy(call.context, to, pointers.moved(symbol, call.size(3), _BYTE), size)


def _symbol_address(call: Call) -> None:
    places.write(call.context, _receiver(call), _symbol(call, 1))


def _device_pointer(call: Call) -> None:
    places.write(call.context, _receiver(call), call.pointer(1))


def spoil(call: Call, argument: int, hint: str) -> None:
    """What the call writes through that argument may not be used."""
    data = call.node.arguments[argument].type
    if not isinstance(data, PointerTo) or (address := call.pointer(argument)).target is None:
        return
    place = places.pointed_at(address, data.pointee)
    for part in places.parts_of(place) if isinstance(place, Parts) else [place]:
        if isinstance(part.type, ArrayOf) and part.type.element is ir.Scalar.I8:
            continue  # A device's name can't be printed, as it is no constant.
        places.write(call.context, part, unknown(call, part.type, hint))


def unknown(call: Call, data: DataType, hint: str) -> Value:
    if isinstance(data, Aggregate):
        return tuple(unknown(call, member.type, hint) for member in data.members)
    return call.context.unknown(f"using the answer of `{call.name}`", hint, scalar_of(data))


def _query(call: Call) -> None:
    hint = (
        "A winner may run on another device. Ask in the caller, and pass the number as an argument."
    )
    for argument in range(2 if call.name.endswith(("BlockSize", "MemGetInfo")) else 1):
        spoil(call, argument, hint)


def _current_device(call: Call) -> None:
    places.write(call.context, places.pointed_at(call.pointer(0), ir.Scalar.I32), SUCCESS)


_BY_PATTERN: dict[str, Callable[[Call], None]] = {
    "Malloc(Managed|Async|Host)?|Host(Alloc|Malloc)": _malloc,
    "MallocPitch": _malloc_pitch,
    "Free(Async|Host)?|HostFree": free,
    "Memcpy(Async)?": _memcpy,
    "Memcpy2D(Async)?": _memcpy_2d,
    "Memset(Async)?": _memset,
    "Memset2D(Async)?": _memset_2d,
    "MemcpyToSymbol(Async)?": _to_symbol,
    "MemcpyFromSymbol(Async)?": _from_symbol,
    "GetSymbolAddress": _symbol_address,
    "HostGetDevicePointer": _device_pointer,
    "GetDevice": _current_device,
    "EventElapsedTime": lambda call: spoil(call, 0, NO_TIMERS),
    r"GetDevice(Count|Properties)|DeviceGetAttribute|MemGetInfo|Occupancy\w+": _query,
    r"(Device|Thread|Stream|Event)Synchronize|(Get|PeekAt)LastError|Profiler(Start|Stop)"
    r"|(Stream|Event)(Create\w*|Destroy)|EventRecord|StreamWaitEvent|SetDevice(Flags)?"
    r"|(Func|Device)Set(Attribute|CacheConfig|SharedMemConfig)|Mem(PrefetchAsync|Advise)"
    r"|Host(Un)?[Rr]egister": ignore,
}
