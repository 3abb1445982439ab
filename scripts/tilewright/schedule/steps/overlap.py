"""The step that fuses a program's launches on a GPU, and tiles its time."""

from tilewright import ir
from tilewright.schedule.steps.common import Step
from tilewright.transforms.programs.overlap.group import Groups
from tilewright.transforms.programs.overlap.host import overlap_tiles
from tilewright.transforms.programs.overlap.tiling import Tiling, fusion_of


class OverlapTiles(Step):
    sites: tuple[str, ...]  # launched in a row
    depth: int  # trips of the loop around them
    window: tuple[int, ...]  # a tile with its halo, outermost axis first
    points: int  # cells of a thread
    reuses: bool = False  # less shared memory, and twice the barriers

    def apply(self, kernel: ir.Kernel, problem: ir.Problem) -> ir.Kernel:
        group = Groups(kernel, problem).group(self.sites, self.depth)
        fusion = fusion_of(group, self.depth)
        return overlap_tiles(Tiling(fusion, self.window, self.points, self.reuses))

    def describe(self) -> str:
        trips = f"{self.depth} steps of " * (self.depth > 1)
        window = " x ".join(map(str, self.window))
        return (
            f"Fuse {trips}{', '.join(self.sites)} into one launch, on overlapped tiles of "
            f"{window} cells with {self.points} for each thread."
        )
