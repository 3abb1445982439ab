"""The integer program's answers, the best first.

Each answer adds cuts, so that the next gives another plan. Shapes are taken in the order of their
lower bounds. Where the placement behind the lowest bound fits, it is the optimum. Otherwise a batch
of shapes goes to the solver, until none that is left could beat its answer.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import heapify, heappop, heappush
from math import inf

from tilewright.plan.cuts import Cuts
from tilewright.plan.greedy import fill, varied
from tilewright.plan.options import FEW_SECTIONS, Option, Solution

SECONDS = 15.0  # of processor time, for all plans together
SHAPES_PER_SOLVE = 16
TIE = 1e-9


class OutOfTime(Exception):
    """The solver stopped before it had any answer."""


def solutions(options: Sequence[Option], seconds: float = SECONDS) -> Iterator[Solution]:
    """The best plan, then the best that the cuts leave, and so on."""
    deadline, shapes = time.process_time() + seconds, _Shapes(options)
    # Many sections make a hard knapsack of each shape, and several of those at once a harder one.
    size = SHAPES_PER_SOLVE if all(len(o.allocations) <= FEW_SECTIONS for o in options) else 1
    known: dict[tuple[int, ...], Solution | None] = {}
    while batch := shapes.take(1):
        if not (found := _evident(shapes.option(*batch), shapes.cuts)):
            batch |= shapes.take(size - 1)
            found = known.get(places := tuple(sorted(batch)))
            if not found or not shapes.cuts.allows(found):
                try:
                    found = known[places] = shapes.solve(places, deadline - time.process_time())
                except OutOfTime:
                    break
                if found and found.status != "optimal":
                    break
        is_best = found and found.ms <= shapes.floor() * (1 + TIE)
        # Cuts only ever raise costs, so the answer bounds this batch from now on.
        shapes.put_back({n: max(floor, found.ms if found else inf) for n, floor in batch.items()})
        if found and is_best:
            yield found
            shapes.cut(found)
    # Time has run out, if any shape is left. Greedy placements stand in where the solver has none.
    if floors := batch | shapes.take(len(options)):
        feasible = filter(None, [*known.values(), *(fill(shapes.option(n)) for n in floors)])
        for found in varied(feasible, shapes.cuts):
            gap = max(1 - min(floors.values()) / found.ms, 0.0)
            yield replace(found, status="feasible", gap=gap)


def _evident(option: Option, cuts: Cuts) -> Solution | None:
    """The placement that attains the shape's bound, if it is allowed."""
    bound, placed = option.relaxed(cuts.excluded(option.shape))
    found = Solution(option, placed, "optimal", 0.0)
    is_cut_in_vain = option.needs_chunked_allocation and not any(
        alloc.per_chunk for alloc in found.allocations
    )
    is_allowed = not is_cut_in_vain and option.has_room(found.allocations) and cuts.allows(found)
    return found if is_allowed and found.ms <= bound * (1 + TIE) else None


class _Shapes:
    """A heap by lower bound. A bound is only brought up to date with the cuts at the top."""

    def __init__(self, options: Sequence[Option]) -> None:
        self._options, self.cuts, self._worn = options, Cuts(), set[str]()
        self._heap = [(it.bound, place) for place, it in enumerate(options) if it.bound < inf]
        heapify(self._heap)

    def option(self, place: int) -> Option:
        return self._options[place].leaving(self._worn)

    def floor(self) -> float:
        self.put_back(lowest := self.take(1))
        return min(lowest.values(), default=inf)

    def take(self, count: int) -> dict[int, float]:
        """The places of the lowest, with their bounds."""
        found: dict[int, float] = {}
        while self._heap and len(found) < count:
            floor, place = heappop(self._heap)
            if (bound := self.cuts.bound(self.option(place))) <= floor:
                found[place] = floor
            else:
                self.put_back({place: bound})
        return found

    def put_back(self, floors: dict[int, float]) -> None:
        for place, floor in floors.items():
            if floor < inf:
                heappush(self._heap, (floor, place))

    def cut(self, solution: Solution) -> None:
        self._worn |= self.cuts.add(solution)

    def solve(self, places: Sequence[int], seconds: float) -> Solution | None:
        from tilewright.plan.ilp import solve  # Loading the solver takes longer than most plans.

        return solve([self.option(place) for place in places], self.cuts, seconds)
