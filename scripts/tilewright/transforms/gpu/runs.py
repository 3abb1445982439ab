"""Reshapes a serial loop so that its neighbouring loads stand in one straight run of code.

    for k < 10 { f(k) }
becomes, in runs of 4,
    for k < 2 { f(4 * k); f(4 * k + 1); f(4 * k + 2); f(4 * k + 3) }  f(8); f(9)

These are hints, so a loop that an earlier step has folded away is no fault.
"""

from dataclasses import replace

from tilewright.analysis.indices.facts import Facts
from tilewright.ir import TRUE, Body, Call, Const, For, If, Kernel, Stmt
from tilewright.ir.build import integer, scaled, wide
from tilewright.ir.walk import rewrite_each
from tilewright.transforms.nests import rewrite_knowing, trips_at
from tilewright.transforms.simplify.fold import fold, fold_index


def write_out_runs(kernel: Kernel, loop: str, run: int) -> Kernel:
    def rule(old: For) -> Body:
        if not _is_plain(old, loop):
            return (old,)
        runs = wide("/", old.count, run)
        whole = trips_at(old, [scaled(old.counter, run, part) for part in range(run)])
        runs_loop = replace(old, count=runs, body=whole, unroll=-(-old.unroll // run))
        if not isinstance(old.count, Const):
            rest = trips_at(old, [scaled(runs, run, old.counter)])
            return runs_loop, replace(old, count=wide("%", old.count, run), body=rest, unroll=1)
        count = int(old.count.value)
        done = count // run * run if count >= 2 * run else 0
        rest = trips_at(old, [integer(trip) for trip in range(done, count)])
        return (runs_loop, *rest) if done else rest

    return replace(kernel, body=rewrite_each(For, kernel.body, rule))


def whole_trips(kernel: Kernel, loop: str) -> Kernel:
    """Gives a chunk's loop a fixed length, and the last, shorter chunk a copy of its own."""

    def rule(old: Stmt, facts: Facts) -> Body | None:
        if not isinstance(old, For) or not _is_plain(old, loop):
            return None
        match old.count:
            case Call("min", (Const(most), left)):
                is_whole = fold(wide(">=", left, int(most)), facts)
                last = fold_index(left, facts.assuming(wide("<", left, int(most))))
                whole = replace(old, count=integer(int(most)))
                return (If(is_whole, (whole,), (replace(old, count=last),)),)
        return (old,)

    return rewrite_knowing(kernel, rule)


def _is_plain(loop: For, name: str) -> bool:
    return loop.counter.name == name and loop.proceed == TRUE and not loop.binding.is_parallel
