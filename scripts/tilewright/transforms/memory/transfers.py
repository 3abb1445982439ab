"""Turns the copies that staging made into transfers of a DMA engine.

    together: for y < 8, for k < 4 { A_tile[8 * k + y] = A[1024 * y + k] }
becomes
    together: dma_get(&A_tile[0], &A[0], 8 rows, 4 columns, strides);  dma_wait(&A_tile[0], 32)

A transfer that would cross an edge is cut into rows, each as long as the edge allows. One that
every block would repeat is made once.
"""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain

from tilewright import ir
from tilewright.analysis.effects import assigned, used, written_arrays
from tilewright.analysis.indices.facts import Facts, regular_trips
from tilewright.analysis.indices.polynomial import ZERO, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero, narrowed
from tilewright.ir.build import all_of, guarded, integer, scaled, wide
from tilewright.ir.walk import loops_in, rewrite_each, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.memory.double_buffering import Rotation, can_rotate, with_slots
from tilewright.transforms.memory.strided import StridedCopy, recognised_copy
from tilewright.transforms.nests import all_trips, nested, rewrite_knowing
from tilewright.transforms.simplify.propagation import simplify

# Both take (to, from, rows, columns, then the row and column strides of `to` and of `from`).
GET, PUT = "dma_get", "dma_put"
WAIT = "dma_wait"  # (a buffer's address, elements): ends every transfer that touches them


@dataclass(frozen=True)
class Transfer:
    """What a `Collective` of this module does: it starts transfers of one buffer, and waits."""

    buffer: str
    array: str
    is_get: bool
    starts: ir.Body


def transfer_of(stmt: ir.Stmt) -> Transfer | None:
    match stmt:
        case ir.Collective((*starts, ir.Perform(ir.Call("dma_wait", (ir.Address(buffer), _))))):
            for inner in statements(tuple(starts)):
                match inner:
                    case ir.Perform(ir.Call(routine, (ir.Address(to), ir.Address(source), *_))):
                        is_get = routine == GET
                        return Transfer(buffer, source if is_get else to, is_get, tuple(starts))
    return None


def wait_for(buffer: ir.Buffer) -> ir.Stmt:
    assert buffer.size is not None
    where = ir.Address(buffer.name, integer(0), buffer.type), integer(buffer.size)
    return ir.Perform(ir.Call(WAIT, where, ir.Scalar.BOOL))


def with_transfers(kernel: ir.Kernel) -> ir.Kernel:
    buffers = {b.name: b for b in kernel.buffers if b.space is ir.Space.SHARED}

    def lowered(nest: ir.Stmt, facts: Facts) -> ir.Stmt:
        copy = recognised_copy(nest, facts)
        if not copy or (copy.to.array in buffers) == (copy.source.array in buffers):
            return ir.Collective((nest,))
        is_get = copy.to.array in buffers
        buffer = buffers[copy.to.array if is_get else copy.source.array]
        return ir.Collective((*_starts(copy, is_get), wait_for(buffer)))

    def rule(stmt: ir.Stmt, facts: Facts) -> ir.Body | None:
        if not isinstance(stmt, ir.Collective):
            return None
        return tuple(lowered(nest, facts) for nest in stmt.body)

    return _hoisted(simplify(rewrite_knowing(kernel, rule)))


def in_scalar_scratchpad(kernel: ir.Kernel, array: str) -> ir.Kernel:
    """Moves the buffers that `array` is transferred to or from."""
    transfers = filter(None, map(transfer_of, statements(kernel.body)))
    moved = {transfer.buffer for transfer in transfers if transfer.array == array}
    buffers = (replace(b, space=ir.Space.SCALAR) if b.name in moved else b for b in kernel.buffers)
    return replace(kernel, buffers=tuple(buffers))


def double_buffer(kernel: ir.Kernel) -> ir.Kernel:
    """Rotates each buffer along the loop whose every trip transfers it.

    A slot that is written back is waited for when its turn comes again, and after the loop.
    """
    for buffer in kernel.buffers:
        loops = [loop for loop in loops_in(kernel.body) if _transfers(loop.body, buffer)]
        if len(loops) == 1 and _may_run_ahead(loops[0], buffer):
            kernel = _rotated(kernel, loops[0], buffer)
    return simplify(kernel)


def _transfers(body: ir.Body, buffer: ir.Buffer) -> list[Transfer]:
    return [t for t in map(transfer_of, body) if t and t.buffer == buffer.name]


def _may_run_ahead(loop: ir.For, buffer: ir.Buffer) -> bool:
    transfers = _transfers(loop.body, buffer)
    # Blocks are independent, but a serial loop's next trip may read what this one writes.
    is_written = any(transfer.array in written_arrays(loop.body) for transfer in transfers)
    if is_written and loop.binding is not ir.Binding.BLOCKS:
        return False
    gets = [transfer.starts for transfer in transfers if transfer.is_get]
    return len(gets) <= 1 and all(used(get).isdisjoint(assigned(loop.body)) for get in gets)


