"""The variants of a generated kernel. They are fast for any number of points."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import product

from tilewright.ir import Problem
from tilewright.recipes import steps
from tilewright.recipes.plans import SHARED, Plan
from tilewright.recipes.point_steps import KeepShared, ThreadPoints, TilePoints, UnrollTables
from tilewright.recipes.recipe import GENERAL, Recipe, to_json
from tilewright.recipes.variants import Variant
from tilewright.targets import CpuTarget, Target
from tilewright.transforms.points import COPY, LANE

_KNOB_HANDICAP = 1.05
_PREFETCH_TILES = (2, 0, 8)

_Knobs = dict[str, int]


def point_variants(problem: Problem, plans: Sequence[Plan], target: Target) -> list[Variant]:
    """The general mapping, then every plan's first variant, then their others."""
    recipes = _on_cpu if isinstance(target, CpuTarget) else _on_gpu
    found: dict[str, tuple[int, Variant]] = {}
    for plan in plans:
        for place, (recipe, knobs) in enumerate(recipes(plan)):
            name = hashlib.sha256(to_json(recipe).encode()).hexdigest()[:10]
            choices = asdict(plan.tiling()) | knobs
            choices |= {f"place {p.section}": p.level for p in plan.placements}
            predicted = plan.predicted_ms * (_KNOB_HANDICAP if place else 1)
            found.setdefault(name, (place, Variant(name, plan.rank, recipe, choices, predicted)))
    general = Variant("general", None, GENERAL, {}, plans[0].general_ms if plans else 0.0)
    ranked = (variant for _, variant in sorted(found.values(), key=lambda row: row[0]))
    return [general, *ranked]


def _on_cpu(plan: Plan) -> Iterator[tuple[Recipe, _Knobs]]:
    shape = plan.tiling()
    for unroll, ahead in product((1, 2), _PREFETCH_TILES):
        recipe = (
            TilePoints(shape.lanes, shape.copies, ahead),
            steps.Vectorise(LANE, shape.lanes),
            steps.Jam(COPY),
            *[UnrollTables(unroll)] * (unroll > 1),
        )
        yield recipe, {"unroll": unroll, "prefetch": ahead}


def _on_gpu(plan: Plan) -> Iterator[tuple[Recipe, _Knobs]]:
    shape = plan.tiling()
    shared = [KeepShared(p.array) for p in plan.placements if p.level == SHARED]
    for unroll in (0,) if shape.slide else (4, 2):
        yield (ThreadPoints(shape.lanes), *shared, UnrollTables(unroll)), {"unroll": unroll}
