"""What a GPU offers the planner of programs: each site alone, and groups on overlapped tiles.

A launch takes a little longer than the slowest of its memory, its second-level cache, its
arithmetic and its shared memory. A fused one moves each field once, and pays with the halos that
it computes again and with barriers. As in `roof`, no constant is calibrated on a GPU.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations, dropwhile, takewhile
from math import prod
from operator import not_

from tilewright.analysis.programs.pointers import launches_in
from tilewright.backends.cuda.occupancy import (
    MAX_REGISTERS_PER_THREAD,
    STATIC_SHARED_BYTES,
    resident_blocks,
)
from tilewright.backends.cuda.planning.roof import (
    BARRIER_LATENCY,
    L2_BYTES_PER_CYCLE,
    LAUNCH_MS,
    MEMORY_EFFICIENCY,
    MEMORY_LATENCY,
    SCHEDULERS,
    THREAD_START,
    overlapped,
)
from tilewright.backends.cuda.target import CudaTarget
from tilewright.ir import WARP_SIZE, Scalar
from tilewright.plan.programs.offers import Hold, Offer
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.schedule.plans import REGISTERS, SHARED
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.steps.overlap import OverlapTiles
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.overlap.effort import Effort, effort_of
from tilewright.transforms.programs.overlap.group import Group, Groups
from tilewright.transforms.programs.overlap.tiling import Fusion, Tiling, fusion_of

DEPTHS = (1, 2, 3, 4, 5, 6, 7, 8, 10)
# Each window with the cells of a thread, by rank. 256 threads can be launched with any registers.
WINDOWS = {
    1: (((2048,), 8), ((1024,), 4)),
    2: (((64, 64), 16), ((32, 64), 8), ((16, 64), 4), ((32, 32), 4), ((16, 32), 2)),
    3: (((32, 16, 16), 32), ((16, 16, 16), 16), ((16, 8, 32), 16), ((8, 8, 32), 8)),
}
LONGEST_PART = 8  # sites, unless the group is all that can be fused there
MOST_TURNS = 64  # which bounds the size of the code
_WORKING_REGISTERS, _FOR_EACH_HELD = 48, 1.25  # about what NVRTC takes
_BANK_BYTES = 4
_ALLOCATION_MS = 0.01


@dataclass(frozen=True)
class _Cost:
    ms: float
    moved_bytes: float


def group_offers(survey: ProgramSurvey, gpu: CudaTarget) -> Iterator[Offer]:
    model = _Model(survey, gpu)
    groups = Groups(survey.program, survey.problem, survey.sites)
    obstacles: dict[str, str] = {}
    for sites in sorted(_candidates(survey, groups), key=len):
        try:
            yield from model.fused(groups.group(sites))
        except Illegal as refusal:
            obstacles = dict.fromkeys(sites, str(refusal)) | obstacles
    for name in survey.sites:
        alone, runs = model.alone(name), survey.runs[name]
        moved = round(alone.moved_bytes * runs)
        yield Offer((name,), alone.ms * runs, moved, obstacle=obstacles.get(name, ""))


def _candidates(survey: ProgramSurvey, groups: Groups) -> Iterable[tuple[str, ...]]:
    """Whole loops, and sites in a row that all have loop nests and stand in one block."""
    rows: list[list[str]] = [[]]
    for name, site in survey.sites.items():
        if rows[-1] and [*map(id, survey.sites[rows[-1][-1]].around)] != [*map(id, site.around)]:
            rows.append([])
        try:
            rows[-1] += [name] * bool(site.runs and groups.nest(name))
        except Illegal:
            rows.append([])
    pairs = ((row, *ends) for row in rows for ends in combinations(range(len(row) + 1), 2))
    parts = (row[a:b] for row, a, b in pairs if 1 < b - a <= LONGEST_PART or 1 < b - a == len(row))
    return dict.fromkeys((*survey.loops, *map(tuple, parts)))


class _Model:
    def __init__(self, survey: ProgramSurvey, gpu: CudaTarget) -> None:
        self.survey, self.gpu = survey, gpu
        self.cycles_per_ms = gpu.clock_ghz * 1e6 * gpu.multiprocessors
        self.cache_rate = L2_BYTES_PER_CYCLE * self.cycles_per_ms
        self.memory_rate = gpu.memory_gb_per_s * 1e6 * MEMORY_EFFICIENCY
        if 2 * sum(survey.array_bytes.values()) <= gpu.l2_bytes:
            self.memory_rate = max(self.memory_rate, self.cache_rate)

    def issue_cycles(self, operations: float, others: float, is_double: bool) -> float:
        """Of a multiprocessor. Both count a thread's instructions."""
        lanes = self.gpu.float64_lanes if is_double else self.gpu.float32_lanes
        return max(operations / lanes, (operations + others) / (WARP_SIZE * SCHEDULERS))

    def alone(self, site: str) -> _Cost:
        work = self.survey.work[site]
        moved = sum(use.bytes for use in work.uses)
        accesses = work.accesses + work.scattered
        issue = self.issue_cycles(work.operations, 2 * accesses, work.element_bytes == 8)
        turns = work.accesses * work.element_bytes / _BANK_BYTES / WARP_SIZE + work.scattered / 4
        cycles = overlapped(issue, turns)
        return _Cost(
            LAUNCH_MS + overlapped(moved / self.memory_rate, cycles / self.cycles_per_ms), moved
        )

    def fused(self, group: Group) -> Iterator[Offer]:
        run, runs = group.run, sum(self.survey.sites[site].runs for site in group.nests)
        events = (event.site in group.nests for event in self.survey.trace.events)
        stretch = sum(takewhile(bool, dropwhile(not_, events))) if run.loop else len(group.nests)

        def launched(trips: range) -> list[str]:
            return [it.kernel.name for trip in trips for it in launches_in(run.trip(trip))]

        for depth in DEPTHS if run.loop else (1,):
            own = launched(range(depth))
            turns = sum(len(group.anywhere.stages[site]) for site in own)
            if len(own) > stretch or (depth > 1 and turns > MOST_TURNS):
                break
            if len(own) < 2 or any(run.trip(n) != run.trip(n + depth) for n in range(depth)):
                continue
            with suppress(Illegal):
                fusion = fusion_of(group, depth)
                spare = len(launched(range(fusion.flow.spare_trips)))
                if launches := (stretch - spare) // len(own):
                    left = (stretch - launches * len(own)) / runs
                    yield from self.offers(fusion, launches, left, runs / stretch)

    def offers(self, fusion: Fusion, launches: int, left: float, times: float) -> Iterable[Offer]:
        """The fastest tiling that fits. The host comes to the group so many `times`.

        Each time it makes these fused `launches`, and the share `left` of all the original ones.
        """
        priced = []
        for window, points in WINDOWS[len(fusion.halo)]:
            with suppress(Illegal):
                tiling = Tiling(fusion, window, points)
                if tiling.shared_bytes > STATIC_SHARED_BYTES:
                    tiling = Tiling(fusion, window, points, reuses=True)
                if cost := self.launch(tiling, effort_of(tiling)):
                    priced.append((cost, tiling))
        if not priced:
            return ()
        one, tiling = min(priced, key=lambda it: it[0].ms)
        group = fusion.group
        rest = [(self.alone(site), left * self.survey.runs[site]) for site in group.nests]
        copied = 2 * sum(map(partial(_array_bytes, group), fusion.twinned)) * (launches % 2)
        ms = launches * one.ms + sum(it.ms * runs for it, runs in rest) + copied / self.memory_rate
        ms += len(fusion.twinned) * (_ALLOCATION_MS + LAUNCH_MS * (launches % 2))
        moved = launches * one.moved_bytes + sum(it.moved_bytes * n for it, n in rest) + copied
        step = OverlapTiles(
            tuple(group.nests), fusion.flow.depth, tiling.window, tiling.points, tiling.reuses
        )
        offer = Offer(
            step.sites,
            ms * times,
            round(moved * times),
            kind="overlapped tiles",
            depth=step.depth,
            level=SHARED,
            bytes=tiling.shared_bytes,
            capacity=STATIC_SHARED_BYTES,
            holds=tuple(self.holds(tiling)),
            choices={"tile": _text(tiling.tile), "window": _text(tiling.window)},
            rewrites=partial(_steps, step),
        )
        return (offer,)

    def launch(self, tiling: Tiling, effort: Effort) -> _Cost | None:
        group, gpu, threads = tiling.fusion.group, self.gpu, prod(tiling.threads)
        registers = _WORKING_REGISTERS + round(_FOR_EACH_HELD * effort.held_bytes / 4)
        if tiling.shared_bytes > STATIC_SHARED_BYTES or registers > MAX_REGISTERS_PER_THREAD:
            return None
        if not (resident := resident_blocks(gpu, threads, registers, tiling.shared_bytes)):
            return None
        moved = effort.moved_bytes + self.other_bytes(group)
        is_double = any(group.types[array] is Scalar.F64 for array in group.layouts)
        others = effort.other_instructions + THREAD_START * threads
        issue = self.issue_cycles(effort.operations, others, is_double)
        busy = overlapped(issue, effort.near_bytes / _BANK_BYTES / WARP_SIZE)
        # A block waits for its loads and at its barriers, and only other blocks can fill in.
        turns = -(-effort.blocks // gpu.multiprocessors)
        waiting = 2 * MEMORY_LATENCY + effort.barriers * BARRIER_LATENCY
        cycles = overlapped(busy, (busy + waiting) / min(resident, turns))
        ms = overlapped(
            moved / self.memory_rate,
            effort.blocks * effort.cache_bytes / self.cache_rate,
            cycles * turns * gpu.multiprocessors / self.cycles_per_ms,
        )
        return _Cost(LAUNCH_MS + ms, moved)

    def other_bytes(self, group: Group) -> int:
        """Of the arrays that tiles don't hold."""
        uses = (use for site in group.nests for use in self.survey.work[site].uses)
        most: dict[tuple[str, bool], int] = {}
        for use in (use for use in uses if use.array not in group.layouts):
            most[use.array, use.writes] = max(most.get((use.array, use.writes), 0), use.bytes)
        return sum(most.values())

    def holds(self, tiling: Tiling) -> Iterator[Hold]:
        """The temporaries that the fused launches never store."""
        fusion = tiling.fusion
        shared = {it.array for phase in fusion.edge.phases for it in phase.shared}
        unstored = {it.array for it in fusion.flow.written} - {it.array for it in fusion.stored}
        for array in sorted(unstored.intersection(self.survey.temporaries)):
            if set(self.survey.users[array]) <= fusion.group.nests.keys():
                size = prod(tiling.window) * fusion.group.types[array].size
                level, size = (SHARED, size) if array in shared else (REGISTERS, 0)
                yield Hold(array, level, size, is_required=True)


def _array_bytes(group: Group, array: str) -> int:
    return group.layouts[array].length.example * group.types[array].size


def _steps(step: OverlapTiles, _held: Sequence[str]) -> Recipe:
    return (step,)


def _text(lengths: Sequence[int]) -> str:
    return " x ".join(map(str, lengths))
