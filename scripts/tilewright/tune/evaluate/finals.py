"""Chooses the winner: the best few are timed again in turns, and the fastest is checked again."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Literal

from tilewright.diagnostics import KernelError
from tilewright.emit.emitted import Emitted, Tuned
from tilewright.measure.duel import Duel, judge_duel, order_of_heat
from tilewright.records.measurements import GENERAL_VARIANT, Measurement
from tilewright.records.results import SummaryRow, VersionRow
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.candidates import Candidate
from tilewright.workers.errors import Crash, Timeout

_FINALISTS, _FINALISTS_BEHIND = 4, 2
_SHORTLIST = 200  # Later ones stand in for finalists that fail.
_WITHIN_REACH = 1.25  # times the best of the sweep, which noise could explain
_HEAT_MS = 600.0
_DUEL_MS = 400.0


@dataclass(frozen=True, kw_only=True)
class Outcome(SummaryRow):
    """The summary's row as far as the finals know it, with the code to export."""

    variant: str = field()
    general: Emitted
    tuned: tuple[Tuned, ...] = ()  # one for each of `versions`
    rejected: tuple[Measurement, ...] = ()  # finalists that failed; these replace their rows
    disturbance: str = ""  # what was seen, if the duel stayed noisy
    built: Mapping[str, Attempt] = field(default_factory=dict)  # those that passed every check


def shortlist(measurements: Iterable[Measurement], any_size: Set[str]) -> set[str]:
    """The only variants that the finals need to know, however large the sweep was."""
    ranked = [row.variant for row in _ranked(measurements)]
    behind = [name for name in ranked if name in any_size]
    return {GENERAL_VARIANT, *ranked[:_SHORTLIST], *behind[:_SHORTLIST]}


def choose(
    bench: Bench,
    candidates: Iterable[Candidate],
    measurements: Iterable[Measurement],
    before_duel: Callable[[Attempt, float], None] = lambda *_: None,
) -> Outcome:
    """Raises `KernelError` if the general mapping failed: every winner is exported with it.

    `before_duel` is told the contender, or else the baseline, and its time in the sweep.
    """
    by_name = {candidate.name: candidate for candidate in candidates}
    rows = {
        row.variant: row
        for row in measurements
        if row.variant in by_name and row.device == bench.target.device
    }
    needed = sorted({GENERAL_VARIANT, bench.baseline})
    for name in needed:
        _require(name, rows.get(name))
    rivals = (row for row in rows.values() if row.key != rows[bench.baseline].key)
    ranking = [by_name[row.variant] for row in _ranked(rivals)]
    # Calls that a winner can't take need the best for any size, if that beats the baseline.
    limit = _figure(rows[bench.baseline])
    wide = [each for each in ranking if each.any_size and _figure(rows[each.name]) < limit]
    finals = _Finals(bench, rows, before_duel)
    fastest, fastest_wide = finals.heats(ranking, _FINALISTS), finals.heats(wide, _FINALISTS_BEHIND)
    first = list(islice(fastest, 1))
    first_wide = list(islice(fastest_wide, sum(not each.any_size for each in first)))
    # Checked together, they share the cases that are made for them.
    bench.use_fresh_inputs()
    finals.confirm([*(by_name[name] for name in needed), *first, *first_wide])
    confirmed = finals.settled
    for name in needed:
        _require(name, confirmed[name].row)

    contenders = finals.sound(chain(first, fastest))
    general = confirmed[GENERAL_VARIANT].emitted
    assert general is not None
    status: Literal["measured", "predicted"] = "measured" if bench.has_device else "predicted"
    subject = bench.reference.spec.name, bench.target.kind, bench.target.device
    final = Outcome(*subject, status, variant=bench.baseline, general=general)
    final = replace(final, against=bench.against.name if bench.against else "")
    if bench.has_device:
        contender, duel = finals.duel(confirmed[bench.baseline], contenders)
        final = replace(_by_duel(final, contender, duel), disturbance=finals.disturbance)
    else:
        contender = next(contenders, None)
        final = _by_prediction(final, rows, contender)
    has_won = contender and contender.row.variant == final.variant != GENERAL_VARIANT
    winner = contender if has_won else None
    final = _with_version(final, final.variant, winner.emitted if winner else None, final.best_ms)
    if winner and not winner.candidate.any_size:
        for behind in islice(finals.sound(chain(first_wide, fastest_wide)), 1):
            name = behind.row.variant
            final = _with_version(final, name, behind.emitted, rows[name].median_ms)
    rejected = tuple(each.row for each in confirmed.values() if not each.ok)
    built = {name: each for name, each in confirmed.items() if each.ok}
    return replace(final, rejected=rejected, built=built)


