"""Which choices mattered, judged by timed variants that differ in nothing else."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.measure.matches import Match, Noise, Value, matches
from tilewright.report.findings import Finding

_SHOWN = 6


@dataclass(frozen=True)
class Influence:
    choice: str
    faster: Value
    slower: Value
    ratio: float  # the median over the pairs
    pairs: int


def influences(finding: Finding) -> list[Influence]:
    """For each choice, the two values that are furthest apart. The largest comes first."""
    by_choice: dict[str, Influence] = {}
    for each in sorted(_supported(finding), key=lambda each: -each.ratio):
        by_choice.setdefault(each.choice, each)
    return list(by_choice.values())[:_SHOWN]


def _supported(finding: Finding) -> Iterator[Influence]:
    """Most pairs must show the difference beyond the noise, and none its opposite."""
    noise = Noise(finding.measurements)
    groups: dict[tuple[str, Value, Value], list[Match]] = defaultdict(list)
    for match in matches(finding.measurements, finding.variants):
        for way in (match, match.reversed()):
            groups[way.choice, *way.values].append(way)
    for (choice, faster, slower), pairs in groups.items():
        wins = sum(noise.separates(*pair.trials, is_alone=len(pairs) == 1) for pair in pairs)
        loses = any(noise.separates(*pair.trials[::-1], is_alone=False) for pair in pairs)
        if 2 * wins > len(pairs) and not loses:
            ratio = statistics.median(pair.ratio for pair in pairs)
            yield Influence(choice, faster, slower, ratio, len(pairs))
