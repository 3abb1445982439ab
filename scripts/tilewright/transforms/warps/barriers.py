"""Derives producer-consumer barriers from the cells that warps touch, and gives them ids.

There is at most one barrier before each step, and every warp passes the steps in order. So the
earliest barrier that is not complete can always complete, which rules out deadlock.
"""

from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass, field

from tilewright.ir import NAMED_BARRIERS

WHOLE_BLOCK = 0  # the id of `__syncthreads`


@dataclass(frozen=True)
class WarpBarrier:
    """Warps that wait have arrived too. Those that only arrive go straight on."""

    id: int
    waiting: frozenset[int]
    arriving: frozenset[int] = frozenset()

    @property
    def warps(self) -> frozenset[int]:
        return self.waiting | self.arriving


@dataclass
class Touches:
    """What one warp does in one step."""

    reads: set[Hashable] = field(default_factory=set)
    writes: set[Hashable] = field(default_factory=set)


def barriers_for(steps: Sequence[Sequence[Touches]]) -> list[WarpBarrier | None]:
    """The barrier before each step, where earlier ones don't order its accesses already."""
    clocks, history = _Clocks(len(steps[0])), _History()
    found: list[WarpBarrier | None] = []
    for number, step in enumerate(steps):
        pairs = {
            (warp, other)
            for warp, touches in enumerate(step)
            for other, when in history.conflicts(touches)
            if other != warp and clocks.passed[warp][other] <= when
        }
        waiting, awaited = (frozenset(pair[side] for pair in pairs) for side in (0, 1))
        found.append(clocks.synchronise(number, waiting, awaited - waiting) if pairs else None)
        history.record(number, step)
    return found


class _History:
    def __init__(self) -> None:
        self.writer: dict[Hashable, tuple[int, int]] = {}
        self.readers: dict[Hashable, dict[int, int]] = {}  # since the last write

    def conflicts(self, touches: Touches) -> set[tuple[int, int]]:
        """The warps and steps that must come first."""
        found = {
            self.writer[cell] for cell in touches.reads | touches.writes if cell in self.writer
        }
        return found.union(*(self.readers.get(cell, {}).items() for cell in touches.writes))

    def record(self, number: int, step: Sequence[Touches]) -> None:
        written = {cell: warp for warp, touches in enumerate(step) for cell in touches.writes}
        for cell, warp in written.items():
            self.writer[cell], self.readers[cell] = (warp, number), {}
        for warp, touches in enumerate(step):
            others = (written.get(cell, warp) != warp for cell in touches.reads | touches.writes)
            assert not any(others), "operations of one step depend on each other"
            for cell in touches.reads:
                self.readers.setdefault(cell, {})[warp] = number


class _Clocks:
    """What each warp knows about the others, from the barriers that it has waited at."""

    def __init__(self, warps: int) -> None:
        self.everyone = frozenset(range(warps))
        self.passed = [[0] * warps for _ in range(warps)]  # how many steps the other has done
        self.complete: list[Set[int]] = [set() for _ in range(warps)]  # barriers, by their step
        self.last_use: dict[int, int] = {}

    def synchronise(
        self, number: int, waiting: frozenset[int], arriving: frozenset[int]
    ) -> WarpBarrier:
        barrier = self.allocated(waiting, arriving)
        self.last_use[barrier.id] = number
        passed = [
            number if other in barrier.warps else max(self.passed[w][other] for w in barrier.warps)
            for other in sorted(self.everyone)
        ]
        complete = {number}.union(*(self.complete[warp] for warp in barrier.warps))
        for warp in barrier.waiting:
            self.passed[warp], self.complete[warp] = passed, complete
        return barrier

    def allocated(self, waiting: frozenset[int], arriving: frozenset[int]) -> WarpBarrier:
        """An id is free once all who will use it know that its last use is over."""
        if waiting != self.everyone:
            for id in range(WHOLE_BLOCK + 1, NAMED_BARRIERS):
                last = self.last_use.get(id)
                if last is None or all(last in self.complete[w] for w in waiting | arriving):
                    return WarpBarrier(id, waiting, arriving)
        return WarpBarrier(WHOLE_BLOCK, self.everyone)
