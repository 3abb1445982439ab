"""Which choices mattered, judged by the variants that were timed."""

from collections import defaultdict
from dataclasses import dataclass

from tilewright.report.findings import Finding

_SHOWN = 6
_LEAST_RATIO = 1.05  # below it, noise could be the cause
_FAIR_TRIES = 2  # a value tried once may just have had poor company


@dataclass(frozen=True)
class Influence:
    choice: str
    best: int | str
    worst: int | str
    ratio: float  # the fastest variant with `worst`, over the fastest with `best`


def influences(finding: Finding) -> list[Influence]:
    times: dict[str, dict[int | str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in finding.ranking:
        if trial.median_ms and (variant := finding.variants.get(trial.variant)):
            for choice, value in variant.choices.items():
                times[choice][value].append(trial.median_ms)
    found = []
    for choice, by_value in times.items():
        fastest = {value: min(each) for value, each in by_value.items()}
        best = min(fastest, key=fastest.__getitem__)
        fair = [value for value, each in by_value.items() if len(each) >= _FAIR_TRIES]
        worst = max(fair, key=fastest.__getitem__, default=best)
        found.append(Influence(choice, best, worst, fastest[worst] / fastest[best]))
    found.sort(key=lambda influence: -influence.ratio)
    return [influence for influence in found if influence.ratio >= _LEAST_RATIO][:_SHOWN]
