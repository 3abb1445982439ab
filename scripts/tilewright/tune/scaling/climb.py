"""Times what a call would run, and the baseline, on each rung of a ladder of sizes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tilewright.backends.interface.compiler import Binary
from tilewright.ir import Problem
from tilewright.launcher.manifest import distance
from tilewright.measure.sampling import Timing, summarise
from tilewright.records.results import SizeTime
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.scaling import on_device
from tilewright.tune.scaling.ladder import LARGER, SMALLER, Ladder, Rung, Sizes
from tilewright.verify.room import has_room
from tilewright.workers.errors import Crash, Timeout

_SLOW_MS, _SLOW_BASELINE_MS = 100.0, 50.0  # for one run, of which a size takes at least four
_GROWTH = 1.5  # Time is expected to grow with this power of the bytes, as a matrix product's does.
_MOST_BYTES, _COPIES = 256 << 20, 8


@dataclass(frozen=True)
class Code:
    """Something that a call may run."""

    name: str
    binary: Binary
    ms: float  # about what it takes at the configured sizes
    tuned_at: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Climb:
    bench: Bench
    versions: Sequence[Code]  # in the launcher's order
    general: Code
    baseline: Code
    say: Callable[[str], None]
    against_ms: float | None = None  # of the bench's `against`, at the configured sizes

    def times(self) -> tuple[SizeTime, ...]:
        """By size. There are none unless two sizes could be timed."""
        assumes = self.code_at(self.bench.problem).binary.emitted.specialisation
        ladder = Ladder(self.bench.reference.inputs, assumes.scalars if assumes else ())
        if not ladder.tuned:
            return ()
        ragged = self.bench.on_device(on_device.may_be_ragged, seconds=self.bench.hang_seconds)
        found = [self._at_tuned_size(ladder)]
        for steps in (SMALLER, LARGER):
            try:
                for point in self._along(ladder, ladder.rungs(steps, may_be_ragged=ragged)):
                    found += [point]
            except (Crash, Timeout) as error:  # Sizes that lie further out would fare no better.
                self.say(f"some sizes are left out of the report: {error}")
        found.sort(key=lambda point: list(point.scalars.values()))
        return tuple(found) if len(found) > 1 else ()

    def code_at(self, problem: Problem) -> Code:
        """The nearest version whose needs are met, as the launcher picks it."""
        tuned_for = self.bench.problem
        suited = (
            code
            for code in self.versions
            if code.binary.emitted.serves(problem, tuned_for)
            or (problem.scalars == tuned_for.scalars and code is self.versions[0])
        )
        return min(
            suited, key=lambda code: distance(code.tuned_at, problem.scalars), default=self.general
        )

    def _at_tuned_size(self, ladder: Ladder) -> SizeTime:
        """What is too slow to be timed again keeps its time from the finals."""
        code = self.code_at(self.bench.problem)
        point = self._timed(ladder, {}) or SizeTime({}, code.name, code.ms, code.ms, code.ms)
        if point.baseline_ms is None:
            point = _with_baseline(point, summarise([self.baseline.ms]))
        if self.against_ms and point.against_ms is None:
            point = replace(point, against_ms=self.against_ms)
        return replace(point, scalars=ladder.tuned, is_tuned=True)

    def _along(self, ladder: Ladder, rungs: Sequence[Rung]) -> Iterator[SizeTime]:
        seen = [ladder.tuned]
        for rung in rungs:
            for sizes in (sizes for sizes in rung if sizes not in seen):
                seen.append(sizes)
                if _fits(ladder.bytes_at(sizes)) and (point := self._timed(ladder, sizes)):
                    yield point
                    break

    def _timed(self, ladder: Ladder, sizes: Sizes) -> SizeTime | None:
        code = self.code_at(replace(self.bench.reference.inputs, scalars=sizes).problem)
        share = ladder.bytes_at(sizes) / ladder.bytes_at({})
        slower = max(share, share**_GROWTH)
        if code.ms * slower > _SLOW_MS:
            return None
        is_baseline = code.binary.emitted == self.baseline.binary.emitted
        has_rival = not is_baseline and self.baseline.ms * slower <= _SLOW_BASELINE_MS
        binaries = [code.binary, *[self.baseline.binary] * has_rival]
        seconds = self.bench.hang_seconds
        timings = self.bench.on_device(on_device.time_at, sizes, binaries, seconds=seconds)
        if not timings:
            return None
        own = timings[0]
        point = SizeTime(sizes, code.name, own.median_ms, own.low_ms, own.high_ms)
        against = self.bench.against
        if against and self.against_ms and self.against_ms * slower <= _SLOW_BASELINE_MS:
            job = on_device.time_against_at, sizes, against
            point = _with_against(point, self.bench.on_device(*job, seconds=seconds))
        return _with_baseline(point, timings[-1]) if is_baseline or has_rival else point


def _fits(size: float) -> bool:
    return 0 < size <= _MOST_BYTES and has_room({"all": int(size)}, _COPIES)


def _with_baseline(point: SizeTime, timing: Timing) -> SizeTime:
    return replace(
        point,
        baseline_ms=timing.median_ms,
        baseline_low_ms=timing.low_ms,
        baseline_high_ms=timing.high_ms,
    )


def _with_against(point: SizeTime, timing: Timing | None) -> SizeTime:
    if not timing:
        return point
    spread = replace(point, against_low_ms=timing.low_ms, against_high_ms=timing.high_ms)
    return replace(spread, against_ms=timing.median_ms)
