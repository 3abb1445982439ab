"""Refuses a kernel whose threads plainly race on shared memory, as when a barrier is left out.

    s[t] = v;  w = s[t + 1]

Such a kernel has no one meaning to recover. No proof rests on this: it looks at the first two trips
of each loop, and only at elements that follow from the threads' numbers.
"""

from typing import NamedTuple

from tilewright import ir
from tilewright.ir.build import conjuncts, negation
from tilewright.ir.walk import expressions_of, operands
from tilewright.transforms.errors import Illegal
from tilewright.transforms.undo.threads import Threads, parts_of


class _Touch(NamedTuple):
    array: str
    kind: type[ir.Load | ir.Store | ir.Atomic]
    threads: dict[int, set[int]]  # by element
    among: int = 1  # runs of so many threads have waited for each other since


def require_no_race(kernel: ir.Kernel) -> None:
    _, digits, work = parts_of(kernel)
    walk = _Walk(Threads(digits), kernel.buffers_in(ir.Space.SHARED))
    walk.block(work, list(range(walk.threads.count)))


class _Walk:
    def __init__(self, threads: Threads, shared: set[str]) -> None:
        self.threads, self.shared = threads, shared
        self.trips: dict[str, int] = {}
        self.since: tuple[_Touch, ...] = ()  # the last barrier

    def block(self, body: ir.Body, active: list[int]) -> None:
        for stmt in body if active else ():
            for expr in expressions_of(stmt):
                self._read(expr, active)
            match stmt:
                case ir.Barrier():
                    self.since = ()
                case ir.Warp():
                    self.since = tuple(each._replace(among=ir.WARP_SIZE) for each in self.since)
                case ir.Store(array, index) | ir.Atomic(array=array, index=index):
                    self._touch(array, type(stmt), index, active)
                case ir.If(test, then, otherwise):
                    self.block(then, self._passing(test, active))
                    self.block(otherwise, self._passing(negation(test), active))
                case ir.For(counter, count, inner):
                    for self.trips[counter.name] in range(2):
                        self.block(inner, self._passing(ir.Binary("<", counter, count), active))
                    del self.trips[counter.name]
                case ir.While(body=inner):
                    self.block(inner * 2, active)

    def _passing(self, test: ir.Expr, active: list[int]) -> list[int]:
        known = [*filter(None, (self.threads.each(part, self.trips) for part in conjuncts(test)))]
        return [thread for thread in active if all(passes[thread] for passes in known)]

    def _read(self, expr: ir.Expr, active: list[int]) -> None:
        match expr:
            case ir.Select(test, then, otherwise):
                self._read(test, active)
                self._read(then, self._passing(test, active))
                self._read(otherwise, self._passing(negation(test), active))
            case ir.Binary("&&" | "||" as op, test, rest):
                self._read(test, active)
                self._read(rest, self._passing(test if op == "&&" else negation(test), active))
            case ir.Load(array, index) if array in self.shared:
                self._touch(array, ir.Load, index, active)
            case _:
                for operand in operands(expr):
                    self._read(operand, active)

    def _touch(
        self, array: str, kind: type[ir.Load | ir.Store | ir.Atomic], index: ir.Expr, by: list[int]
    ) -> None:
        if array not in self.shared or not (places := self.threads.each(index, self.trips)):
            return
        new = _Touch(array, kind, {})
        for thread in by:
            new.threads.setdefault(places[thread], set()).add(thread)
        # Two stores may be of the same value, and two atomics commute.
        for old in (each for each in self.since if each.array == array and each.kind is not kind):
            for place in old.threads.keys() & new.threads.keys():
                if len({t // old.among for t in old.threads[place] | new.threads[place]}) > 1:
                    raise Illegal(f"its threads race on `{array}`")
        self.since += (new,)
