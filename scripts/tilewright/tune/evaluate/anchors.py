"""Every shard times the baseline beside its variants, so that a slow or busy place shows."""

import statistics
from collections import defaultdict
from collections.abc import Iterable

from tilewright.records.measurements import Measurement

SLOW = 1.25
_PLACES_NAMED = 3


def slow_places(rows: Iterable[Measurement]) -> dict[str, float]:
    """How many times longer the anchor took than in the fastest place, worst first."""
    anchors: dict[str, list[float]] = defaultdict(list)
    for row in rows:
        if row.anchor_ms:
            anchors[row.place].append(row.anchor_ms)
    medians = {place: statistics.median(times) for place, times in anchors.items()}
    least = min(medians.values(), default=0.0)
    worst_first = sorted(medians.items(), key=lambda item: -item[1])
    return {place: ms / least for place, ms in worst_first if ms > SLOW * least}


def warning_of(rows: Iterable[Measurement]) -> str:
    """Empty where all places agree."""
    places = [f"{place} ({ratio:.2f}x)" for place, ratio in slow_places(rows).items()]
    if not places:
        return ""
    others = f" and {len(places) - _PLACES_NAMED} more" if len(places) > _PLACES_NAMED else ""
    return (
        f"the baseline ran slower on {', '.join(places[:_PLACES_NAMED])}{others} than elsewhere, "
        "so variants timed there may rank too low"
    )
