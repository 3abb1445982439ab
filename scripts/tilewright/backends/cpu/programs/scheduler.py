"""Tile shapes and recipes for a kernel that runs in a wavefront, a band of rows at a time.

A wavefront can't advance by less than a block, and each launch lags the one before it by as much.
So a kernel that streams gets blocks of a few kilobytes. One that uses data again within a block,
such as a matrix product, keeps the planner's shapes, as far as a block's results fit the cache.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import prod

from tilewright.analysis.survey import Survey
from tilewright.backends.cpu.schedule import CpuSchedule
from tilewright.backends.cpu.scheduler import CpuScheduler
from tilewright.backends.cpu.shapes import LONG_AXIS, vector_axes
from tilewright.ir import Problem
from tilewright.plan.models import Wanted
from tilewright.plan.options import Option
from tilewright.schedule.plans import Plan
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.schedule.steps.common import Step
from tilewright.schedule.steps.lanes import SweepRows
from tilewright.schedule.tiling import Knobs, Schedule
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols

ROW_BYTES = 8 * 1024  # of one array, in a block of a kernel that streams
LONG_LOOP = 32  # trips
UNDONE_SHARE = 0.9
FEW_STATEMENTS = 12


class BandedScheduler(CpuScheduler):
    def options(self, survey: Survey, wanted: Wanted) -> Iterator[Option]:
        def fits(shape: Shape) -> bool:
            return wanted(shape) and (not survey.is_free or self._fits(survey, shape))

        yield from list(super().options(survey, fits)) or super().options(survey, wanted)

    def _plans(self, problem: Problem, symbols: Symbols, planner: str, count: int) -> list[Plan]:
        survey = Survey(problem, specialise(problem, symbols))
        if not (survey.axes and survey.is_free and _streams(survey)):
            return super()._plans(problem, symbols, planner, count)
        # There is nothing to place, and the model prices these shapes alike: by a pass over memory.
        # Of the kernel's two versions, the plain computation has the simpler rows.
        kept = Survey(problem, specialise(problem, replace(symbols, undone=False)))
        ms = self.general_ms(kept) * (UNDONE_SHARE if symbols.undone else 1)
        return [
            Plan(0, shape.stated(), (), ms * (1 + place / 16), "optimal", 0.0, ms).leaving_open(
                symbols
            )
            for place, shape in enumerate(self._row_shapes(survey))
        ]

    def schedules(self, survey: Survey, plan: Plan) -> Iterable[Schedule]:
        if survey.is_free and _streams(survey) and plan.tiling().lanes > 1:
            return [_Sweep(survey, plan, Knobs())]
        knobs = [Knobs()] if _streams(survey) else [Knobs(), Knobs(unroll=4)]
        return (CpuSchedule(survey, plan, it) for it in knobs)

    def _fits(self, survey: Survey, shape: Shape) -> bool:
        *outer, last = survey.axes
        if outer and shape.first.axis != last and not shape.spread:
            return False  # Its blocks would be columns.
        axis = outer[-1] if outer else last
        own = shape.along(axis)
        rows = own.lanes * own.copies * own.tiles
        return rows == 1 or rows * _pitch(survey, axis) <= self.target.l2_bytes // 2

    def _row_shapes(self, survey: Survey) -> Iterator[Shape]:
        *outer, last = survey.axes
        lanes = self.target.vector_bytes // survey.lane_bytes
        if not outer and lanes * _pitch(survey, last) > ROW_BYTES:
            yield Shape.over(Tiling(last, tiles=max(ROW_BYTES // _pitch(survey, last), 1)))
            return
        aligned = _array_along(survey, last)
        for copies in (2, 4, 1) if len(survey.sites) <= FEW_STATEMENTS else (1, 2):
            count = max(ROW_BYTES // _pitch(survey, outer[-1] if outer else last), 1)
            tiles = 0 if outer else -(-count // (lanes * copies))  # 0 stands for the whole row.
            shape = Shape.over(Tiling(last, lanes, copies, tiles, aligned=aligned))
            yield shape.with_axis(outer[-1], tiles=count) if outer else shape


class _Sweep(Schedule):
    def steps(self) -> Iterator[Step]:
        along, across = self.shape.first, self.shape.second
        strip = along.lanes * along.copies * along.tiles
        yield SweepRows(along.lanes, along.copies, along.aligned, across.tiles, strip)


def _array_along(survey: Survey, axis: str) -> str:
    """One that the axis walks, and best one that it writes."""
    given = (access for access in survey.accesses if access.array in survey.problem.sizes)
    along = [access for access in given if survey.stride(access, axis) == 1]
    return max(along, key=lambda access: access.kind == "store").array if along else ""


def _streams(survey: Survey) -> bool:
    """Whether a work-item has no long loop, and neighbours in a row are worth a vector."""
    *outer, last = survey.axes
    if outer and (survey.axes[last] < LONG_AXIS or last not in vector_axes(survey, LONG_AXIS)):
        return False
    trips = (
        prod(survey.trips(it.name) or LONG_LOOP for it in survey.around(n) if it.name)
        for n in survey.nests
    )
    return max(trips, default=0) < LONG_LOOP


def _pitch(survey: Survey, axis: str) -> int:
    """The most bytes by which a step along `axis` moves in any array argument."""
    given = (access for access in survey.accesses if access.array in survey.problem.sizes)
    return max((abs(survey.stride(it, axis) or 1) * it.type.size for it in given), default=4)
