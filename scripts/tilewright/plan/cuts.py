"""Keeps later plans from repeating earlier ones.

Costs are rough, so plans should differ where that matters. The caps say how many may be alike.
A placement is here the set of sections that leave the cache.
"""

from collections import Counter
from collections.abc import Hashable
from functools import lru_cache
from math import inf

from tilewright.plan.options import Option, Solution
from tilewright.schedule.shapes import LoopSchedule, Shape

PLANS_PER_REGISTER_TILE = 4
PLANS_PER_PLACEMENT = 7
PLANS_PER_SECTION = 24


class Cuts:
    def __init__(self) -> None:
        self.by_family: dict[Hashable, list[frozenset[str]]] = {}
        self.placements: Counter[tuple[frozenset[str], Hashable]] = Counter()
        self.tiles: Counter[Hashable] = Counter()
        self.sections: Counter[str] = Counter()

    def add(self, solution: Solution) -> set[str]:
        """Returns the sections that have now been staged often enough."""
        shape, staged = solution.option.shape, solution.staged
        self.by_family.setdefault(_family(shape), []).append(staged)
        has_choice = any(
            len(allocations) > 1 for allocations in solution.option.allocations.values()
        )
        if has_choice or not _is_for_gpu(shape):
            self.placements[staged, _manner(shape)] += 1
        self.tiles[_register_tile(shape)] += 1
        self.sections.update(staged)
        return {section for section in staged if self.sections[section] == PLANS_PER_SECTION}

    def excluded(self, shape: Shape) -> list[frozenset[str]]:
        own = _manner(shape)
        common = [
            staged
            for (staged, manner), count in self.placements.items()
            if count >= PLANS_PER_PLACEMENT and manner == own
        ]
        return common + self.by_family.get(_family(shape), [])

    def bound(self, option: Option) -> float:
        """A lower bound on the option's plans that are still allowed."""
        if self.is_used_up(option.shape):
            return inf
        return option.bound_without(self.excluded(option.shape))

    def is_used_up(self, shape: Shape) -> bool:
        return self.tiles[_register_tile(shape)] >= PLANS_PER_REGISTER_TILE

    def repeats(self, solution: Solution) -> bool:
        shape = solution.option.shape
        return self.is_used_up(shape) or solution.staged in self.by_family.get(_family(shape), [])

    def allows(self, solution: Solution) -> bool:
        return not (
            self.is_used_up(solution.option.shape)
            or solution.staged in self.excluded(solution.option.shape)
            or any(self.sections[section] >= PLANS_PER_SECTION for section in solution.staged)
        )


def _is_for_gpu(shape: Shape) -> bool:
    return shape.resident > 0


@lru_cache(maxsize=1 << 14)
def _register_tile(shape: Shape) -> Hashable:
    """All that decides the instructions of the innermost loops."""
    first, uncut = shape.first, (it._replace(chunk=0) for it in shape.loops)
    loops = tuple(it for it in uncut if it != LoopSchedule(it.loop))
    copies = tuple(tiling.copies for tiling in shape.axes)
    return first.axis, shape.lanes, first.run, first.aligned, copies, loops


def _family(shape: Shape) -> Hashable:
    """Shapes that differ too little to be worth a plan each."""
    return shape.axes, shape.loops, shape.rotating * _is_for_gpu(shape), shape.asynchronous


def _manner(shape: Shape) -> Hashable:
    """Shapes under which one placement counts as the same. A GPU has few good ones."""
    on_gpu = (shape.rotating, shape.run > 1) if _is_for_gpu(shape) else ()
    return bool(shape.chunk), bool(shape.spread), shape.lanes > 1, on_gpu
