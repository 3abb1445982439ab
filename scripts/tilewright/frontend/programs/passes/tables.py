"""Gives a kernel a table of its own in place of an array that the host has filled with constants.

    const int dx[3] = {-1, 0, 1};  cudaMemcpyToSymbol(DX, dx, sizeof dx);  stream<<<...>>>(f)

The kernel is then tuned for those values, as if `DX` had had them as its initialiser.
"""

from dataclasses import replace
from functools import partial

from tilewright import ir
from tilewright.analysis.effects import written_arrays
from tilewright.ir.build import zero
from tilewright.ir.walk import bodies_of, expressions, map_bodies, statements

_MOST_SCALARS = 4096

_Contents = dict[str, list[int | float]]  # An undefined element may as well be zero.


def with_tables(body: ir.Body) -> ir.Body:
    """An array that a pointer may name is left alone."""
    named = {stmt.array for stmt in statements(body) if isinstance(stmt, ir.Point)}

    def block(inner: ir.Body, known: _Contents) -> ir.Body:
        done = []
        for stmt in inner:
            written = written_arrays((stmt,))
            written |= {it.array for it in statements((stmt,)) if isinstance(it, ir.Allocate)}
            kept = {name: values for name, values in known.items() if name not in written}
            if isinstance(stmt, ir.LaunchKernel):
                stmt = _with_own_tables(stmt, kept)
            elif bodies_of(stmt):
                at_start = kept if isinstance(stmt, ir.While) else known
                stmt = map_bodies(stmt, partial(block, known=at_start))
            known = kept | {n: it for n, it in _set_by(stmt, known).items() if n not in named}
            done.append(stmt)
        return tuple(done)

    return block(body, {})


def _set_by(stmt: ir.Stmt, known: _Contents) -> _Contents:
    match stmt:
        case ir.Allocate(array, type, ir.Const(count)) if 0 < count <= _MOST_SCALARS:
            return {} if type.is_storage else {array: [zero(type).value] * int(count)}
        case ir.Store(array, ir.Const(start), ir.Const(value)):
            values = [value]
        case ir.Memset(ir.Address(array, ir.Const(start)), ir.Const(value), ir.Const(count)):
            values = [value] * min(int(count), _MOST_SCALARS + 1)
        case ir.Memcpy(
            ir.Address(array, ir.Const(start)), ir.Address(source, ir.Const(first)), ir.Const(count)
        ) if 0 <= first <= first + count <= len(known.get(source, ())) and source in known:
            values = known[source][int(first) : int(first + count)]
        case _:
            return {}
    start = int(start)
    if array not in known or not 0 <= start <= len(known[array]) - len(values):
        return {}
    return {array: [*known[array][:start], *values, *known[array][start + len(values) :]]}


def _with_own_tables(launch: ir.LaunchKernel, known: _Contents) -> ir.LaunchKernel:
    kernel, tables = launch.kernel, {}
    tested = {node.array for node in expressions(kernel.body) if isinstance(node, ir.Address)}
    for parameter, argument in zip(kernel.parameters, launch.arguments, strict=True):
        match argument:
            case ir.Address(array, ir.Const(start), type) if 0 <= start < len(known.get(array, ())):
                values = tuple(known[array][int(start) :])
                if parameter.name not in tested:
                    tables[parameter.name] = ir.Buffer(
                        parameter.name, type, ir.Space.CONSTANT, len(values), values
                    )
    if not tables:
        return launch
    pairs = zip(kernel.parameters, launch.arguments, strict=True)
    rest = {parameter: value for parameter, value in pairs if parameter.name not in tables}

    def changed(form: ir.Kernel) -> ir.Kernel:
        return replace(
            form,
            parameters=tuple(rest),
            buffers=(*form.buffers, *tables.values()),
            convention=None,
            gpu_arrays=tuple(it for it in form.gpu_arrays if it.name not in tables),
            on_gpu=form.on_gpu and changed(form.on_gpu),
        )

    return replace(launch, kernel=changed(kernel), arguments=tuple(rest.values()))
