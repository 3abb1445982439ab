"""Tells how the work-items were laid out: in blocks, threads, vectors and register tiles."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import prod

from tilewright import ir
from tilewright.analysis.effects import is_free, written_arrays
from tilewright.ir.walk import loops_in, statements
from tilewright.schedule.changes.replay import Applied, is_interior_test
from tilewright.schedule.changes.reuse import reused_along
from tilewright.schedule.changes.scene import Scene, Teller, Told, choices_along
from tilewright.schedule.changes.source import counted, listed
from tilewright.schedule.steps.common import Bind, Jam, Peel, Specialise, Step, Vectorise
from tilewright.schedule.steps.gpu import ShareLoops
from tilewright.transforms.normalise.specialise import findings
from tilewright.transforms.normalise.symbols import sizes_of

_UNDONE = {
    "copy": "read the arrays in place of their copies",
    "reduction": "made a plain loop of its reduction",
    "scan": "made a plain loop of its scan",
}


def _specialising(scene: Scene, group: list[Applied[Specialise]]) -> Iterator[Told]:
    (applied,), sizes = group, sizes_of(scene.problem).items()
    if fixed := [f"`{name} = {value}`" for name, value in sizes if name not in applied.step.open]:
        choices = () if applied.step.multiples else ("pinned",)  # which covers those too
        yield Told(f"Fixed {listed(fixed)} in the code.", choices)
    if applied.step.undone:
        yield Told(_undoing(scene, applied), ("undone",))
    elif arrays := _kept_in_registers(applied):
        element = f"the element of {scene.first_source.arrays(arrays)} that a loop updates"
        yield Told(f"Kept {element} in a register, and stored it after the loop.")


def _kept_in_registers(applied: Applied[Specialise]) -> list[str]:
    """The arrays that one of the user's loops wrote, and no longer does."""
    if applied.before.is_program:
        return []
    own = (stmt for stmt in statements(applied.before.body) if isinstance(stmt, ir.While))
    was = {loop.position: written_arrays(loop.body) for loop in own if loop.position}
    for loop in loops_in(applied.after.body):
        if loop.position in was and not loop.binding.is_parallel:
            gone = was[loop.position] - written_arrays(loop.body)
            if arrays := gone & written_arrays(applied.after.body):
                return sorted(arrays)
    return []


def _undoing(scene: Scene, applied: Applied[Specialise]) -> str:
    source, before, after = scene.first_source, applied.before, applied.after
    if is_free(before):
        axes = [loop for loop in loops_in(after.body) if loop.binding.is_parallel and loop.position]
        if not axes:
            return "Recovered plain axes from the way in which your threads divide the work."
        loops = source.loops(loop.counter.name for loop in axes)
        return f"Made the trips of {loops} work-items of their own, which can be tiled."
    waits = (stmt for stmt in statements(before.body) if isinstance(stmt, ir.Barrier | ir.Warp))
    text = f"Undid your threads' cooperation{source.lines(stmt.position for stmt in waits)}"
    found = findings(scene.problem, applied.step.symbols)
    done = [words for finding, words in _UNDONE.items() if finding in found]
    kept = {buffer.name for buffer in after.buffers}
    if gone := sorted(before.buffers_in(ir.Space.SHARED) - kept):
        done.append(f"dropped {source.names(gone)}")
    items = counted(source.outline.items, "independent work-item")
    return f"{text}{f': {listed(done)}' if done else ''}. That leaves {items}."


def _binding(scene: Scene, _: list[Applied[Bind]]) -> Iterator[Told]:
    if not scene.source.outline.is_free:
        return  # Its blocks stay as they were.
    spans = scene.block
    threads = (it for it in loops_in(scene.last.body) if it.binding is ir.Binding.THREADS)
    counts = {loop.counter.name: loop.fixed_trips or 1 for loop in threads}
    text = f"Cut the work into blocks of {_extent(scene, spans)}"
    text += f", with {counted(prod(counts.values()), 'thread')} in each." if counts else "."
    if shared := _sharing(scene, spans):
        text += f" Within a block, {shared}."
    names = ("tiles", "lanes") if counts else ("tiles",)
    choices = scene.along_any_axis(*names)
    yield Told(text, choices, affected_by=scene.along_any_axis("lanes", "copies"))


