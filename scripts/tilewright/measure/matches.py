"""Compares variants of a sweep that differ in a single choice, and judges what that shows."""

import json
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow

Value = int | str | None  # of a choice; None where a variant lacks it

_LEAST_RATIO = 1.05  # Timings of the same code that are minutes apart differ by about so much.
_FEWEST_SAMPLES = 3  # that have quartiles
_UNKNOWN_SPREAD = 1.1  # stands in for the quartiles of fewer
MOST_TRIALS = 2000  # The fastest suffice, however large the sweep was.
_OF_VERSIONS = ("pinned", "undone")  # the choices that say how a kernel is specialised
_OF_PROGRAMS = "groups"  # A program's other choices are only those of its heaviest group.


@dataclass(frozen=True)
class Match:
    """Two timed variants with other code, which differ in `choice` alone."""

    choice: str
    values: tuple[Value, Value]
    trials: tuple[Measurement, Measurement]

    @property
    def ratio(self) -> float:
        """The second's time over the first's."""
        first, second = (trial.median_ms for trial in self.trials)
        assert first and second
        return second / first

    def reversed(self) -> "Match":
        return Match(self.choice, self.values[::-1], self.trials[::-1])


class Noise:
    """How far the times of one sweep may differ for no reason in the code."""

    def __init__(self, trials: Collection[Measurement]) -> None:
        # The anchor is the same code timed again and again, and many rows share one timing of it.
        anchors = {trial.anchor_ms for trial in trials if trial.anchor_ms}
        self._drift = 1.0
        if len(anchors) > 1:
            low, _, high = statistics.quantiles(anchors, method="inclusive")
            self._drift = high / low

    def separates(self, fast: Measurement, slow: Measurement, *, is_alone: bool) -> bool:
        """A pair that no other confirms must clear the margin twice over."""
        if not (is_steady(fast) and is_steady(slow)):
            return False
        drift = self._drift
        if fast.anchor_ms and slow.anchor_ms:
            drift = max(drift, slow.anchor_ms / fast.anchor_ms)
        margin = (_LEAST_RATIO * drift) ** (2 if is_alone else 1)
        return _quartiles(slow)[0] > margin * _quartiles(fast)[1]


def is_steady(trial: Measurement) -> bool:
    """Whether its time may support a claim."""
    return trial.status == "ok" and bool(trial.median_ms) and not trial.noisy


def _quartiles(trial: Measurement) -> tuple[float, float]:
    assert trial.median_ms
    if trial.samples >= _FEWEST_SAMPLES and trial.low_ms and trial.high_ms:
        return trial.low_ms, trial.high_ms
    return trial.median_ms / _UNKNOWN_SPREAD, trial.median_ms * _UNKNOWN_SPREAD


def only_difference(one: VariantRow, other: VariantRow) -> str | None:
    """The choice, if there is just one and the recipes hide no other."""
    names = {name for name, _ in one.choices.items() ^ other.choices.items()}
    if len(names) != 1 or (one.plan is None) != (other.plan is None):
        return None
    (choice,) = names
    if one.plan != other.plan:
        recipes = json.loads(one.recipe), json.loads(other.recipe)
        for own, rest in (recipes, recipes[::-1]):
            unlike = [step["step"] for step in own if step not in rest]
            if "Specialise" in unlike and choice not in _OF_VERSIONS:
                return None
            if _OF_PROGRAMS in one.choices and len(unlike) > 1:
                return None
    return choice


def matches(trials: Collection[Measurement], variants: Mapping[str, VariantRow]) -> Iterator[Match]:
    """Each pair of codes once for a choice and its two values."""
    timed = [trial for trial in trials if is_steady(trial) and trial.variant in variants]
    timed = sorted(timed, key=lambda trial: trial.median_ms or 0)[:MOST_TRIALS]
    seen = set()
    for alike in _alike_but_for_one(timed, variants):
        for pair in combinations(alike, 2):
            one, other = (variants[trial.variant] for trial in pair)
            codes = [trial.key or trial.variant for trial in pair]
            if (choice := only_difference(one, other)) and codes[0] != codes[1]:
                values = one.choices.get(choice), other.choices.get(choice)
                if (key := (choice, frozenset(zip(values, codes, strict=True)))) not in seen:
                    seen.add(key)
                    yield Match(choice, values, pair)


def _alike_but_for_one(
    trials: Collection[Measurement], variants: Mapping[str, VariantRow]
) -> Collection[list[Measurement]]:
    """Groups by a hash of the other choices, so that not every pair has to be looked at."""
    names = sorted({name for trial in trials for name in variants[trial.variant].choices})
    groups = defaultdict(list)
    for trial in trials:
        hashes = {item[0]: hash(item) for item in variants[trial.variant].choices.items()}
        whole = sum(hashes.values())
        for name in names:
            groups[name, whole - hashes.get(name, 0)].append(trial)
    return groups.values()
