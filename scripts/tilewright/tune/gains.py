"""What each change of a winner gained, as far as the variants of its sweep can tell."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from tilewright.measure.matches import Noise, only_difference
from tilewright.records.changes import Change, Gain
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.schedule.changes import Told, subject_of
from tilewright.schedule.plans import CACHE
from tilewright.schedule.recipe import from_json

_LEAST_PREDICTED = 1.1  # Less may be only the planner's way to order the variants of one plan.
_OFF = (None, 0, 1, "", CACHE)  # values with which a choice does nothing


def with_gains(
    told: Sequence[Told],
    winner: str,
    variants: Mapping[str, VariantRow],
    trials: Collection[Measurement],
) -> tuple[Change, ...]:
    """`trials` are of one device. A choice that decides several changes is credited to none."""
    gains: dict[Told, list[Gain]] = defaultdict(list)
    own, noise = next(trial for trial in trials if trial.variant == winner), Noise(trials)
    for choice, rival in _rivals(own, variants, trials).items():
        subject = subject_of(choice, variants[winner].choices)
        owners = [each for each in told if subject in each.choices]
        if len(owners) == 1 and (ratio := _ratio(own, rival, noise)):
            variant = variants[rival.variant]
            kept = {step.name() for step in from_json(variant.recipe)}
            others = (each for each in told if each is not owners[0])
            is_joint = any(
                subject in it.affected_by or (it.step and it.step not in kept) for it in others
            )
            value = str(variant.choices.get(choice, ""))
            gains[owners[0]].append(Gain(choice, value, ratio, bool(own.median_ms), is_joint))
    return tuple(
        Change(it.text, it.count, max(gains[it], key=lambda gain: gain.ratio, default=None))
        for it in told
    )


def _rivals(
    own: Measurement, variants: Mapping[str, VariantRow], trials: Collection[Measurement]
) -> dict[str, Measurement]:
    """For each choice, the variant that does without it, or else the fastest with another value.

    The slowest would flatter the winner.
    """
    found = defaultdict(list)
    for trial in trials:
        if trial.status == "ok" and (variant := variants.get(trial.variant)):
            choice = only_difference(variants[own.variant], variant)
            if choice and (time := trial.median_ms if own.median_ms else trial.predicted_ms):
                found[choice].append((variant.choices.get(choice) not in _OFF, time, trial))
    return {choice: min(rows, key=lambda row: row[:2])[2] for choice, rows in found.items()}


def _ratio(own: Measurement, rival: Measurement, noise: Noise) -> float | None:
    if own.key and own.key == rival.key:
        return None
    if own.median_ms and rival.median_ms:
        is_faster = noise.separates(own, rival, is_alone=True)
        return rival.median_ms / own.median_ms if is_faster else None
    ratio = (rival.predicted_ms or 0) / own.predicted_ms if own.predicted_ms else 0
    return ratio if ratio >= _LEAST_PREDICTED else None
