"""What divisions and special functions cost beyond, or short of, their count of operations.

The divider works beside the vector pipes, so a loop takes as long as the busier of the two. A
vector function is a long chain of operations, which only other copies of a tile can overlap. And
what has no vector form is done for one lane after another.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from tilewright.analysis.survey import Survey
from tilewright.analysis.uniformity import varies
from tilewright.analysis.work import (
    divider_operations,
    is_series,
    own_operations,
    runs_of,
    takes_turns,
)
from tilewright.backends.cpu.batches import MOST_TOGETHER
from tilewright.backends.cpu.costs.arithmetic import OPERATION
from tilewright.backends.cpu.costs.tiles import TiledGrid
from tilewright.ir import For
from tilewright.ir.walk import nodes_of

LONE_SERIES = 0.3  # what a chain takes longer, as a part of its operations, with no other beside it


@dataclass
class _Use:
    """Of one work-item in one loop, in multiply-adds."""

    operations: float = 0
    divisions: float = 0  # the part of `operations` that stands for them
    divider: float = 0
    series: float = 0
    in_turns: float = 0


def unit_cycles(grid: TiledGrid) -> float:
    """To be added to `arithmetic_cycles`. It may be negative."""
    shape, total = grid.shape, 0.0
    batches = -(-shape.copies // MOST_TOGETHER)
    for loops, use in _uses(grid.survey, grid.target.vector_bytes).items():
        is_spread = not set(loops).isdisjoint(shape.spread)
        lanes = shape.lanes if is_spread or not shape.spread else 1
        extra = max(use.operations - use.divisions, use.divider) - use.operations
        extra += use.series * LONE_SERIES * (batches / shape.copies - 1 / MOST_TOGETHER)
        extra += use.in_turns * (lanes - 1)
        total += extra / (lanes if is_spread else 1)
    return total * shape.copies * OPERATION * grid.tiles


@lru_cache(maxsize=4)
def _uses(survey: Survey, vector_bytes: int) -> dict[tuple[str, ...], _Use]:
    """By the counted loops around. Those that use no special unit are left out."""
    uses: dict[tuple[str, ...], _Use] = defaultdict(_Use)
    varying = set().union(*survey.varying.values())
    for site in survey.sites:
        use = uses[tuple(it.counter.name for it in site.serial_loops if isinstance(it, For))]
        use.operations += site.operations
        runs = runs_of(site.around)
        for node in nodes_of(site.statement):
            own = own_operations(node) * runs
            if takes_turns(node):
                use.in_turns += own * varies(node, varying)
            elif divider := divider_operations(node, vector_bytes):
                use.divider += divider * runs
                use.divisions += own - runs
            elif is_series(node):
                use.series += own
    return {loops: use for loops, use in uses.items() if use.divider or use.series or use.in_turns}
