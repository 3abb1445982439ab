"""Which choices mattered, judged by the variants that were timed."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

from tilewright.report.findings import Finding

_SHOWN = 6
_LEAST_RATIO = 1.05  # below it, noise could be the cause
_FAIR_TRIES = 2  # a value tried once may just have had poor company


@dataclass(frozen=True)
class Influence:
    choice: str
    best: Hashable  # a value of the choice
    worst: Hashable
    ratio: float  # the fastest variant with `worst`, over the fastest with `best`


def influences(finding: Finding) -> list[Influence]:
    timed = [t for t in finding.ranking if t.median_ms and t.variant in finding.variants]
    times = pd.Series([trial.median_ms for trial in timed])
    # As objects, integers stay integers where some variants lack the choice.
    choices = pd.DataFrame([finding.variants[t.variant].choices for t in timed], dtype=object)
    found = []
    for choice in choices.columns:
        values = times.groupby(choices[choice], sort=False).agg(["min", "size"])
        fastest, fair = values["min"], values["min"][values["size"] >= _FAIR_TRIES]
        if not fair.empty:
            ratio = fair.max() / fastest.min()
            found.append(Influence(choice, fastest.idxmin(), fair.idxmax(), ratio))
    found.sort(key=lambda influence: -influence.ratio)
    return [influence for influence in found if influence.ratio >= _LEAST_RATIO][:_SHOWN]
