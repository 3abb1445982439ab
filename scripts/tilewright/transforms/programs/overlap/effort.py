"""Counts what a tiling does at the configured sizes, for a cost model. Idle lanes count too."""

from dataclasses import dataclass
from math import prod

from tilewright.transforms.programs.overlap.stencils.stages import Box, Field
from tilewright.transforms.programs.overlap.tiling import Pass, Tiling

_TESTS = 6  # instructions for each cell, where a turn keeps to its region


@dataclass(frozen=True)
class Effort:
    """Of a launch, and from `operations` on of its average block, summed over the threads."""

    blocks: int
    moved_bytes: int  # of the fields, each element counted once
    held_bytes: int  # in a thread's registers
    operations: float
    other_instructions: float
    near_bytes: float  # to and from shared memory and the first-level cache
    cache_bytes: float  # to and from the second-level cache, with the halos
    barriers: float


def effort_of(tiling: Tiling) -> Effort:
    fusion = tiling.fusion
    extents = [extent.example for extent in fusion.group.anywhere.space.extents]
    tiles = [-(-extent // tile) for extent, tile in zip(extents, tiling.tile, strict=True)]
    inner = prod(max(count - 2, 0) for count in tiles) / prod(tiles)
    counts = _block(tiling, fusion.interior), _block(tiling, fusion.edge)
    mean = (inner * a + (1 - inner) * b for a, b in zip(*counts, strict=True))
    moved = 0
    for field in (*_loaded(tiling, fusion.interior), *fusion.stored):
        layout = fusion.group.layouts[field.array]
        moved += layout.length.example // layout.members * fusion.type_of(field).size
    return Effort(prod(tiles), moved, fusion.held_bytes * tiling.points, *mean)


def _loaded(tiling: Tiling, own: Pass) -> dict[Field, Box]:
    """A renewed field is loaded only where nothing writes it, which is mostly an edge."""
    return {it: box for it, box in own.loads.items() if it not in tiling.fusion.flow.renewed}


def _block(tiling: Tiling, own: Pass) -> tuple[float, ...]:
    fusion, window = tiling.fusion, prod(tiling.window)

    def cells(region: Box, lanes: int) -> int:
        pairs = zip(tiling.tile, region, strict=True)
        *outer, inner = (max(tile + high - low, 0) for tile, (low, high) in pairs)
        return prod(outer) * (lanes or inner)

    operations = others = near = cache = barriers = 0.0
    tile = ((0, 0),) * len(tiling.tile)
    for field, region in (*_loaded(tiling, own).items(), *((it, tile) for it in fusion.stored)):
        members = fusion.group.layouts[field.array].members
        moved = cells(region, 0) * fusion.type_of(field).size
        others, near, cache = others + 3 * window, near + moved * members, cache + moved
    for phase, slots in zip(own.phases, fusion.slots(own, tiling.reuses), strict=True):
        published = [type.size for (type, _), is_new in slots.values() if is_new]
        others, near = others + window * len(published), near + window * sum(published)
        barriers += bool(published) * (1 + tiling.reuses)
        for turn, region in phase.turns:
            work = turn.stage.work
            is_thin = any(depths != (None, None) for depths in turn.stage.confined)
            is_whole = own is fusion.interior and turn.stage.is_harmless
            count = 0 if is_thin else window if is_whole else cells(region, tiling.window[-1])
            loads = work.far_loads + work.loads_in_line / tiling.points
            operations += count * work.operations
            others += count * loads + window * _TESTS * (not is_whole)
            near += count * loads * work.element_bytes
    return operations, others, near, cache, barriers
