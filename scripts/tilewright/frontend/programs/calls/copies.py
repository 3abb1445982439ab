"""Copies and fills bytes, wherever they lie. A copy to or from a variable is a load or a store.

cudaMemcpy(&error, total, sizeof(float), cudaMemcpyDeviceToHost)      error = total[0]
"""

from tilewright import ir
from tilewright.frontend.lowering.arithmetic import convert
from tilewright.frontend.memory import bytewise, places, pointers
from tilewright.frontend.memory.values import Array, Captures, Function, Pointer
from tilewright.frontend.programs.addresses import address
from tilewright.frontend.programs.context import HostContext
from tilewright.frontend.syntax.datatypes import DataType, Void


def copy(context: HostContext, to: Pointer, source: Pointer, size: ir.Expr) -> None:
    held = [data for end in (to, source) if (data := _variable_type(end))]
    if not held:
        ends = (address(context.flat(end)) for end in (to, source))
        context.emit(ir.Memcpy(next(ends), next(ends), size))
    elif not any(isinstance(end.target, Array) and end.target.is_flat for end in (to, source)):
        if held[1:] == held[:1] and size == ir.Const(held[0].size, ir.Scalar.I64):
            _move(context, to, source, held[0])
        else:
            bytewise.copy(context, to, source, size, (Void(), Void()))
    elif isinstance(size, ir.Const) and size.value == held[0].size:
        _move(context, to, source, held[0])
    else:
        variable = to.target if _variable_type(to) else source.target
        raise pointers.needs_memory(variable, "copying a part of this value")


def _move(context: HostContext, to: Pointer, source: Pointer, data: DataType) -> None:
    places.write(context, places.pointed_at(to, data), places.read(places.pointed_at(source, data)))


def fill(context: HostContext, to: Pointer, byte: ir.Expr, size: ir.Expr) -> None:
    if data := _variable_type(to):
        bytewise.fill(context, to, byte, size, data)
    else:
        context.emit(ir.Memset(address(context.flat(to)), convert(byte, ir.Scalar.U8), size))


def _variable_type(end: Pointer) -> DataType | None:
    target = end.target
    return (
        None if target is None or isinstance(target, Array | Captures | Function) else target.type
    )
