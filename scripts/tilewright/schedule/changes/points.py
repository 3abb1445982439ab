"""Tells how the points of a mechanism were laid out, and how warps divide a kernel's work."""

from collections.abc import Iterator

from tilewright import ir
from tilewright.schedule.changes.replay import Applied
from tilewright.schedule.changes.scene import Scene, Teller, Told, choices_along
from tilewright.schedule.changes.source import counted
from tilewright.schedule.changes.traffic import passed_to
from tilewright.schedule.steps.common import Step
from tilewright.schedule.steps.points import TilePoints, UnrollTables
from tilewright.schedule.steps.warps import SpecialiseWarps


def _tiles(scene: Scene, group: list[Applied[TilePoints]]) -> Iterator[Told]:
    for applied in group:
        step, (axis,) = applied.step, scene.source.outline.axes
        text = f"Computed {step.lanes * step.copies} points at a time, as "
        text += f"{counted(step.copies, 'vector')} of {step.lanes} lanes"
        text += ", which use the same constants."
        yield Told(text, choices_along(axis, "lanes", "copies"))
        if arrays := passed_to(applied.after, "prefetch"):
            ahead = f"{step.ahead * step.lanes * step.copies} points ahead"
            yield Told(f"Prefetched {scene.source.names(arrays)} {ahead}.", ("prefetch",))


def _tables(_: Scene, group: list[Applied[UnrollTables]]) -> Iterator[Told]:
    for step in (applied.step for applied in group):
        how = f"{step.factor} times" if step.factor else "wholly, so that indices become constants"
        yield Told(f"Had the compiler unroll the loops over tables {how}.", ("unroll",))


def _warps(scene: Scene, group: list[Applied[SpecialiseWarps]]) -> Iterator[Told]:
    items = "points" if scene.problem.kernel.language == "generated" else "work-items"
    for step in (applied.step for applied in group):
        text = f"Divided the work of each {ir.WARP_SIZE * step.copies} {items} among {step.warps} "
        text += "warps, so that a thread holds only its warp's share of the values."
        yield Told(text, ("warps",))


TELLERS: dict[type[Step], Teller] = {
    TilePoints: _tiles,
    UnrollTables: _tables,
    SpecialiseWarps: _warps,
}
