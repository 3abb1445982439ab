"""Chooses the winner: the best few are checked on fresh inputs, and timed again in turns."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from tilewright.diagnostics import KernelError
from tilewright.emit.emitted import Emitted, Tuned
from tilewright.measure.duel import Duel, judge_duel, winner_of_heat
from tilewright.records.measurements import GENERAL_VARIANT, Measurement
from tilewright.records.results import SummaryRow, VersionRow
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.candidates import Candidate
from tilewright.workers.errors import Crash, Timeout

_FINALISTS, _FINALISTS_BEHIND = 4, 2
_SHORTLIST = 200  # Later ones stand in for finalists that fail.
_HEAT_MS = 1500.0
_DUEL_MS = 1000.0


@dataclass(frozen=True, kw_only=True)
class Outcome(SummaryRow):
    """The summary's row as far as the finals know it, with the code to export."""

    variant: str = field()
    general: Emitted
    tuned: tuple[Tuned, ...] = ()  # one for each of `versions`
    rejected: tuple[Measurement, ...] = ()  # finalists that failed; these replace their rows


def shortlist(measurements: Iterable[Measurement], any_size: Set[str]) -> set[str]:
    """The only variants that the finals need to know, however large the sweep was."""
    ranked = [row.variant for row in _ranked(measurements)]
    behind = [name for name in ranked if name in any_size]
    return {GENERAL_VARIANT, *ranked[:_SHORTLIST], *behind[:_SHORTLIST]}


def choose(
    bench: Bench, candidates: Iterable[Candidate], measurements: Iterable[Measurement]
) -> Outcome:
    """Raises `KernelError` if the general mapping failed: every winner is exported with it."""
    by_name = {candidate.name: candidate for candidate in candidates}
    rows = {
        row.variant: row
        for row in measurements
        if row.variant in by_name and row.device == bench.target.device
    }
    needed = sorted({GENERAL_VARIANT, bench.baseline})
    for name in needed:
        _require(name, rows.get(name))
    bench.use_fresh_inputs()
    confirmed = dict(zip(needed, bench.confirm([by_name[name] for name in needed]), strict=True))
    for name, attempt in confirmed.items():
        _require(name, attempt.row)

    rivals = (row for row in rows.values() if row.key != rows[bench.baseline].key)
    ranking = [by_name[row.variant] for row in _ranked(rivals)]
    finalists, rejected = _confirm_best(bench, ranking, _FINALISTS)
    general = confirmed[GENERAL_VARIANT].emitted
    assert general is not None
    status: Literal["measured", "predicted"] = "measured" if bench.has_device else "predicted"
    subject = bench.reference.spec.name, bench.target.kind, bench.target.device
    kept = Outcome(*subject, status, variant=bench.baseline, general=general, rejected=rejected)
    if bench.has_device:
        final = _by_time(bench, kept, confirmed[bench.baseline], finalists)
    else:
        final = _by_prediction(kept, rows, finalists)
    winner = next(
        (one for one in finalists if one.row.variant == final.variant != GENERAL_VARIANT), None
    )
    final = _with_version(final, final.variant, winner.emitted if winner else None, final.best_ms)
    if not winner or winner.candidate.any_size:
        return final
    # Calls that the winner can't take need the best that takes any size, if it beats the baseline.
    failed, limit = {row.variant for row in final.rejected}, _figure(rows[bench.baseline])
    wide = [
        c for c in ranking if c.any_size and c.name not in failed and _figure(rows[c.name]) < limit
    ]
    return _with_one_behind(bench, final, wide, rows)


def _with_one_behind(
    bench: Bench, final: Outcome, ranking: Sequence[Candidate], rows: Mapping[str, Measurement]
) -> Outcome:
    passed, rejected = _confirm_best(bench, ranking, _FINALISTS_BEHIND)
    final = replace(final, rejected=final.rejected + rejected)
    if len(passed) > 1:
        try:
            passed = _fastest(bench, passed)
        except (Crash, Timeout):
            passed = [one for one in passed if one.then(partial(_run_alone, bench)).ok]
    for attempt in passed[:1]:
        name = attempt.row.variant
        final = _with_version(final, name, attempt.emitted, rows[name].median_ms)
    return final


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


def _confirm_best(
    bench: Bench, ranking: Sequence[Candidate], most: int
) -> tuple[list[Attempt], tuple[Measurement, ...]]:
    """Goes down the ranking until some pass. Predictions have no noise, so one is enough there."""
    size = most if bench.has_device else 1
    rejected: tuple[Measurement, ...] = ()
    for start in range(0, len(ranking), size):
        attempts = bench.confirm(ranking[start : start + size])
        rejected += tuple(attempt.row for attempt in attempts if not attempt.ok)
        if passed := [attempt for attempt in attempts if attempt.ok]:
            return passed, rejected
    return [], rejected


def _by_time(bench: Bench, kept: Outcome, baseline: Attempt, finalists: list[Attempt]) -> Outcome:
    try:
        contenders = _fastest(bench, finalists) if len(finalists) > 1 else finalists
        times = bench.race([baseline, *contenders], _DUEL_MS)
    except (Crash, Timeout) as error:
        finalists = [attempt.then(partial(_run_alone, bench)) for attempt in finalists]
        if not (culprits := tuple(attempt.row for attempt in finalists if not attempt.ok)):
            raise KernelError(f"the finals failed, and no finalist does alone: {error}") from None
        kept = replace(kept, rejected=kept.rejected + culprits)
        return _by_time(bench, kept, baseline, [attempt for attempt in finalists if attempt.ok])
    return _by_duel(kept, contenders, judge_duel(times))


def _fastest(bench: Bench, finalists: list[Attempt]) -> list[Attempt]:
    return [finalists[winner_of_heat(bench.race(finalists, _HEAT_MS))]]


def _run_alone(bench: Bench, attempt: Attempt) -> Attempt:
    bench.race([attempt], _HEAT_MS)
    return attempt


def _by_duel(kept: Outcome, contenders: list[Attempt], duel: Duel) -> Outcome:
    speedup = duel.speedup
    final = replace(kept, baseline_ms=speedup.baseline_ms, best_ms=speedup.contender_ms)
    final = replace(
        final, speedup=speedup.ratio, speedup_low=speedup.low, speedup_high=speedup.high
    )
    if duel.why_kept:
        return _kept_because(final, duel.why_kept)
    return replace(final, variant=contenders[0].row.variant)


def _by_prediction(
    kept: Outcome, rows: dict[str, Measurement], finalists: list[Attempt]
) -> Outcome:
    baseline_ms = _figure(rows[kept.variant])
    kept = replace(kept, predicted_ms=baseline_ms, predicted_baseline_ms=baseline_ms)
    if not finalists:
        return _kept_because(kept, "no other variant passed")
    predicted_ms = _figure(rows[finalists[0].row.variant])
    if predicted_ms >= baseline_ms:
        return _kept_because(kept, "no other variant is predicted to be faster")
    return replace(kept, variant=finalists[0].row.variant, predicted_ms=predicted_ms)


def _kept_because(kept: Outcome, cause: str) -> Outcome:
    return replace(kept, message=f"{cause}, so the original is kept")
