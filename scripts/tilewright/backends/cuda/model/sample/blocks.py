"""Picks the blocks that stand for a grid, and numbers their threads."""

from math import prod

import numpy as np

from tilewright.backends.cuda.model.sample.lanes import Values
from tilewright.ir import WARP_SIZE, Launch, Triple

_MIDDLE, _OFF_CENTRE = 0.47, (0.19, 0.83)  # no round parts, which would fall on tiles' edges
_LEAST_SHARE = 0.004  # of the grid, for an edge to be worth its lanes
_FEW_THREADS = 256


def sampled_blocks(launch: Launch) -> dict[Triple, float]:
    """Each with the share of the grid that it stands for. The second follows the first."""
    grid = launch.grid

    def at(part: float) -> list[int]:
        return [int(part * (length - 1)) for length in grid]

    edges, inner_share = [], 1.0
    for axis in (axis for axis in (2, 1, 0) if grid[axis] > 1):
        if (share := inner_share / grid[axis]) >= _LEAST_SHARE:
            edges.append(([*at(_MIDDLE)[:axis], grid[axis] - 1, *at(_MIDDLE)[axis + 1 :]], share))
            inner_share -= share
    inner = [at(_MIDDLE), at(_MIDDLE)]
    inner[1][next((axis for axis in range(3) if grid[axis] > 2), 0)] += max(grid) > 2
    inner += map(at, _OFF_CENTRE) if launch.threads_per_block <= _FEW_THREADS else ()
    shares: dict[Triple, float] = {}
    for (x, y, z), share in (*((it, inner_share / len(inner)) for it in inner), *edges):
        shares[x, y, z] = shares.get((x, y, z), 0) + share
    return shares


def special_registers(launch: Launch, blocks: list[Triple]) -> tuple[dict[str, Values], Values]:
    """Also gives the lanes that are threads, as each block is filled up to whole warps."""
    size = -(-launch.threads_per_block // WARP_SIZE) * WARP_SIZE
    thread = np.tile(np.arange(size, dtype=np.uint32), len(blocks))
    lane = thread % WARP_SIZE
    bit = np.uint32(1) << lane
    found = {"SR_LANEID": lane, "SR_EQMASK": bit, "SR_LTMASK": bit - 1, "SR_GEMASK": ~(bit - 1)}
    found |= {"SR_LEMASK": bit | bit - 1, "SR_GTMASK": ~(bit | bit - 1)}
    for axis, name in enumerate("XYZ"):
        found[f"SR_TID.{name}"] = thread // prod(launch.block[:axis]) % launch.block[axis]
        found[f"SR_CTAID.{name}"] = np.array([it[axis] for it in blocks], np.uint32).repeat(size)
    return found, thread < launch.threads_per_block
