"""Finds the *rows* of a tuned kernel: the outer blocks, of which a wavefront runs a few at a time.

    for y_block < (H + 1) / 2 { for x_block ... }

Here a row holds 2 values of `y`. A kernel of three axes numbers its rows over the outer two.
"""

from dataclasses import dataclass
from math import prod

from tilewright import ir
from tilewright.analysis.indices.facts import Facts, regular_trips
from tilewright.analysis.indices.sizes import as_configured
from tilewright.analysis.waiting import waits_in
from tilewright.analysis.work import sites
from tilewright.ir.walk import contains, loops_in
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.steps.common import Align, Split
from tilewright.schedule.steps.lanes import SweepRows
from tilewright.transforms.nests import grid_of, perfect_nest, tiles_of


@dataclass(frozen=True)
class RowAxis:
    """Block `b` has the values of `counter` from `length * b - slack` to `length * b + length`."""

    counter: str
    items: ir.Expr
    count: ir.Expr  # of blocks
    length: int
    slack: int


@dataclass(frozen=True)
class Bands:
    plain: ir.Kernel  # as it was specialised
    axes: tuple[RowAxis, ...]

    @property
    def work_of_row(self) -> float:
        """An estimate, in operations at the configured sizes."""
        parts = sites(as_configured(self.plain).body)
        rows = prod(Facts().congruent(axis.count).example for axis in self.axes)
        grid = perfect_nest(self.plain.body, ir.Binding.ITEMS, ir.Binding.BLOCKS)[0]
        items = prod(Facts().congruent(loop.count).example for loop in grid)
        return items * sum(1 + it.operations for it in parts) / max(rows, 1)


def bands_of(tuned: ir.Kernel, problem: ir.Problem, recipe: Recipe) -> Bands | None:
    """None if the kernel must run whole."""
    blocks = perfect_nest(grid_of(tuned), ir.Binding.BLOCKS)[0]
    grids = sum(loop.binding is ir.Binding.BLOCKS for loop in loops_in(tuned.body))
    if not recipe or not blocks or grids > len(blocks) or waits_in(problem.kernel):
        return None
    if contains(tuned.body, ir.Report | ir.Fence):
        return None
    plain = recipe[0].apply(problem.kernel, problem)
    grid = perfect_nest(plain.body, ir.Binding.ITEMS, ir.Binding.BLOCKS)[0]
    if sweep := next((step for step in recipe if isinstance(step, SweepRows)), None):
        lengths = [*[1] * (len(grid) - 2), sweep.rows] if len(grid) > 1 else [sweep.strip]
        own = zip(grid, blocks[:2], lengths, strict=False)
        return Bands(
            plain, tuple(RowAxis(a.counter.name, a.count, b.count, n, 0) for a, b, n in own)
        )
    axes = [_axis(loop, grid, recipe) for loop in blocks[: min(max(len(blocks) - 1, 1), 2)]]
    return Bands(plain, tuple(filter(None, axes))) if all(axes) else None


def _axis(block: ir.For, grid: list[ir.For], recipe: Recipe) -> RowAxis | None:
    for loop in grid:
        name = loop.counter.name
        first = next((s for s in recipe if isinstance(s, Split) and s.loop == name), None)
        if block.counter.name != (first.outer if first else name):
            continue
        slack = sum(s.lanes - 1 for s in recipe if isinstance(s, Align) and s.axis == name)
        length, items = first.factor if first else 1, regular_trips(loop)
        # Had a later step moved the loop's start, its count would have changed too.
        if items is not None and regular_trips(block) == tiles_of(items + slack, length):
            return RowAxis(name, loop.count, block.count, length, slack)
    return None
