"""Undoes loops in which threads take every 32nd, or every 256th, element each.

    for (j = first + t; j < end; j += 32) f(j)     becomes, once for the warp,
    for (j = first; j < end; j++) f(j)

Where a thread carries something of its own through such a loop, the threads take each trip together
instead. The loop over them then runs inside, along memory, and `merging` may still join the two.
"""

from collections.abc import Set
from dataclasses import replace
from functools import partial

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import assigned, exposed, synchronises, touched_arrays, used
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ZERO, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.uniformity import local_variables, varies
from tilewright.ir.build import cast, scalar_of, wide
from tilewright.ir.walk import expressions_of, map_bodies, substitute_in
from tilewright.transforms.loops.fission import per_item_names
from tilewright.transforms.simplify.propagation import folded
from tilewright.transforms.undo.threads import Threads

_NEAR = 4  # elements from one thread's to the next's, as with `float4`


def with_strides_undone(
    work: ir.Body, threads: Threads, facts: Facts, private: Set[str]
) -> ir.Body:
    """`private` are the arrays of which each thread has its own."""
    return _Strides(work, threads, facts, private).block(work, is_common=True)


class _Strides:
    def __init__(self, work: ir.Body, threads: Threads, facts: Facts, private: Set[str]) -> None:
        self.work, self.threads, self.facts, self.private = work, threads, facts, private
        self.varying = per_item_names(work, threads.digits) | private
        self.number = facts.polynomial(threads.number)

    def block(self, body: ir.Body, is_common: bool) -> ir.Body:
        """All threads run a body that `is_common`."""
        done: list[ir.Stmt] = []
        for stmt in body:
            whole = self._as_one_loop(done, stmt) if is_common else None
            if whole:
                done.append(ir.Collective(whole))
            elif isinstance(stmt, ir.For):
                done.append(self._counted(stmt, is_common))
            elif isinstance(stmt, ir.Collective):
                done.append(stmt)
            else:
                is_alike = not any(varies(test, self.varying) for test in expressions_of(stmt))
                done.append(map_bodies(stmt, partial(self.block, is_common=is_common and is_alike)))
        return tuple(done)

    def _counted(self, loop: ir.For, is_common: bool) -> ir.For:
        is_even = not varies(loop.count, self.varying) and loop.proceed == ir.TRUE
        body = self.block(loop.body, is_common and is_even)
        if is_even and not synchronises(body) and self._runs_across_threads(loop):
            body = (ir.Barrier(), *body)
        return replace(loop, body=body)

    def _runs_across_threads(self, loop: ir.For) -> bool:
        """Whether neighbouring threads are nearer in some array than a thread's own trips are."""
        lane = self.threads.digits[-1].counter
        for access in accesses((loop,), self.facts):
            form = access.facts.congruent(access.index)
            across, along = form.stride(lane), form.stride(loop.counter)
            is_near = not across.terms and 0 < abs(across.constant) <= _NEAR
            if along != ZERO and (is_near or along == across * self.threads.count):
                return True
        return False

    def _as_one_loop(self, before: list[ir.Stmt], loop: ir.Stmt) -> ir.Body | None:
        """For a loop whose ends come from data, so that threads make different numbers of trips."""
        match loop:
            case ir.While(ir.Binary("<" | "<=", cursor, end), (*body, ir.Assign(index, step))):
                if cursor not in (index, cast(index, cursor.type)) or varies(end, self.varying):
                    return None
                growth = self.facts.congruent(step) - Polynomial.of(index)
                start = _value_before(before, index)
                if not start or growth != Polynomial.of(self.threads.count):
                    return None
                first = self.facts.congruent(start) - self.number
                if any(varies(atom, self.varying) for atom in first.atoms):
                    return None
                next_one = ir.Binary("+", index, ir.Const(1, scalar_of(index.type)))
                whole = replace(loop, body=(*body, ir.Assign(index, next_one)))
                is_private = index.name in local_variables(
                    (ir.Assign(index, start), loop), self.work
                )
                if is_private and self._is_alike(tuple(body), {index.name}):
                    return ir.Assign(index, cast(sum_of(first), index.type)), whole
            case ir.For(counter, count) if loop.proceed == ir.TRUE and varies(count, self.varying):
                if isinstance(count, ir.Var):
                    count = _value_before(before, count) or count
                return self._uneven(loop, counter, count)
        return None

    def _uneven(self, loop: ir.For, counter: ir.Var, count: ir.Expr) -> ir.Body | None:
        """`(length - t + 31) / 32` trips are those in which `32 * trip + t < length`."""
        width = self.threads.count
        while isinstance(count, ir.Cast) and count.type is ir.Scalar.I64:
            count = count.operand
        if (
            not isinstance(count, ir.Binary)
            or count.op != "/"
            or not scalar_of(count.type).is_signed
        ):
            return None
        length = self.facts.polynomial(count.left) + self.number - (width - 1)
        is_strided = isinstance(count.right, ir.Const) and count.right.value == width
        if not is_strided or any(varies(atom, self.varying) for atom in length.atoms):
            return None
        element = ir.Var(counter.name, self.facts.index_type(length))
        values = {counter.name: cast(wide("/", element, width), counter.type)}
        for digit in reversed(self.threads.digits):
            below = self.number.coefficient(digit.counter)
            place = wide("%", wide("/", wide("%", element, width), max(below, 1)), digit.count)
            values[digit.counter.name] = cast(place, digit.counter.type)
        whole = replace(loop, counter=element, count=cast(sum_of(length), element.type))
        body = folded(substitute_in(loop.body, values), self.facts.inside(whole))
        return (replace(whole, body=body),) if self._is_alike(body, set()) else None

    def _is_alike(self, body: ir.Body, moving: Set[str]) -> bool:
        """Whether a trip does the same in whichever thread, and leaves nothing behind in it."""
        changed = assigned(body).keys()
        is_closed = not changed & moving and changed <= local_variables(body, self.work)
        is_closed &= self.private.isdisjoint(touched_arrays(body))
        return is_closed and not synchronises(body) and (exposed(body) & self.varying) <= moving


def _value_before(before: list[ir.Stmt], variable: ir.Var) -> ir.Expr | None:
    """What the assignments just before gave it, if that value still stands."""
    changed: set[str] = set()
    for stmt in reversed(before):
        if not isinstance(stmt, ir.Assign):
            return None
        changed.add(stmt.target.name)
        if stmt.target == variable:
            return stmt.value if changed.isdisjoint(used((stmt,))) else None
    return None
