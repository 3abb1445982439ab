"""Tells what became of the user's serial loops."""

from collections import defaultdict
from collections.abc import Iterator

from tilewright.ir.walk import loops_in
from tilewright.schedule.changes.replay import Applied
from tilewright.schedule.changes.scene import Scene, Teller, Told
from tilewright.schedule.changes.source import Source
from tilewright.schedule.steps.common import Lockstep, Reorder, Split, Step, Unroll, WriteOut
from tilewright.schedule.steps.gpu import WriteOutRuns
from tilewright.schedule.steps.nests import RewriteLoops


def _chunks(scene: Scene, group: list[Applied[Split]]) -> Iterator[Told]:
    """Other splits are told as the blocks, vectors and windows that they serve."""
    for step in (applied.step for applied in group if applied.step.shorten):
        text = f"Cut {scene.loops([step.loop])} into chunks of up to {step.factor} trips."
        yield Told(text, (f"chunk {step.loop}",))


def _interchanges(scene: Scene, group: list[Applied[Reorder]]) -> Iterator[Told]:
    serial = {n for n, loop in scene.source.outline.loops.items() if not loop.binding.is_parallel}
    for outer, *inner in (applied.step.loops for applied in group):
        if inner and serial >= {outer, *inner}:
            yield Told(f"Moved {scene.loops([outer])} outside {scene.loops(inner)}.")


def _lockstep(scene: Scene, group: list[Applied[Lockstep]]) -> Iterator[Told]:
    for name in (applied.step.loop for applied in group):
        loop = scene.origin(name)
        part = f"each {'trip' if loop == name else 'chunk'} of {scene.loops([loop])}"
        yield Told(f"Took {part} across the whole block before the next.", (f"lockstep {loop}",))


def _unrolling(scene: Scene, group: list[Applied[Unroll]]) -> Iterator[Told]:
    """A later step may have written the loop out, in which case that is told."""
    left = {loop.counter.name for loop in loops_in(scene.last.body) if loop.unroll > 1}
    left -= {applied.step.loop for applied in scene.of(WriteOutRuns)}
    by_factor = defaultdict(list)
    for step in (applied.step for applied in group if applied.step.loop in left):
        by_factor[step.factor].append(step.loop)
    for factor, loops in by_factor.items():
        yield Told(f"Had the compiler unroll {scene.loops(loops)} by {factor}.", ("unroll",))


def _writing_out(scene: Scene, group: list[Applied[WriteOut]]) -> Iterator[Told]:
    for name in (applied.step.loop for applied in group):
        loop = scene.origin(name)
        trips = "the trips" if loop == name else "groups of trips"
        text = f"Wrote out {trips} of {scene.loops([loop])}, so that their loads stand together."
        yield Told(text, (f"slide {loop}",))


def _rewrites(scene: Scene, group: list[Applied[RewriteLoops]]) -> Iterator[Told]:
    for applied in group:
        step, source = applied.step, Source(scene.problem, applied.before, scene.source.file)
        first, both = source.loops(step.loops[:1]), source.loops(step.loops[:2])
        texts = {
            "split": f"Split {first} in two, before trip {step.at}.",
            "distribute": f"Gave each of two parts of {first} a loop of its own.",
            "interchange": f"Interchanged {both}.",
            "fuse": f"Fused {both}.",
        }
        yield Told(texts[step.kind], ("rewritten",))


TELLERS: dict[type[Step], Teller] = {
    Split: _chunks,
    Reorder: _interchanges,
    Lockstep: _lockstep,
    Unroll: _unrolling,
    WriteOut: _writing_out,
    RewriteLoops: _rewrites,
}
