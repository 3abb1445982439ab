"""Gives tiles several slots that take turns, so that one is filled while another is used.

    for t { fill(tile, t);  work(tile) }
becomes, with two slots,
    fill(tile[0], 0)
    for t { if (t + 1 < count) fill(tile[(t + 1) % 2], t + 1);  work(tile[t % 2]) }

How a fill is started and waited for is the caller's: `pipeline` has a GPU's copies, and
`transfers` a DMA engine's.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

from tilewright.analysis.effects import touched_arrays
from tilewright.analysis.indices.facts import regular_trips
from tilewright.ir import Body, Expr, For, Kernel
from tilewright.ir.build import guarded, integer, scaled, wide
from tilewright.transforms.nests import reindex, trips_at, with_buffers


def can_rotate(loop: For, tiles: Set[str], other_code: Body) -> bool:
    """Whether it is known which trips will come, and only they use the tiles."""
    return regular_trips(loop) is not None and tiles.isdisjoint(touched_arrays(other_code))


def with_slots(kernel: Kernel, pitches: Mapping[str, int], slots: int) -> Kernel:
    tiles = (buffer for buffer in kernel.buffers if buffer.name in pitches)
    return with_buffers(kernel, (replace(b, size=slots * pitches[b.name]) for b in tiles))


@dataclass(frozen=True)
class Rotation:
    loop: For
    pitches: Mapping[str, int]  # for each tile, the elements from one slot to the next
    slots: int

    def in_slot(self, body: Body, trip: Expr) -> Body:
        slot = wide("%", trip, self.slots)
        return reindex(body, self.pitches, lambda tile, i: scaled(slot, self.pitches[tile], i))

    def prologue(self, fill: Body) -> list[Body]:
        """`fill`, for each of the trips that no earlier trip prepares."""
        return [self._for_trip(fill, integer(trip)) for trip in range(self.slots - 1)]

    def ahead(self, fill: Body) -> Body:
        """`fill`, for the later trip that gets the slot which the last trip used."""
        return self._for_trip(fill, wide("+", self.loop.counter, self.slots - 1))

    def _for_trip(self, body: Body, trip: Expr) -> Body:
        body = self.in_slot(trips_at(replace(self.loop, body=body), [trip]), trip)
        return guarded(wide("<", trip, self.loop.count), body)
