"""What the planner decides."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

# Where a section can live.
CACHE = "cache"  # left where it is
REGISTERS = "registers"
SHARED = "shared"
L1 = "L1"  # packed into a buffer that fits this cache
L2 = "L2"
VECTOR_SCRATCHPAD = "vector scratchpad"
SCALAR_SCRATCHPAD = "scalar scratchpad"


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
    rotating: int = 0  # 1 where buffers have two halves, so that transfers overlap the work

    def tile(self) -> dict[str, int]:
        """The work-items that run at once, by axis."""
        first = {self.axis: self.copies * (1 if self.summed else self.lanes)}
        return first | (
            {self.second: self.second_lanes * self.second_copies} if self.second else {}
        )

    def block(self) -> dict[str, int]:
        tiles = {self.axis: self.tiles, self.second: self.second_tiles}
        return {axis: length * tiles[axis] for axis, length in self.tile().items()}

    def stated(self) -> dict[str, int | str]:
        """The fields that differ from their default."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}


@dataclass(frozen=True)
class Placement:
    """Where one section of an array lives."""

    section: str
    array: str
    level: str
    bytes: int
    reason: str


@dataclass(frozen=True)
class Plan:
    rank: int  # 0 is the optimum
    shape: Mapping[str, int | str]  # `Shape.stated()`
    placements: tuple[Placement, ...]
    predicted_ms: float
    solver_status: str
    gap: float
    general_ms: float  # what the same model predicts for the general mapping

    def tiling(self) -> Shape:
        return Shape(**self.shape)  # type: ignore[arg-type]
