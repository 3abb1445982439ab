"""How one launch moves through its arrays, estimated on a sample of its work-items.

The work-items are put in the order of their addresses, and progress runs from 0 to 1. Then

    next[y * W + x] = now[(y - 1) * W + x] + now[(y + 1) * W + x] + *total

sweeps `now` with a window of two rows, sweeps `next`, and stays at one element of `total`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tilewright import ir
from tilewright.analysis.accesses import Kind
from tilewright.analysis.programs.sampling import Sample, Touch, sample_of
from tilewright.diagnostics import Position
from tilewright.ir.evaluate import Values

SEAM_ROWS = 4  # at either end. What they reach for across a periodic edge holds no other row back.
NEAR = 0.25  # Accesses that lie within this share of their way of each other make one sweep.


@dataclass(frozen=True)
class Sweep:
    """At progress `p`, it touches the elements from `low + slope * p` to `high + slope * p`."""

    low: float
    high: float
    slope: float  # 0 if it doesn't move forwards
    first: float  # the progress at which it begins
    last: float
    ends: tuple[float, float]  # the least and the greatest index that was seen
    position: Position | None
    is_indirect: bool = False

    @property
    def span(self) -> tuple[float, float]:
        return self.low + self.slope * self.first, self.high + self.slope * self.last


@dataclass(frozen=True)
class Use:
    """All accesses of one kind to one array."""

    array: str  # as the site names it, so perhaps a pointer
    kind: Kind
    bytes: int  # each element counted once
    window_bytes: int  # that are in use at one time
    sweeps: tuple[Sweep, ...]

    @property
    def writes(self) -> bool:
        return self.kind != "load"


@dataclass(frozen=True)
class Work:
    """What one launch does."""

    uses: tuple[Use, ...]
    rows: int  # all work-items but for the fastest axis; of a single axis, its work-items
    operations: float  # in multiply-adds
    accesses: float  # by neighbouring work-items to neighbouring elements
    scattered: float  # the other accesses, but for those that neighbours share
    element_bytes: int  # in the array that it uses most
    atomics: float = 0.0


@dataclass(frozen=True)
class _Rows:
    count: int
    progress: Values  # by sample
    slowest: str  # axis
    extent: int  # of that axis


def work_of(nest: ir.Kernel, lengths: Mapping[str, int]) -> Work:
    """`nest` is specialised with all sizes fixed, and `lengths` are its arrays'."""
    sample = sample_of(nest, lengths)
    if not sample.touches:
        return Work((), 1, sample.operations, 0, 0, 4)
    main = max(sample.touches, key=lambda it: (bool(it.strides), it.distinct, it.kind != "load"))
    axes = sorted(sample.counts, key=lambda axis: -main.strides.get(axis, 0))
    axes.sort(key=lambda axis: sample.counts[axis] > 1)
    rows = _rows(sample, axes)
    grouped: dict[tuple[str, Kind], list[Touch]] = defaultdict(list)
    for touch in sample.touches:
        grouped[touch.array, touch.kind].append(touch)
    uses = tuple(_use(own, rows, lengths[array]) for (array, _), own in grouped.items())
    near, scattered = 0.0, 0.0
    for touch in sample.touches:
        stride = touch.strides.get(axes[-1], 0) if axes else 0
        if touch.addresses is None or (stride > 1 and not touch.walks):
            scattered += touch.count
        elif stride:
            near += touch.count
    atomics = sum(touch.count for touch in sample.touches if touch.kind == "atomic")
    return Work(uses, rows.count, sample.operations, near, scattered, main.size, atomics)


def _rows(sample: Sample, axes: Sequence[str]) -> _Rows:
    long = [axis for axis in axes if sample.counts[axis] > 1]
    place, total = np.zeros(sample.size), 1
    for axis in long[:-1] or long:
        place = place * sample.counts[axis] + sample.counters[axis]
        total *= sample.counts[axis]
    slowest = long[0] if long else ""
    return _Rows(total, place / total, slowest, sample.counts.get(slowest, 1))


