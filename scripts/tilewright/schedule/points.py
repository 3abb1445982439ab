"""The variants of a generated kernel. They are fast for any number of points."""

from collections.abc import Iterator, Sequence
from itertools import product

from tilewright.backends import CpuTarget, Target
from tilewright.ir import Problem
from tilewright.schedule.plans import SHARED, Plan
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.steps import common as steps
from tilewright.schedule.steps.points import KeepShared, ThreadPoints, TilePoints, UnrollTables
from tilewright.schedule.variants import KnobValues, Variant, ranked_variants
from tilewright.transforms.loops.points import COPY, LANE

_PREFETCH_TILES = (2, 0, 8)


def point_variants(problem: Problem, plans: Sequence[Plan], target: Target) -> list[Variant]:
    return ranked_variants(plans, _on_cpu if isinstance(target, CpuTarget) else _on_gpu)


def _on_cpu(plan: Plan) -> Iterator[tuple[Recipe, KnobValues]]:
    shape = plan.tiling()
    for unroll, ahead in product((1, 2), _PREFETCH_TILES):
        recipe = (
            TilePoints(shape.lanes, shape.copies, ahead),
            steps.Vectorise(LANE, shape.lanes),
            steps.Jam(COPY),
            *[UnrollTables(unroll)] * (unroll > 1),
        )
        yield recipe, {"unroll": unroll, "prefetch": ahead}


def _on_gpu(plan: Plan) -> Iterator[tuple[Recipe, KnobValues]]:
    shape = plan.tiling()
    shared = [KeepShared(p.array) for p in plan.placements if p.level == SHARED]
    for unroll in (0,) if shape.slide else (4, 2):
        yield (ThreadPoints(shape.lanes), *shared, UnrollTables(unroll)), {"unroll": unroll}
