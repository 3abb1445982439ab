"""Makes one work-item of the threads that still need each other, which take turns in its loops.

    for t { total[0] += x[t];  barrier;  y[t] = x[t] / total[0] }
becomes
    for t { total += x[t] }  for t { y[t] = x[t] / total }

What was shared among them is then that work-item's own, and needs no atomics.
"""

from collections.abc import Set
from dataclasses import replace
from functools import partial
from itertools import groupby

from tilewright import ir
from tilewright.analysis.carried.operators import OPERATORS, application
from tilewright.analysis.effects import (
    assigned,
    exposed,
    has_loop,
    synchronises,
    touched_arrays,
    written_arrays,
)
from tilewright.analysis.uniformity import varies
from tilewright.ir.build import Names, element_of, scalar_of
from tilewright.ir.evaluate import is_static
from tilewright.ir.walk import (
    expressions_of,
    map_bodies,
    rewrite_each,
    rewrite_expressions,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.fission import per_item_names, split_at_barriers
from tilewright.transforms.nests import facts_inside, nested, perfect_nest, renamed, unroll_where
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.normalise.scalars import with_variables
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo.liveness import by_live_range
from tilewright.transforms.undo.strides import with_strides_undone
from tilewright.transforms.undo.threads import Threads, parts_of, with_work

MOST_OWN_BYTES = 64 << 10  # of each array
_SERIAL = ir.Binding.SERIAL


def in_turns(kernel: ir.Kernel, scans: Set[str]) -> ir.Kernel:
    """`scans` are the arrays that hold running totals."""
    kernel = _with_plain_updates(by_live_range(kernel))
    blocks, digits, work = parts_of(kernel)
    private = kernel.buffers_in(ir.Space.PRIVATE)
    work = _Hoisting(kernel).block(work, is_common=True)
    work = with_strides_undone(work, Threads(digits), facts_inside([*blocks, *digits]), private)
    work = _distributed(work, per_item_names(work, digits), scans)
    kernel = split_at_barriers(with_work(kernel, (ir.Barrier(), *work)))
    blocks, body = perfect_nest(tighten_loops(simplify(kernel)).body, ir.Binding.BLOCKS)
    names = Names(kernel)

    def serial(loop: ir.For) -> ir.Body:
        if not loop.binding.is_parallel:
            return (loop,)
        own = {loop.counter.name: names.variable("t", loop.counter.type)}
        return renamed((replace(loop, binding=_SERIAL),), own)

    body = rewrite_each(ir.For, rewrite_each(ir.Collective, body, lambda c: c.body), serial)
    items = [replace(loop, binding=ir.Binding.ITEMS) for loop in blocks]
    buffers = tuple(_own(buffer, kernel) for buffer in kernel.buffers)
    kernel = replace(kernel, body=nested(items, body), buffers=buffers)
    kernel = unroll_where(kernel, lambda loop: loop.fixed_trips == 1 and loop.binding is _SERIAL)
    kernel = with_variables(simplify(kernel))
    return replace(kernel, body=rewrite_each(ir.For, kernel.body, _once_if_idempotent))


def _own(buffer: ir.Buffer, kernel: ir.Kernel) -> ir.Buffer:
    if buffer.space is not ir.Space.SHARED:
        return buffer
    size = buffer.size
    if size is None and isinstance(kernel.shared_bytes, ir.Const):
        size = int(kernel.shared_bytes.value) // buffer.type.size
    if not size or size * buffer.type.size > MOST_OWN_BYTES:
        raise Illegal(f"`{buffer.name}` is too large for one work-item, or grows with the sizes")
    return replace(buffer, space=ir.Space.PRIVATE, size=size, volatile=False)


def _with_plain_updates(kernel: ir.Kernel) -> ir.Kernel:
    shared = kernel.buffers_in(ir.Space.SHARED)

    def rule(stmt: ir.Atomic) -> ir.Body:
        if stmt.array not in shared:
            return (stmt,)
        old, type = element_of(stmt), scalar_of(stmt.value.type)
        operator = next((each for each in OPERATORS.values() if each.word == stmt.op), None)
        if not operator or type.is_storage or (type.is_float and stmt.op != "add"):
            raise Illegal(f"the atomics on `{stmt.array}` are no reduction")
        store = ir.Store(stmt.array, stmt.index, operator.combine(old, stmt.value))
        if not stmt.result:
            return (store,)
        if any(varies(expr, {stmt.result.name}) for expr in expressions_of(stmt)):
            raise Illegal(f"an atomic on `{stmt.array}` overwrites its own operand")
        return (ir.If(ir.TRUE, (ir.Assign(stmt.result, old), store)),)

    return replace(kernel, body=rewrite_each(ir.Atomic, kernel.body, rule))


class _Hoisting:
    """Single elements of shared arrays are set and fetched once, in place of by every thread."""

    def __init__(self, kernel: ir.Kernel) -> None:
        _, digits, work = parts_of(kernel)
        self.shared, self.names = kernel.buffers_in(ir.Space.SHARED), Names(kernel)
        self.varying = per_item_names(work, digits)

    def block(self, body: ir.Body, is_common: bool) -> ir.Body:
        done: list[ir.Stmt] = []
        for waits, run in groupby(body, lambda stmt: synchronises((stmt,))):
            own = tuple(run)
            done += map(partial(self._around, is_common), own) if waits else ()
            done += () if waits else self._segment(own, is_common)
        return tuple(done)

    def _around(self, is_common: bool, stmt: ir.Stmt) -> ir.Stmt:
        is_common &= not any(varies(test, self.varying) for test in expressions_of(stmt))
        return map_bodies(stmt, partial(self.block, is_common=is_common))

    def _segment(self, body: ir.Body, is_common: bool) -> ir.Body:
        once: list[ir.Stmt] = []
        for stmt in body if is_common else ():
            match stmt:
                case ir.Store(array, ir.Const(), ir.Const()) if array in self.shared:
                    rest = tuple(other for other in body if other is not stmt)
                    if array not in touched_arrays(rest):
                        once, body = [*once, stmt], rest
        steady, fetched = self.shared - written_arrays(body), dict[ir.Expr, ir.Var]()

        def fetch(expr: ir.Expr) -> ir.Expr:
            match expr:
                case ir.Load(array, ir.Const(), type) if array in steady and expr not in fetched:
                    fetched[expr] = self.names.variable(f"{array}_value", type)
            return fetched.get(expr, expr)

        body = rewrite_expressions(body, fetch)
        once += (ir.Assign(variable, element) for element, variable in fetched.items())
        return (ir.Collective(tuple(once)), *body) if once else body


def _distributed(body: ir.Body, varying: Set[str], scans: Set[str]) -> ir.Body:
    """Loops, and code for some threads only, get a nest of their own where that costs nothing."""

    def is_apart(stmt: ir.Stmt) -> bool:
        is_partial = isinstance(stmt, ir.If) and is_static(stmt.condition, varying, ())
        return has_loop((stmt,)) or is_partial

    done: list[ir.Stmt] = []
    for waits, run in groupby(body, lambda stmt: synchronises((stmt,))):
        own = tuple(run)
        for place, stmt in enumerate(own):
            before, after = own[:place], own[place:]
            if waits and not isinstance(stmt, ir.Collective):
                stmt = map_bodies(stmt, lambda inner: _distributed(inner, varying, scans))
            elif not waits and place and (is_apart(stmt) or is_apart(before[-1])):
                crossing = assigned(before).keys() & exposed(after) & varying
                crossing |= touched_arrays(before) & touched_arrays(after) & scans
                done += () if crossing else (ir.Barrier(),)
            done.append(stmt)
    return tuple(done)


def _once_if_idempotent(loop: ir.For) -> ir.Body:
    """Every thread brought the same start to a minimum, say."""
    match loop.body:
        case (ir.Assign(total, value),) if loop.fixed_trips and (applied := application(value)):
            operator, old, term = applied
            if operator.is_idempotent and old == total and isinstance(term, ir.Const):
                return loop.body
    return (loop,)
