"""What the length of a tile's code costs, so that copies which share little are not made.

Long code is fetched anew for a short call, and outgrows the cache of decoded instructions in a long
one. It also keeps a first call waiting for the compiler.
"""

from functools import lru_cache
from math import prod

from tilewright.analysis.survey import Survey
from tilewright.analysis.work import operations_in
from tilewright.backends.cpu.costs.tiles import TiledGrid
from tilewright.ir import Body, For
from tilewright.ir.walk import expressions_of

COLD = 10  # cycles for an instruction that a core has yet to fetch
HALF_SPEED = 10_000  # instructions
SHORT_LOOP, MOST_WRITTEN_OUT = 16, 32  # trips that a compiler writes out, of one loop and of a nest
ALIGNED = 1.25  # times the code, as a row also begins with a tile under masks
IN_TURNS = 16  # instructions, for an access that lanes make one by one


def code_cycles(grid: TiledGrid, arithmetic: float) -> float:
    length = _instructions(grid.survey) * grid.shape.copies
    length *= ALIGNED if grid.shape.first.aligned else 1
    return length * (COLD * grid.target.cores + arithmetic / HALF_SPEED)


@lru_cache(maxsize=4)
def _instructions(survey: Survey) -> float:
    """Of one work-item."""

    def written_out(around: Body) -> int:
        loops = (it for it in around if isinstance(it, For) and not it.binding.is_parallel)
        names = (it.counter.name for it in loops if it.counter.name not in survey.open_loops)
        short = (trips for trips in map(survey.trips, names) if 0 < trips <= SHORT_LOOP)
        return min(prod(short), MOST_WRITTEN_OUT)

    operations = sum(
        sum(map(operations_in, expressions_of(site.statement))) * written_out(site.around)
        for site in survey.sites
    )
    return operations + sum(
        (IN_TURNS if access.kind == "atomic" else 1) * written_out(access.around)
        for access in survey.accesses
    )