def _use(touches: Sequence[Touch], rows: _Rows, length: int) -> Use:
    sweeps = [_sweep(touch, rows, length) for touch in touches]
    elements, window, merged = 0.0, 0.0, []
    for sweep, distinct in _merged(sweeps, [touch.distinct for touch in touches]):
        elements += min(distinct, sweep.span[1] - sweep.span[0] + 1)
        window += min(distinct, sweep.high - sweep.low + 1)
        merged.append(sweep)
    first, most = touches[0], length or elements
    total, at_once = (round(min(count, most)) * first.size for count in (elements, window))
    return Use(first.array, first.kind, total, at_once, tuple(merged))


def _sweep(touch: Touch, rows: _Rows, length: int) -> Sweep:
    at = rows.progress[touch.active]
    first, last = float(at.min()), float(at.max())
    if touch.addresses is None:
        whole = 0, length or touch.count
        return Sweep(*whole, 0, first, last, whole, touch.position, is_indirect=True)
    addresses = touch.addresses[touch.active]
    ends, edge = (float(addresses.min()), float(addresses.max())), SEAM_ROWS / rows.extent
    if (inside := (at >= edge) & (at < 1 - edge)).mean() > 0.5:
        at, addresses = at[inside], addresses[inside]
    centred = at - at.mean()
    fitted = float(centred @ (addresses - addresses.mean()) / (centred @ centred or 1))
    slope = touch.strides.get(rows.slowest, 0) * rows.extent
    if np.ptp(addresses - slope * at) > 2 * np.ptp(addresses - fitted * at) + 1:
        slope = fitted  # The stride is exact, but only where the index is linear.
    if slope * (last - first) <= np.ptp(addresses - slope * at):
        slope = 0
    rest = addresses - slope * at
    return Sweep(float(rest.min()), float(rest.max()), slope, first, last, ends, touch.position)


def _merged(sweeps: Sequence[Sweep], distinct: Sequence[float]) -> Iterator[tuple[Sweep, float]]:
    found: list[tuple[Sweep, float]] = []
    for sweep, count in sorted(zip(sweeps, distinct, strict=True), key=lambda pair: pair[0].low):
        place = next((n for n, (other, _) in enumerate(found) if _are_near(other, sweep)), None)
        if place is None:
            found.append((sweep, count))
            continue
        other, before = found[place]
        turn = [(sweep.slope - other.slope) * at for at in (sweep.first, sweep.last)]
        both = replace(
            other,
            low=min(other.low, sweep.low + min(turn)),
            high=max(other.high, sweep.high + max(turn)),
            first=min(other.first, sweep.first),
            last=max(other.last, sweep.last),
            ends=(min(*other.ends, *sweep.ends), max(*other.ends, *sweep.ends)),
        )
        found[place] = both, before + count
    return iter(found)


def _are_near(one: Sweep, other: Sweep) -> bool:
    reach = NEAR * one.slope
    is_parallel = abs(one.slope - other.slope) <= NEAR * reach
    return is_parallel and other.low <= one.high + reach + 1


def lead(earlier: Sweep, later: Sweep, paces: tuple[float, float]) -> float | None:
    """How far the earlier launch must be ahead, where each advances at its pace.

    It is None if they never touch the same element.
    """
    low, high = earlier.span
    low, high = low - 0.5, high + 0.5
    if later.ends[1] < earlier.ends[0] or later.ends[0] > earlier.ends[1]:
        return None
    begin, end = later.first, later.last
    moments = [begin]
    if later.slope:
        begin = max(begin, (low - later.high) / later.slope)
        end = max(min(end, (high - later.low) / later.slope), begin)
        reaches_end = (earlier.low + earlier.slope * earlier.last - later.high) / later.slope
        moments = [begin, end, min(max(reaches_end, begin), end)]

    def needed(moment: float) -> float:
        if not earlier.slope:
            return earlier.last
        return min((later.high + later.slope * moment - earlier.low) / earlier.slope, earlier.last)

    return max(paces[0] * needed(moment) - paces[1] * moment for moment in moments)
