"""Lays out a plan's drawing: for each level, bytes against position in the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.records.results import Placement, PlanRow

_LEFT_IN_PLACE = "cache"
_COLOURS = 6


@dataclass(frozen=True)
class Bar:
    """One section while it is held. Lengths are percentages of the drawing."""

    placement: Placement
    left: float
    width: float
    bottom: float
    height: float
    colour: int


@dataclass(frozen=True)
class LevelDrawing:
    level: str
    peak: int  # the most bytes that are held at once
    capacity: int | None  # None in files from before it was stored
    bars: tuple[Bar, ...]


def drawings_of(plan: PlanRow) -> Iterator[LevelDrawing]:
    held = [p for p in plan.placements if p.level != _LEFT_IN_PLACE and p.bytes]
    arrays = list(dict.fromkeys(placement.array for placement in plan.placements))
    nests = max([len(plan.regions), *(placement.last + 1 for placement in held)])
    for level in dict.fromkeys(placement.level for placement in held):
        stacked = _stacked([placement for placement in held if placement.level == level])
        top = max(offset + placement.bytes for placement, offset in stacked)
        bars = (
            Bar(
                placement,
                left=100 * placement.first / nests,
                width=100 * (placement.last - placement.first + 1) / nests,
                bottom=100 * offset / top,
                height=100 * placement.bytes / top,
                colour=arrays.index(placement.array) % _COLOURS,
            )
            for placement, offset in stacked
        )
        peak = max(
            sum(p.bytes for p, _ in stacked if p.first <= nest <= p.last) for nest in range(nests)
        )
        yield LevelDrawing(level, peak, plan.capacities.get(level), tuple(bars))


def line_of(position: str) -> str:
    """Of a `file:line:column`."""
    _, _, line = position.rpartition(":")[0].rpartition(":")
    return line


def _stacked(placements: list[Placement]) -> list[tuple[Placement, int]]:
    """Each with the bytes beneath it. The longest lives lie lowest."""
    stacked: list[tuple[Placement, int]] = []
    for new in sorted(placements, key=lambda placement: placement.first - placement.last):
        beneath = (
            offset + old.bytes
            for old, offset in stacked
            if old.first <= new.last and new.first <= old.last
        )
        stacked.append((new, max(beneath, default=0)))
    return stacked