def _extent(scene: Scene, spans: Mapping[str, int], unit: str = "work-item") -> str:
    """Such as "6 work-items along `row` by 64 along `col`"."""
    along = scene.source.along
    if not (long := [(axis, span) for axis, span in spans.items() if span > 1]):
        return f"one {unit}"
    (axis, span), *others = long
    return " by ".join(
        [counted(span, unit) + along(axis), *(f"{n:,}{along(other)}" for other, n in others)]
    )


def _sharing(scene: Scene, spans: Mapping[str, int]) -> str:
    source, axes = scene.source, defaultdict(list)
    for axis, span in spans.items():
        if arrays := reused_along(source.outline, axis, span):
            axes[tuple(arrays)].append(source.along(axis).strip())
    parts = [
        f"{source.arrays(arrays)} {'is' if len(arrays) == 1 else 'are'} reused {listed(ways)}"
        for arrays, ways in axes.items()
    ]
    return ", and ".join(part.strip() for part in parts)


def _vectors(scene: Scene, group: list[Applied[Vectorise]]) -> Iterator[Told]:
    for step in (applied.step for applied in group):
        if step.loop in scene.source.outline.axes:  # A mechanism's are told with its tiles.
            items = _extent(scene, {step.loop: step.lanes})
            yield Told(f"Made {items} the lanes of a vector.", choices_along(step.loop, "lanes"))


def _register_tile(scene: Scene, group: list[Applied[Jam]]) -> Iterator[Told]:
    copies: dict[str, int] = defaultdict(lambda: 1)
    for applied in group:
        own = (it for it in loops_in(applied.before.body) if it.counter.name == applied.step.loop)
        copies[scene.origin(applied.step.loop)] *= max(loop.fixed_trips or 1 for loop in own)
    axes = scene.source.outline.axes
    if not (spans := {axis: copies[axis] for axis in axes if copies[axis] > 1}):
        return
    lanes = {it.step.loop: it.step.lanes for it in scene.of(Vectorise)}
    tile = _extent(scene, {axis: copies[axis] * lanes.get(axis, 1) for axis in axes})
    many = prod(spans.values())
    is_threaded = any(it.binding is ir.Binding.THREADS for it in loops_in(scene.last.body))
    how = f", as {many} vectors" * bool(lanes)
    stream = "each thread" if is_threaded else "one instruction stream"
    text = f"Ran {tile} side by side in {stream}{how}, so that their instructions can overlap."
    yield Told(text, tuple(name for axis in spans for name in choices_along(axis, "copies")))


def _teams(scene: Scene, group: list[Applied[ShareLoops]]) -> Iterator[Told]:
    for applied in group:
        before, after = (
            {loop.counter.name: loop.count for loop in loops_in(kernel.body)}
            for kernel in (applied.before, applied.after)
        )
        serial = (n for n, it in scene.source.outline.loops.items() if not it.binding.is_parallel)
        if shared := [name for name in serial if before.get(name) != after.get(name)]:
            text = f"Shared the trips of {scene.loops(shared)} among {applied.step.lanes} threads"
            choices = tuple(f"{what} {name}" for name in shared for what in ("lanes", "run"))
            yield Told(f"{text} for each work-item.", choices)


def _edges(_: Scene, group: list[Applied[Peel]]) -> Iterator[Told]:
    """Peeling also tidies up, so a kernel with no edge may have changed."""
    if any(is_interior_test(stmt, it.step) for it in group for stmt in statements(it.after.body)):
        yield Told("Gave the interior its own code, apart from the tiles that meet an edge.")


TELLERS: dict[type[Step], Teller] = {
    Specialise: _specialising,
    Bind: _binding,
    Vectorise: _vectors,
    Jam: _register_tile,
    ShareLoops: _teams,
    Peel: _edges,
}
