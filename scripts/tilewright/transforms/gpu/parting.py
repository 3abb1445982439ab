"""Whether work-items that part ways before a barrier can still run as one thread.

    if (row < M) { fill; barrier; use }
may become, for two of them,
    if (in_0 || in_1) { if (in_0) fill_0; if (in_1) fill_1; barrier; if (in_0) use_0; ... }

The jammed thread waits wherever one of its work-items would, so all threads that are still running
must wait at the same barriers. That holds where only whole blocks part. It also holds where
those that stay away from a barrier never come to another, so that each work-item passes the first
few of one sequence of barriers.
"""

from collections.abc import Set

from tilewright import ir
from tilewright.analysis.accesses import statements_in_context
from tilewright.analysis.effects import (
    depends_only_on,
    is_ordered,
    synchronises,
    touched_arrays,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir.build import sides_of
from tilewright.ir.walk import bodies_of, contains, expressions_of, loops_in, statements


def may_part(kernel: ir.Kernel, copy: str, threads: Set[str]) -> bool:
    """The trips of the loop `copy` are to run as one. `threads` are the loops over a block."""
    if not threads_part(kernel, threads):
        return True
    forks = _forks(kernel.body, {copy, *threads, *written_arrays(kernel.body)})
    return all(_is_left_for_good(kernel.body, fork) for fork in forks)


def threads_part(kernel: ir.Kernel, threads: Set[str]) -> bool:
    """Whether some threads of a block may end while others go on to a barrier."""
    return bool(_forks(kernel.body, {*threads, *written_arrays(kernel.body)}))


def _forks(body: ir.Body, seeds: Set[str]) -> list[ir.Stmt]:
    """The branches and loops around barriers that work-items may take differently."""
    varying = varying_names(body, seeds, masked=True)
    return [
        stmt
        for stmt in statements(body)
        if bodies_of(stmt)
        and any(varies(expr, varying) for expr in expressions_of(stmt))
        and synchronises((stmt,))
    ]


def _is_left_for_good(body: ir.Body, fork: ir.Stmt) -> bool:
    """A thread that skips a barrier ends before the others go on, and jamming delays its end."""
    if contains((fork,), ir.Warp | ir.BlockVote | ir.NamedBarrier):
        return False
    _, around, facts = next(it for it in statements_in_context(body, Facts()) if it[0] is fork)
    loops = [stmt for stmt in around if _is_serial(stmt)]
    inside: ir.Body = (fork,)
    later = _after(body, fork)
    if isinstance(fork, ir.If):
        sides = sorted(sides_of(fork), key=lambda side: synchronises(side[0]))
        (other, _), (inside, test) = sides
        later += other
        counters = {loop.counter.name for loop in loops_in(body)}
        if loops and not (depends_only_on(test, counters) and _stays_false(test, loops, facts)):
            return False
    elif loops:
        return False
    conflicts = written_arrays(later) & touched_arrays(inside)
    conflicts |= touched_arrays(later) & written_arrays(inside)
    return not conflicts and not is_ordered(later)


def _is_serial(stmt: ir.Stmt) -> bool:
    return isinstance(stmt, ir.While) or (isinstance(stmt, ir.For) and not stmt.binding.is_parallel)


def _stays_false(test: ir.Expr, loops: list[ir.Stmt], facts: Facts) -> bool:
    """Whether it fails in every trip of the one loop around it, after a trip in which it failed."""
    if len(loops) > 1 or not isinstance(loop := loops[0], ir.For):
        return False
    if isinstance(test, ir.Binary) and test.op in ("&&", "||"):
        return all(_stays_false(side, loops, facts) for side in (test.left, test.right))
    match facts.inequalities(test):
        case [form] if all(isinstance(atom, ir.Var) for atom in form.moving):
            return facts.holds(-form.stride(loop.counter))
    return not varies(test, {loop.counter.name})


def _after(body: ir.Body, fork: ir.Stmt) -> ir.Body:
    """What else a work-item may run once it has come to `fork`."""
    for place, stmt in enumerate(body):
        if stmt is fork:
            return body[place + 1 :]
        for inner in bodies_of(stmt):
            if any(each is fork for each in statements(inner)):
                again = _before(inner, fork) if _is_serial(stmt) else ()
                return *_after(inner, fork), *again, *body[place + 1 :]
    return ()


def _before(body: ir.Body, fork: ir.Stmt) -> ir.Body:
    """The statements ahead of the one that is or holds `fork`."""
    place = next(n for n, s in enumerate(body) if any(each is fork for each in statements((s,))))
    return body[:place] if body[place] is fork else body[: place + 1]
