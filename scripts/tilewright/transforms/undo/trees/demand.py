"""Lets only those threads work out a value in which somebody looks at it.

    mean = sum / n;  if (t == 0) out[b] = mean
becomes
    if (t == 0) mean = sum / n;  if (t == 0) out[b] = mean

Most trees leave their total in one thread, and in the others a leftover that has no plain form.
"""

from collections import defaultdict
from functools import reduce
from operator import or_

from tilewright import ir
from tilewright.analysis.effects import assigned, synchronises, used_by, written_arrays
from tilewright.ir.build import conjuncts, guarded
from tilewright.ir.walk import contains, map_bodies
from tilewright.transforms.undo.threads import Threads, as_set


def on_demand(work: ir.Body, threads: Threads) -> ir.Body:
    """Each variable of `work` is one live range."""
    demand, before = _Demand(threads), None
    while before != demand.readers:
        before = dict(demand.readers)
        done = demand.block(work, threads.everyone)
    return done


class _Demand:
    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self.readers: dict[str, int] = defaultdict(int)
        self._passing: dict[ir.Expr, int] = {}

    def block(self, body: ir.Body, active: int) -> ir.Body:
        done = [self._statement(stmt, active) for stmt in reversed(body)]
        return sum(reversed(done), ())

    def _statement(self, stmt: ir.Stmt, active: int) -> ir.Body:
        one = (stmt,)
        test: ir.Expr = ir.TRUE
        if not (written_arrays(one) or synchronises(one) or contains(one, ir.Report)):
            wanted = active & reduce(or_, (self.readers[name] for name in assigned(one)), 0)
            if wanted != active:
                test = self.threads.test_around(wanted) if wanted else ir.FALSE
                active &= self._passes(test)
        for name in used_by(stmt):
            self.readers[name] |= active
        if isinstance(stmt, ir.If) and not stmt.otherwise:
            active &= self._passes(stmt.condition)
        return guarded(test, (map_bodies(stmt, lambda body: self.block(body, active)),))

    def _passes(self, condition: ir.Expr) -> int:
        """The threads that may."""
        if condition not in self._passing:
            known = [*filter(None, map(self.threads.each, conjuncts(condition)))]
            everyone = range(self.threads.count)
            self._passing[condition] = as_set(t for t in everyone if all(k[t] for k in known))
        return self._passing[condition]
