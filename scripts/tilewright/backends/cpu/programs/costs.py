"""What a program's launches cost on a processor, each on its own and together as wavefronts.

A wavefront fetches each array once for a whole batch of launches. Within a band, its launches find
their data in the cache that holds the band. The rows by which they lag wait for the next band, in
the cache that holds all live rows.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from math import hypot

from tilewright.analysis.effects import is_free
from tilewright.analysis.programs.pointers import allocations_in
from tilewright.backends.cpu.costs.tiles import CYCLES_PER_MS
from tilewright.backends.cpu.target import CpuTarget
from tilewright.ir import While
from tilewright.ir.walk import statements
from tilewright.plan.programs.batches import SWEEPING, Batch
from tilewright.plan.programs.offers import BANDED, MEMORY, ROLLING, Hold, Offer
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.schedule.plans import L1, L2
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.steps.programs import Wavefront

L3 = "L3"
# The rates and delays of one core of a Zen 5. Only their ratios matter to a plan.
GB_PER_S = {L1: 400.0, L2: 250.0, L3: 75.0, MEMORY: 32.0}
MOST_MEMORY_GB_PER_S = 200.0  # for all cores
OPERATION_CYCLES, ACCESS_CYCLES = 0.5, 0.85  # for a vector
SCATTERED_CYCLES = 0.7  # for an element
ATOMIC_CYCLES = 1.0  # most become sums in registers
THREAD_CYCLES = 3.0  # for each thread of a kernel whose threads cooperate
REUSE, CRAMPED = 16, 1.25  # A kernel that uses an element so often is slower in a band's few rows.
BARRIER_MS = 1.0e-3
QUEUE_MS = 4.0e-3  # to queue one launch and to share out its rows
BAND_MS = 4.0e-5  # to find and start one launch's rows in one band
USABLE = {L1: 0.75, L2: 0.75, L3: 0.5}  # of a cache, before its sets overflow

DEPTHS = (1, 2, 4, 8, 16, 32, 64)
TRIED_DEPTH = 8
BANDS = (1 / 32, 1 / 8, 1 / 4, 1 / 2, 2)  # as shares of a core's second cache


@dataclass(frozen=True)
class _Cost:
    ms: float
    moved_bytes: float
    live_bytes: float  # for each core
    folded: dict[str, Hold]  # by array, if it were folded


class ProgramCosts:
    def __init__(self, survey: ProgramSurvey, target: CpuTarget) -> None:
        self.survey, self.target, self.batches = survey, target, survey.batches
        sizes = {L1: target.l1_bytes, L2: target.l2_bytes, L3: target.l3_bytes / target.cores}
        self.capacities = {level: int(size * USABLE[level]) for level, size in sizes.items()}
        self.capacities[L3] = max(self.capacities[L3], self.capacities[L2])
        touched = (size for name, size in survey.array_bytes.items() if survey.users[name])
        self.home = self.level_of(sum(touched) / target.cores)  # of data between launches
        self.launch_ms, self.batch_cost = cache(self._launch_ms), cache(self._batch_cost)
        loops = (it for it in statements(survey.program.body) if isinstance(it, While))
        self.free = {name for name, it in survey.sites.items() if is_free(it.problem.kernel)}
        self.allocated = allocations_in(survey.program.body).keys()
        self.renewed = {name for loop in loops for name in allocations_in(loop.body)}

    def offers(self) -> Iterator[Offer]:
        survey = self.survey
        for name, runs in survey.runs.items():
            ms = runs * self.launch_ms(name, self.home) + survey.sites[name].runs * BARRIER_MS
            yield Offer((name,), ms, round(runs * sum(u.bytes for u in survey.work[name].uses)))
        for sites in survey.stretches():
            step, trips = survey.step_of(sites)
            whole = sum(survey.sites[name].runs for name in sites)
            count = sum(self.batches.followed[name] for name in sites)
            for depth in sorted({min(depth, trips) for depth in DEPTHS}):
                launches = min(whole, step * depth + len(sites)) if depth == trips else step * depth
                batches = self.batches.of(sites, max(launches, 1))
                # A whole loop is offered even where it seems not to gain, as that is an estimate.
                is_worth_a_try = depth == TRIED_DEPTH and sites in survey.loops
                if batches.total() < count or is_worth_a_try:
                    count = batches.total()
                    yield from self.waves(sites, depth, launches, batches)

    def waves(
        self, sites: tuple[str, ...], depth: int, launches: int, batches: Counter[Batch]
    ) -> Iterator[Offer]:
        each = {name: self.launch_ms(name, self.home) for name in sites}
        followed = sum(self.batches.followed[name] * ms for name, ms in each.items())
        scale = sum(self.survey.runs[name] * ms for name, ms in each.items()) / (followed or 1)
        queueing = QUEUE_MS * sum(self.survey.sites[name].runs for name in sites)
        foldable = [it for it in self.allocated if self.can_fold(it, sites, batches)]
        for band in (int(share * self.target.l2_bytes) for share in BANDS):
            costs = [(self.batch_cost(it, band), scale * count) for it, count in batches.items()]
            live = round(max(cost.live_bytes for cost, _ in costs))
            level = L2 if live <= self.capacities[L2] else L3
            yield Offer(
                sites,
                sum(cost.ms * count for cost, count in costs) + queueing,
                round(sum(cost.moved_bytes * count for cost, count in costs)),
                "wavefront",
                depth,
                level,
                live,
                self.capacities[level],
                tuple(_hold(array, costs) for array in foldable),
                {"band KiB": band // 1024},
                last_steps=partial(_steps, sites, launches, band),
                tuning=BANDED,
            )

    def can_fold(self, array: str, sites: tuple[str, ...], batches: Counter[Batch]) -> bool:
        """Whether its whole life lies in one batch."""
        if array in self.survey.host_arrays or not set(self.survey.users[array]) <= set(sites):
            return False
        stays = [batch.stays[array] for batch in batches.elements() if array in batch.stays]
        lives_once = len(stays) == 1 or (bool(stays) and array in self.renewed)
        return lives_once and all(stay.swept_bytes and not stay.is_fetched for stay in stays)

    def level_of(self, size: float) -> str:
        return next((level for level, room in self.capacities.items() if size <= room), MEMORY)

    def transfer_ms(self, size: float, level: str) -> float:
        rate = GB_PER_S[level] * self.target.cores
        return size / (1e6 * (min(rate, MOST_MEMORY_GB_PER_S) if level == MEMORY else rate))

    def _launch_ms(self, site: str, level: str) -> float:
        """With its data in that level."""
        work, cpu = self.survey.work[site], self.target
        lanes = cpu.vector_bytes // max(work.element_bytes, 4)
        cycles = max(work.operations * OPERATION_CYCLES, work.accesses * ACCESS_CYCLES) / lanes
        cycles += work.scattered * SCATTERED_CYCLES + work.atomics * ATOMIC_CYCLES
        moving = self.transfer_ms(sum(use.bytes for use in work.uses), level)
        problem, rate = self.survey.sites[site].problem, cpu.cores * CYCLES_PER_MS
        threads = problem.launch.blocks * problem.launch.threads_per_block
        cooperating = 0 if site in self.free else threads * THREAD_CYCLES
        return hypot(cycles / rate, moving) + cooperating / rate

    def banded_ms(self, site: str, level: str) -> float:
        work = self.survey.work[site]
        elements = sum(use.bytes for use in work.uses) / work.element_bytes
        return self.launch_ms(site, level) * (CRAMPED if work.accesses > REUSE * elements else 1)

    def _batch_cost(self, batch: Batch, band_bytes: int) -> _Cost:
        cores, stays = self.target.cores, batch.stays
        sweeping = [name for name in batch.launches if self.batches.paces[name] >= SWEEPING]
        swept = sum(stay.swept_bytes for stay in stays.values())
        rows = min((self.survey.work[name].rows for name in sweeping), default=1)
        written = sum(stay.swept_bytes for stay in stays.values() if stay.written_bytes)
        band = min(max(band_bytes / (written or 1), 1 / rows), 1 / cores)
        waiting = sum(stay.swept_bytes * stay.skew + stay.window_bytes for stay in stays.values())
        live = min(band * swept + waiting, sum(stay.bytes for stay in stays.values()))
        widest = max(
            sum(u.window_bytes for u in self.survey.work[it].uses) for it in batch.launches
        )
        near, far = self.level_of(min(band * swept + widest / 2, live)), self.level_of(live)

        work = sum(count * self.banded_ms(name, near) for name, count in batch.launches.items())
        overlapped = sum(self.banded_ms(name, near) for name in batch.opening)
        # A line is fetched before it is written, and the rows at each seam are fetched twice.
        seams = 1 + batch.skew * (cores - 1)
        fetching = {
            n: self.transfer_ms(it.bytes + it.written_bytes, self.home) * seams
            for n, it in stays.items()
        }
        ms = work - overlapped + (bound := hypot(overlapped, total := sum(fetching.values())))
        ms += work * batch.skew + 2 * BARRIER_MS + BAND_MS * batch.launches.total() / (band * cores)
        ms += self.transfer_ms(waiting / band, far) if far != near else 0
        moved = {n: it.bytes * it.is_fetched + it.written_bytes for n, it in stays.items()}
        folded = {}
        for name, stay in stays.items():
            saved = (bound - overlapped) * fetching[name] / (total or 1)
            saved -= self.transfer_ms(stay.written_bytes, far) if far != near else 0
            # Its buffer spans the skew of the whole batch, and not only of its own launches.
            more = round(stay.swept_bytes * (batch.skew - stay.skew))
            counted = round(stay.swept_bytes * (band + stay.skew) + stay.window_bytes)
            folded[name] = Hold(
                name, ROLLING, more, saved, round(moved[name]), counted_bytes=counted
            )
        return _Cost(ms, sum(moved.values()), live, folded)


def _hold(array: str, costs: list[tuple[_Cost, float]]) -> Hold:
    own = [(cost.folded[array], count) for cost, count in costs if array in cost.folded]
    return replace(
        max((hold for hold, _ in own), key=lambda hold: hold.bytes),
        saved_ms=sum(hold.saved_ms * count for hold, count in own),
        saved_bytes=round(sum(hold.saved_bytes * count for hold, count in own)),
    )


def _steps(sites: tuple[str, ...], launches: int, band: int, held: tuple[str, ...]) -> Recipe:
    return (Wavefront(sites, launches, band, held),)
