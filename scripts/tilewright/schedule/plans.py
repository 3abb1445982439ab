"""What the planner decides."""

from dataclasses import dataclass, fields, replace
from typing import Self

from tilewright.records.results import PlanRow
from tilewright.transforms.normalise.symbols import Symbols

# Where a section can live.
CACHE = "cache"  # left where it is
REGISTERS = "registers"
SHARED = "shared"
L1 = "L1"  # packed into a buffer that fits this cache
L2 = "L2"
VECTOR_SCRATCHPAD = "vector scratchpad"
SCALAR_SCRATCHPAD = "scalar scratchpad"

INFEASIBLE = "infeasible"  # the status of a plan that only says which limit no shape fits


@dataclass(frozen=True)
class Shape:
    """How a kernel's work-items are tiled.

    Along `axis`, `lanes` neighbours are vector lanes or threads, each of which runs `copies`
    work-items at once, and a block walks `tiles` such tiles in turn. Likewise along `second`.
    """

    axis: str
    lanes: int
    copies: int = 1
    tiles: int = 1
    second: str = ""
    second_lanes: int = 1
    second_copies: int = 1
    second_tiles: int = 1
    run: int = 1  # how many of a thread's copies are neighbours
    chunk: int = 0  # trips of the main loop that one staged copy serves; 0 for all
    lockstep: str = ""  # a serial loop of which the whole block takes a chunk, or a trip, at a time
    aligned: str = ""  # an array on whose vector boundaries the tiles start
    slide: str = ""  # a serial loop that is written out, so that copies share a window
    summed: str = ""  # a serial loop whose sum is split over the lanes, in place of `axis`
    resident: int = 0  # blocks on a multiprocessor
    rotating: int = 0  # a tile's buffers beyond the first, so that transfers overlap the work
    third: str = ""  # on a GPU, an axis along which each thread runs `third_copies` work-items
    third_copies: int = 1
    warp_lanes: int = 0  # on a GPU, a warp's threads along `axis`; 0 for as many as there are
    teams: int = 1  # on a GPU, groups of `lanes` threads in a block, each with a sum of its own
    asynchronous: int = 0  # 1 where rotating buffers are filled by `cp.async`
    blocks: int = 1  # of a group kernel's own blocks along x, run as one
    second_blocks: int = 1
    warps: int = 0  # on a GPU, the warps that divide the work of 32 work-items among them
    buffer: int = 0  # values that those warps can have on their way to each other
    phased: int = 0  # 1 where sections come and go between loop nests, and share their space

    def tile(self) -> dict[str, int]:
        """The work-items that run at once, by axis."""
        lengths = {self.axis: self.copies * (self.teams if self.summed else self.lanes)}
        if self.second:
            lengths[self.second] = self.second_lanes * self.second_copies
        if self.third:
            lengths[self.third] = self.third_copies
        return lengths

    def block(self) -> dict[str, int]:
        tiles = {self.axis: self.tiles, self.second: self.second_tiles}
        return {axis: length * tiles.get(axis, 1) for axis, length in self.tile().items()}

    def stated(self) -> dict[str, int | str]:
        """The fields that differ from their default."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}


class Plan(PlanRow):
    def tiling(self) -> Shape:
        return Shape(**self.shape)  # type: ignore[arg-type]

    @property
    def symbols(self) -> Symbols:
        return Symbols(self.open, tuple(self.multiples.items()), self.undone)

    def leaving_open(self, symbols: Symbols) -> Self:
        multiples = dict(symbols.multiples)
        return replace(self, open=symbols.open, multiples=multiples, undone=symbols.undone)


def specialises_warps(plan: Plan) -> bool:
    return "warps" in plan.shape
