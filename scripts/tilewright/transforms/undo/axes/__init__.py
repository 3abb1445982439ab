"""Finds the axes of a free kernel that its author left as serial loops, and makes them regular."""

from tilewright.ir import Kernel
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.undo.axes.neighbours import with_centres_reused, with_plain_neighbours
from tilewright.transforms.undo.axes.promotion import promoted
from tilewright.transforms.undo.axes.triangles import with_common_starts, with_diagonals_sunk


def recovered_axes(kernel: Kernel, relaxed: bool = False) -> Kernel:
    plain = with_plain_neighbours(kernel)
    while wider := promoted(plain):
        plain = with_plain_neighbours(tighten_loops(wider))
    plain = plain if plain is kernel else with_centres_reused(plain)
    return with_diagonals_sunk(with_common_starts(plain, relaxed))
