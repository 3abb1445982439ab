"""Builds and checks each variant once, and then times it on any share, or predicts its time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tilewright.backends.interface.target import Target
from tilewright.colocate import timing
from tilewright.colocate.forecasts import Forecast
from tilewright.colocate.ladder import Times
from tilewright.colocate.session import FAILURES, Session
from tilewright.colocate.shares import bandwidth_taken, share_of
from tilewright.records.measurements import ORIGINAL_VARIANT, Status
from tilewright.records.sharing import ShareRow
from tilewright.schedule.variants import Variant
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.bench import Bench


@dataclass
class Trials:
    bench: Bench
    forecast: Forecast
    session: Session | None  # None where there is no GPU to time on
    baseline_ms: float
    attempts: dict[str, Attempt] = field(default_factory=dict)
    _times: dict[int, dict[str, float | None]] = field(default_factory=dict)
    _predictors: dict[str, Callable[[Target], float] | None] = field(default_factory=dict)

    def time(self, variants: Sequence[Variant], count: int) -> Times:
        self.build(variants)
        timed = self._times.setdefault(count, {})
        for variant in variants:
            timed[variant.name] = self._time(variant, count)
        return {variant.name: timed[variant.name] for variant in variants}

    def build(self, variants: Sequence[Variant]) -> None:
        new = [variant for variant in variants if variant.name not in self.attempts]
        candidates = self.bench.candidates(new)
        for attempt in self.bench.confirm([c for c in candidates if c.name != ORIGINAL_VARIANT]):
            self.attempts[attempt.candidate.name] = attempt

    def rows(self, winners: Mapping[str, int], solo: str, gb_per_s: float) -> Iterator[ShareRow]:
        """`winners` has the rung of each. A variant that failed on any share has no times."""
        machine, shares = self.forecast.machine, self.forecast.shares
        moved = self.bench.reference.inputs.bytes
        for count, timed in sorted(self._times.items()):
            for name, ms in timed.items():
                attempt = self.attempts[name]
                ms = ms if attempt.ok else None
                yield ShareRow(
                    variant=name,
                    device=machine.device,
                    slots=count,
                    share=shares[count - 1],
                    median_ms=ms if self.session else None,
                    predicted_ms=None if self.session else ms,
                    bandwidth=bandwidth_taken(machine, shares[count - 1], moved, ms, gb_per_s),
                    tuned_share=shares[winners[name] - 1] if name in winners else None,
                    is_solo_winner=name == solo,
                    message=attempt.row.message,
                )

    def _time(self, variant: Variant, count: int) -> float | None:
        attempt, machine = self.attempts[variant.name], self.forecast.machine
        if not attempt.ok or not attempt.binary:
            return None
        if not self.session:
            if variant.name not in self._predictors:
                inputs = self.bench.reference.inputs
                self._predictors[variant.name] = machine.compiler.predictor(attempt.binary, inputs)
            if predict := self._predictors[variant.name]:
                return predict(share_of(machine, self.forecast.shares[count - 1]))
            return self.forecast.ms(variant, count)
        best_ms = min(filter(None, self._times[count].values()), default=None)
        run_ms = self.baseline_ms * len(self.forecast.shares) / count
        try:
            return self.session.call(
                timing.time_alone, attempt.binary, count, best_ms, run_ms=run_ms
            )
        except FAILURES as error:
            status: Status = "wrong" if isinstance(error, timing.WrongResult) else "crash"
            cause = f"on a share of {self.forecast.shares[count - 1]}: {error}"
            self.attempts[variant.name] = attempt.failed(status, cause)
            return None
