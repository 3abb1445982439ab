"""How many tiles and blocks a shape makes of the grid, and how evenly the cores share them."""

from tilewright.backends.cpu.target import CpuTarget
from tilewright.plan.footprints import Footprints
from tilewright.schedule.shapes import Shape

CYCLES_PER_MS = 3.0e6
LINE, PAGE = 64, 4096


class TiledGrid:
    def __init__(self, footprints: Footprints, target: CpuTarget, shape: Shape) -> None:
        survey, first = footprints.survey, shape.first
        self.survey, self.footprints, self.target, self.shape = survey, footprints, target, shape
        self.tile, self.block = shape.tile(), shape.block()
        self.tiles = footprints.count(self.tile) * (
            1 + bool(first.aligned) * first.lanes / survey.axes[first.axis]
        )
        self.blocks = footprints.count(self.block) if survey.is_free else survey.blocks
        # Cores take blocks as they come free, so the last ones leave some idle.
        turns = -(-self.blocks // target.cores) + 0.25
        if any(survey.loops[name].binding.is_parallel for name in survey.open_loops):
            turns = self.blocks / target.cores + 0.75  # They won't divide evenly at other sizes.
        self.ms_per_cycle = turns / self.blocks / CYCLES_PER_MS
