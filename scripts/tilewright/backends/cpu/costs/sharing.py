"""The arithmetic that the copies of a register tile share.

    sum += (x[n][a] - mean[a]) * (x[n][b] - mean[b])

has three operations, but a tile of 4 by 6 copies does each subtraction only 4 or 6 times.
"""

from collections import defaultdict
from functools import lru_cache
from math import prod

from tilewright.analysis.survey import Nest, Survey
from tilewright.analysis.uniformity import varies
from tilewright.analysis.work import fused, runs_of
from tilewright.ir import Expr
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import expressions_of
from tilewright.schedule.shapes import Shape

_Counts = dict[frozenset[str], float]  # a work-item's operations, by the axes that they vary along


def saved_operations(survey: Survey, shape: Shape, nest: Nest | None) -> float:
    """Of one tile, in a nest's own statements or outside all loops."""
    saved = 0.0
    for axes, operations in _shared(survey).get(id(nest.loop) if nest else 0, {}).items():
        times = prod(it.copies for it in shape.axes if it.axis in axes)
        # A scalar that differs between copies must also be spread over the lanes.
        is_splat = bool(axes) and not shape.spread and shape.first.axis not in axes
        saved += operations * max(shape.copies - times * (1 + is_splat), 0)
    return saved


def float_operations(survey: Survey) -> float:
    """Of one work-item. Most of its other operations only serve the edges of the grid."""
    return sum(sum(counts.values()) for counts in _shared(survey).values())


@lru_cache(maxsize=4)
def _shared(survey: Survey) -> dict[int, _Counts]:
    """By the innermost loop around."""
    found: dict[int, _Counts] = defaultdict(lambda: defaultdict(float))

    def count(expr: Expr, counts: _Counts, runs: float) -> frozenset[str]:
        own, parts = fused(expr)
        if not parts:
            return frozenset(axis for axis, names in survey.varying.items() if varies(expr, names))
        axes = frozenset[str]().union(*(count(part, counts, runs) for part in parts))
        counts[axes] += own * runs * scalar_of(expr.type).is_float
        return axes

    for site in survey.sites:
        counts = found[id(site.serial_loops[-1]) if site.serial_loops else 0]
        for expr in expressions_of(site.statement):
            count(expr, counts, runs_of(site.around))
    return found
