"""Tells which of a program's launches run together, and counts the launches that a step saved."""

from collections.abc import Iterator

from tilewright import ir
from tilewright.analysis.programs.trace import trace_of
from tilewright.ir.walk import expressions
from tilewright.schedule.changes.replay import Applied
from tilewright.schedule.changes.scene import Scene, Teller, Told
from tilewright.schedule.steps.common import Step
from tilewright.schedule.steps.overlap import OverlapTiles
from tilewright.schedule.steps.programs import Wavefront


def launches_saved(scene: Scene, group: list[Applied[Step]]) -> str:
    """Empty unless there are fewer, and the scalars alone say how many."""
    if not scene.problem.kernel.is_program or len(group) > 1:
        return ""
    before, after = (_launches(scene, it) for it in (group[0].before, group[0].after))
    if before is None or after is None or after >= before:
        return ""
    return f"Launches in a call: {after:,} in place of {before:,}."


def _launches(scene: Scene, program: ir.Kernel) -> int | None:
    if any(isinstance(node, ir.Load) for node in expressions(program.body)):
        return None  # The data may steer the host.
    events = trace_of(program, scene.problem.scalars).events
    return len(events) if all(event.weight == 1 for event in events) else None


def _overlapped(scene: Scene, group: list[Applied[OverlapTiles]]) -> Iterator[Told]:
    for applied in group:
        step = applied.step
        trips = f"{step.depth} time steps of " * (step.depth > 1)
        window = " x ".join(map(str, step.window))
        text = f"Fused {trips}{scene.sites(step.sites)} into one launch. A block takes a tile of "
        text += f"{window} cells, with any halo, through all of them."
        yield Told(text, ("depth", "tile", "window"), launches_saved(scene, [applied]))


def _wavefronts(scene: Scene, group: list[Applied[Wavefront]]) -> Iterator[Told]:
    for step in (applied.step for applied in group):
        text = f"Ran up to {step.launches} launches of {scene.sites(step.sites)} as one wavefront, "
        text += f"in bands of {step.band_bytes // 1024} KiB, so that each finds rows in the cache."
        if step.folded:
            text += f" Only the live rows of {scene.source.names(step.folded)} are kept."
        yield Told(text, ("depth", "band KiB"))


TELLERS: dict[type[Step], Teller] = {OverlapTiles: _overlapped, Wavefront: _wavefronts}