class _Finals:
    """Only a finalist that would be exported pays for the last checks."""

    def __init__(
        self,
        bench: Bench,
        rows: Mapping[str, Measurement],
        before_duel: Callable[[Attempt, float], None],
    ) -> None:
        self._bench, self._rows, self._before_duel = bench, rows, before_duel
        self.settled: dict[str, Attempt] = {}  # those that have passed every check, or failed
        self.disturbance = ""  # of the last duel

    def heats(self, ranking: Sequence[Candidate], most: int) -> Iterator[Candidate]:
        """The whole ranking, with each few timed again. Predictions have no noise to need that."""
        waiting = list(ranking)
        while waiting:
            limit = _WITHIN_REACH * _figure(self._rows[waiting[0].name])
            best = waiting[: most if self._bench.has_device else 1]
            heat = [each for each in best if _figure(self._rows[each.name]) <= limit]
            del waiting[: len(heat)]
            if len(heat) > 1:
                heat = self._fastest_first(self._passing(self._bench.build(heat)))
            yield from heat

    def confirm(self, candidates: Iterable[Candidate]) -> None:
        new = {each.name: each for each in candidates if each.name not in self.settled}
        if new:
            self.settled |= zip(new, self._bench.confirm(list(new.values())), strict=True)

    def sound(self, candidates: Iterable[Candidate]) -> Iterator[Attempt]:
        for candidate in candidates:
            self.confirm([candidate])
            yield from self._passing([self.settled[candidate.name]])

    def duel(self, baseline: Attempt, contenders: Iterator[Attempt]) -> tuple[Attempt | None, Duel]:
        while True:
            entrants = list(islice(contenders, 1))
            favourite = [baseline, *entrants][-1]
            self._before_duel(favourite, _figure(self._rows[favourite.row.variant]))
            try:
                timed = self._bench.duel([baseline, *entrants], _DUEL_MS)
            except (Crash, Timeout) as error:
                self._without_culprits(entrants, error)
            else:
                times, self.disturbance = list(timed.result), timed.noise
                against = times.pop() if self._bench.against else ()
                return next(iter(entrants), None), judge_duel(times, against)

    def _fastest_first(self, finalists: list[Attempt]) -> list[Candidate]:
        while len(finalists) > 1:
            try:
                order = order_of_heat(self._bench.race(finalists, _HEAT_MS))
            except (Crash, Timeout) as error:
                finalists = self._without_culprits(finalists, error)
            else:
                return [finalists[entrant].candidate for entrant in order]
        return [each.candidate for each in finalists]

    def _without_culprits(self, finalists: list[Attempt], error: Exception) -> list[Attempt]:
        def run_alone(attempt: Attempt) -> Attempt:
            self._bench.race([attempt], _HEAT_MS)
            return attempt

        innocent = self._passing([attempt.then(run_alone) for attempt in finalists])
        if len(innocent) == len(finalists):
            raise KernelError(f"the finals failed, and no finalist does alone: {error}") from None
        return innocent

    def _passing(self, attempts: list[Attempt]) -> list[Attempt]:
        self.settled |= {each.candidate.name: each for each in attempts if not each.ok}
        return [each for each in attempts if each.ok]


def _with_version(final: Outcome, name: str, emitted: Emitted | None, ms: float | None) -> Outcome:
    needs = emitted.specialisation.needs() if emitted and emitted.specialisation else []
    versions = (*final.versions, VersionRow(name, {}, tuple(needs), ms))
    return replace(final, versions=versions, tuned=(*final.tuned, Tuned(name, emitted)))


def _require(name: str, row: Measurement | None) -> None:
    subject = "the general mapping" if name == GENERAL_VARIANT else "the original"
    if row is None:
        raise KernelError(f"{subject} was not tried, so nothing can be exported")
    if row.status != "ok":
        raise KernelError(f"{subject} failed ({row.status}): {row.message}")


def _ranked(rows: Iterable[Measurement]) -> list[Measurement]:
    """Those that passed, best first, and one for each distinct code."""
    passed = [row for row in rows if row.status == "ok"]
    distinct: dict[str, Measurement] = {}
    for row in sorted(passed, key=_figure):
        distinct.setdefault(row.key, row)
    return list(distinct.values())


def _figure(row: Measurement) -> float:
    figure = row.predicted_ms if row.median_ms is None else row.median_ms
    assert figure is not None
    return figure


def _by_duel(kept: Outcome, contender: Attempt | None, duel: Duel) -> Outcome:
    speedup = duel.speedup
    final = replace(kept, baseline_ms=speedup.baseline_ms, best_ms=speedup.contender_ms)
    final = replace(
        final, speedup=speedup.ratio, speedup_low=speedup.low, speedup_high=speedup.high
    )
    if against := duel.against:
        final = replace(final, against_ms=against.baseline_ms, against_speedup=against.ratio)
        final = replace(final, against_speedup_low=against.low, against_speedup_high=against.high)
    if duel.why_kept or not contender:
        return _kept_because(final, duel.why_kept)
    return replace(final, variant=contender.row.variant)


def _by_prediction(
    kept: Outcome, rows: dict[str, Measurement], contender: Attempt | None
) -> Outcome:
    baseline_ms = _figure(rows[kept.variant])
    kept = replace(kept, predicted_ms=baseline_ms, predicted_baseline_ms=baseline_ms)
    if not contender:
        return _kept_because(kept, "no other variant passed")
    predicted_ms = _figure(rows[contender.row.variant])
    if predicted_ms >= baseline_ms:
        return _kept_because(kept, "no other variant is predicted to be faster")
    return replace(kept, variant=contender.row.variant, predicted_ms=predicted_ms)


def _kept_because(kept: Outcome, cause: str) -> Outcome:
    return replace(kept, message=f"{cause}, so the original is kept")