def _rotated(kernel: ir.Kernel, loop: ir.For, buffer: ir.Buffer) -> ir.Kernel:
    others = rewrite_each(ir.For, kernel.body, lambda old: () if old == loop else (old,))
    if not buffer.size or not can_rotate(loop, {buffer.name}, others):
        return kernel

    def without_wait(stmt: ir.Stmt) -> ir.Body:
        if not (own := _transfers((stmt,), buffer)):
            return (stmt,)
        return () if own[0].is_get else (ir.Collective(own[0].starts),)

    rotation, wait = Rotation(loop, {buffer.name: buffer.size}, 2), wait_for(buffer)
    transfers = _transfers(loop.body, buffer)
    get = tuple(stmt for transfer in transfers if transfer.is_get for stmt in transfer.starts)
    puts = any(not transfer.is_get for transfer in transfers)
    work = (wait, *(new for stmt in loop.body for new in without_wait(stmt)))
    ahead = rotation.ahead((wait, *get) if get and puts else get)
    rotating = (
        *rotation.prologue(get)[0],
        replace(loop, body=ahead + rotation.in_slot(work, loop.counter)),
        *[wait_for(replace(buffer, size=2 * buffer.size))] * puts,
    )
    body = rewrite_each(ir.For, kernel.body, lambda old: rotating if old == loop else (old,))
    return with_slots(replace(kernel, body=body), rotation.pitches, rotation.slots)


def _starts(copy: StridedCopy, is_get: bool) -> ir.Body:
    far = copy.forms[is_get]
    if any(extent.terms for extent in copy.extents.values()):
        raise Illegal("a scratchpad has no room for a tile that grows with the sizes")
    extents = {counter: extent.constant for counter, extent in copy.extents.items()}
    counters = sorted(extents, key=lambda counter: abs(far.stride(counter).example))
    column = counters[0] if counters else None
    row = max(counters[1:], key=extents.__getitem__, default=None)

    def start(row: ir.Var | None, first: ir.Expr, columns: ir.Expr) -> ir.Stmt:
        corner = copy.at_start_of(*filter(None, (row, column)))
        strides = [
            [narrowed(f.stride(c) if c else ZERO) for c in (row, column)] for f in copy.forms[:2]
        ]
        ends = (
            replace(address, index=scaled(first, own[1], address.index))
            for address, own in zip(corner.addresses(), strides, strict=True)
        )
        arguments = (*ends, integer(extents[row] if row else 1), columns, *chain(*strides))
        return ir.Perform(ir.Call(GET if is_get else PUT, arguments, ir.Scalar.BOOL))

    inner = {counter: extents[counter] for counter in (row, column) if counter}
    length = integer(inner[column] if column else 1)
    body: ir.Body = (start(row, integer(0), length),)
    fits = all_of(at_least_zero(_least(test, inner)) for test in copy.forms[2:])
    if fits != ir.TRUE:
        first, end, tests = _inside(copy.forms[2:], column, length)
        exists = all_of([*tests, wide("<", first, end)])
        one_row = guarded(exists, (start(None, first, wide("-", end, first)),))
        body = (
            ir.If(
                fits, body, nested([ir.For(row, integer(inner[row]), ())] if row else [], one_row)
            ),
        )
    outer = [counter for counter in reversed(counters) if counter not in inner]
    return nested([ir.For(counter, integer(extents[counter]), ()) for counter in outer], body)


def _least(form: Polynomial, extents: dict[ir.Var, int]) -> Polynomial:
    """The least that `form` gets while these counters run."""
    own, rest = form.partition(lambda atom: atom in extents)
    return rest + sum(min(own.coefficient(c), 0) * (n - 1) for c, n in extents.items())


def _inside(
    tests: tuple[Polynomial, ...], column: ir.Var | None, length: ir.Expr
) -> tuple[ir.Expr, ir.Expr, list[ir.Expr]]:
    """The first column that passes the tests, the end of those that do, and the other tests."""
    firsts: list[ir.Expr] = [ir.Const(0, ir.Scalar.I64)]
    ends: list[ir.Expr] = [wide("+", length, 0)]
    others = []
    for test in tests:
        step = test.coefficient(column) if column else 0
        rest = test.partition(lambda atom: atom == column)[1]
        # Division rounds a negative quotient up, but not past zero, so it decides the same.
        if step > 0:
            firsts.append(wide("/", sum_of(rest * -1 + (step - 1)), step))
        elif step < 0:
            ends.append(wide("/", sum_of(rest - step), -step))
        else:
            others.append(at_least_zero(test))
    first = reduce(lambda a, b: ir.Call("max", (a, b), ir.Scalar.I64), firsts)
    return first, reduce(lambda a, b: ir.Call("min", (a, b), ir.Scalar.I64), ends), others


def _hoisted(kernel: ir.Kernel) -> ir.Kernel:
    """Also opens the loops around transfers that run once, so that the next one out can rotate."""
    changing, written = assigned(kernel.body).keys(), written_arrays(kernel.body)

    def is_loop_invariant(stmt: ir.Stmt, loop: ir.For) -> bool:
        transfer = transfer_of(stmt)
        if not transfer or transfer.array in written:
            return False
        others = tuple(other for other in loop.body if other is not stmt)
        moves = used((stmt,)) & {loop.counter.name, *changing}
        return not moves and transfer.buffer not in written_arrays(others)

    def rule(stmt: ir.For) -> ir.Body:
        if stmt.binding is ir.Binding.ITEMS or stmt.proceed != ir.TRUE:
            return (stmt,)
        if stmt.count == integer(1) and any(map(transfer_of, stmt.body)):
            return all_trips(stmt)
        invariant = tuple(inner for inner in stmt.body if is_loop_invariant(inner, stmt))
        # The transfer's own tests may count on the loop having a trip.
        if invariant and not ((count := regular_trips(stmt)) and Facts().ensures(count - 1)):
            return (stmt,)
        return (*invariant, replace(stmt, body=tuple(s for s in stmt.body if s not in invariant)))

    return replace(kernel, body=rewrite_each(ir.For, kernel.body, rule))
