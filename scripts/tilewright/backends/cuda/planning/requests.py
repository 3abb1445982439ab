"""The memory requests that one warp makes for a candidate, once a thread's copies share theirs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property, partial
from math import gcd, prod

from tilewright.analysis.accesses import Access
from tilewright.analysis.banks import LINE_BYTES, SECTOR_BYTES, WIDEST_ACCESS_BYTES
from tilewright.analysis.survey import Candidate
from tilewright.backends.cuda.planning.roof import Effort, operations_by_axes
from tilewright.backends.cuda.planning.schedule import misalignment, neighbours, sliding_runs
from tilewright.ir import WARP_SIZE, For, Var
from tilewright.plan.footprints import Footprints
from tilewright.schedule.shapes import Shape
from tilewright.transforms.gpu.warp_sums import shared_loops

ATOMIC = 64  # wavefronts' time, for a warp
_ANYWHERE = 1_000_003  # the stride of an index that follows no rule


@dataclass(frozen=True)
class Batch:
    """Accesses at constant offsets from each other, in a thread's straight run of code."""

    access: Access
    times: float  # that a thread runs it
    elements: int  # different ones
    pieces: int  # the aligned pieces of the array that hold them
    is_aligned: bool  # in a tile


class Requests:
    """With `plain`, for the user's own text, whose accesses can't be joined."""

    def __init__(self, footprints: Footprints, *, plain: bool = False) -> None:
        self.footprints, self.survey, self.plain = footprints, footprints.survey, plain
        self._batches: dict[object, list[Batch]] = {}
        self._misalignment = cache(partial(misalignment, self.survey))
        self._loop_numbers = {name: number for number, name in enumerate(self.survey.loops)}
        self.operations = operations_by_axes(self.survey)

    @cached_property
    def shuffled(self) -> dict[str, int]:
        """For each loop that threads can share, the values that they exchange after it."""
        return shared_loops(self.survey.kernel, relaxed=self.survey.problem.relaxed)

    @cached_property
    def shared_operations(self) -> float:
        """Those of a work-item that lie in such loops."""
        outermost = (
            (site, site.serial_loops[0]) for site in self.survey.sites if site.serial_loops
        )
        return sum(
            site.operations
            for site, loop in outermost
            if isinstance(loop, For) and loop.counter.name in self.shuffled
        )

    def count(self, candidate: Candidate, shape: Shape) -> float:
        """One for each element that a thread touches."""
        return sum(batch.times * batch.elements for batch in self.batches(candidate, shape))

    def in_place(self, candidate: Candidate, shape: Shape) -> Effort:
        total = Effort()
        for batch in self.batches(candidate, shape):
            access, rows = batch.access, 1
            lanes = min(shape.first.warp_lanes or shape.lanes, WARP_SIZE)
            step = self._stride(access, self._lane_loop(access, shape)) * shape.run
            if self._stride(access, shape.first.axis if shape.spread else shape.second.axis):
                rows = WARP_SIZE // lanes
            span = abs(step) * access.type.size * lanes
            lines, sectors = (
                rows * min(max(span / unit, 1), lanes) for unit in (LINE_BYTES, SECTOR_BYTES)
            )
            # The first-level cache keeps neither stores, nor what is gathered from a large array.
            size = self.survey.problem.sizes.get(access.array, 0) * access.type.size
            passes = access.kind != "load" or (abs(step) >= _ANYWHERE and size > 128 << 10)
            words = batch.elements / batch.pieces * access.type.size / 4
            turns = ATOMIC if access.kind == "atomic" else max(lines, words)
            total += Effort(2, turns, sectors * SECTOR_BYTES * passes) * (
                batch.times * batch.pieces
            )
        return total

    def in_tile(self, candidate: Candidate, shape: Shape) -> Effort:
        widest, total = WIDEST_ACCESS_BYTES // candidate.element_bytes, Effort()
        runs = [run for axis, run in neighbours(shape).items() if axis in candidate.axes]
        for batch in self.batches(candidate, shape):
            width = gcd(runs[-1], widest) if runs else widest
            width = width if batch.is_aligned or not runs else 1
            turns = max(width * candidate.element_bytes / 4, 1)
            if shape.first.axis in candidate.axes:
                turns *= gcd(shape.run // width, 8) / (
                    2 if shape.first.warp_lanes and turns > 1 else 1
                )
            else:
                turns = max(turns / 2, 1)
            total += Effort(1, turns) * (batch.times * batch.elements / width)
        return total

    def batches(self, candidate: Candidate, shape: Shape) -> list[Batch]:
        lanes = shape.lanes if shape.spread else 1
        key = (
            candidate.name,
            *neighbours(shape).items(),
            shape.first.copies,
            shape.run,
            shape.sliding,
            lanes,
        )
        if key not in self._batches:
            alike: dict[object, list[Access]] = defaultdict(list)
            for access in candidate.accesses:
                terms = frozenset(access.form.terms.items())
                alike[access.kind, terms, *map(id, access.loops)].append(access)
            self._batches[key] = [self._batch(group, shape) for group in alike.values()]
        return self._batches[key]

    def _batch(self, group: list[Access], shape: Shape) -> Batch:
        access, runs = group[0], neighbours(shape)
        widest = 1 if self.plain else WIDEST_ACCESS_BYTES // access.type.size
        written = self._written_out(access, shape, widest)
        along = self._stride(access, shape.first.axis)
        early = self._misalignment(shape.first.axis) * along * (not shape.spread)
        offsets = {each.form.constant - early for each in group}
        for loop, run in (runs | written).items():
            step = self._stride(access, loop)
            offsets = {offset + step * n for offset in offsets for n in range(run if step else 1)}
        steps = {
            atom.name if isinstance(atom, Var) else "": step
            for atom, step in access.form.terms.items()
        }
        width = gcd(widest, *(step * (runs | written).get(x, 1) for x, step in steps.items()))
        pieces = len({offset // width for offset in offsets})
        times = self.footprints.runs(access) / prod(written.values())
        times *= shape.first.copies / runs[shape.first.axis] if along else 1
        if shape.spread and self._lane_loop(access, shape):
            times /= shape.lanes
        moves_alike = (x for x, step in steps.items() if x not in runs and abs(step) == abs(along))
        return Batch(access, times, len(offsets), pieces, all(x in written for x in moves_alike))

    def _written_out(self, access: Access, shape: Shape, widest: int) -> dict[str, int]:
        serial = [loop.counter.name for loop in access.loops if not loop.binding.is_parallel]
        if shape.spread:
            return {name: shape.run for name in serial[:1] if name in shape.spread}
        sliding = sliding_runs(self.survey, shape)
        found = {name: sliding[name] for name in serial if name in sliding}
        for name in serial[-1:]:
            if self._stride(access, name) == 1 and self.survey.trips(name) >= widest:
                is_window = self._stride(access, shape.first.axis) == 1
                found.setdefault(name, 1 if is_window else widest)
        return {name: run for name, run in found.items() if run > 1}

    def _lane_loop(self, access: Access, shape: Shape) -> str:
        """The loop whose trips the lanes of a warp take."""
        if not shape.spread:
            return shape.first.axis
        return next((x.counter.name for x in access.loops if x.counter.name in shape.spread), "")

    def _stride(self, access: Access, loop: str) -> int:
        stride = self.footprints.stride(access, loop)
        return _ANYWHERE * (1 + 64 * self._loop_numbers[loop]) if stride is None else stride
