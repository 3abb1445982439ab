"""Tells where arrays were put, and how they are now read and written."""

from collections.abc import Iterable, Iterator

from tilewright import ir
from tilewright.analysis.accesses import Access
from tilewright.schedule.changes.replay import Applied
from tilewright.schedule.changes.reuse import reused_along
from tilewright.schedule.changes.scene import Scene, Teller, Told
from tilewright.schedule.changes.source import counted, listed
from tilewright.schedule.changes.traffic import copies_in, loads_by_loop, passed_to
from tilewright.schedule.steps import common
from tilewright.schedule.steps.common import Stage, Step
from tilewright.schedule.steps.gpu import Pipeline, StageRows, Widen
from tilewright.schedule.steps.lanes import PrefetchRows
from tilewright.schedule.steps.warps import LoadingWarps


def _staging(scene: Scene, group: list[Applied[Stage]]) -> Iterator[Told]:
    source = scene.source
    for applied in group:
        step, own = applied.step, _staged_accesses(scene, applied.step)
        array = source.arrays([step.array], own)
        if step.space == ir.Space.PRIVATE.value:
            text = f"Kept each work-item's part of {array} in registers."
        else:
            place = "a scratchpad" if scene.of(common.Transfer) else "a packed tile"
            place = "shared memory" if isinstance(step, StageRows) else place
            is_chunk = (loop := scene.origin(step.within)) != step.within
            when = f", anew for each chunk of {scene.loops([loop])}" if is_chunk else ""
            is_written = any(access.kind != "load" for access in own)
            verb, to = ("Kept", "in") if is_written else ("Copied", "to")
            text = f"{verb} a block's part of {array} {to} {place}{when}.{_why_staged(scene, own)}"
        yield Told(text, (f"place {step.array}",))


def _staged_accesses(scene: Scene, step: Stage) -> list[Access]:
    outline, moving = scene.source.outline, set(map(scene.origin, step.moves_with))
    own = [access for access in outline.accesses if access.array == step.array]
    tiled = {it.step.loop for it in scene.of(common.Split)} & outline.axes.keys()
    return [it for it in own if all(bool(outline.stride(it, a)) == (a in moving) for a in tiled)]


def _why_staged(scene: Scene, own: list[Access]) -> str:
    source = scene.source
    axes = [axis for axis, n in scene.block.items() if reused_along(source.outline, axis, n, own)]
    if axes:
        return f" It is reused there {listed(source.along(a).strip() for a in axes)}".rstrip() + "."
    for lanes in (it.step.loop for it in scene.of(common.Vectorise)):
        is_strided = all(abs(source.outline.stride(access, lanes) or 0) > 1 for access in own)
        if own and is_strided and not scene.of(common.Transfer):
            return " A vector's elements lie side by side there, which in the array they don't."
    return ""


def _arrays_behind(scene: Scene, names: Iterable[str]) -> list[str]:
    """The user's arrays among `names`, and those whose tiles are."""
    kernel = scene.problem.kernel
    own = scene.problem.sizes.keys() | {buffer.name for buffer in kernel.buffers}
    origins = {
        buffer.name: applied.step.array
        for applied in scene.of(Stage)
        for buffer in applied.after.buffers[len(applied.before.buffers) :]
    }
    return sorted({origins.get(name, name) for name in names} & own)


def _fewer_loads(scene: Scene, applied: Applied[Step]) -> tuple[list[str], str]:
    """The arrays that are loaded less often, and a count for the loop that saved most."""
    before, after = loads_by_loop(applied.before), loads_by_loop(applied.after)
    saved = {name: loads - after[name] for name, loads in before.items() if name in after}
    arrays = _arrays_behind(scene, (array for own in saved.values() for array in own))
    if not arrays:
        return [], ""
    name = max(saved, key=lambda name: saved[name].total())
    loop, known = scene.origin(name), scene.source.outline.loops
    is_users = loop in known and not known[loop].binding.is_parallel
    where = f"The body of {scene.loops([loop])}" if is_users else "A tile's code"
    now, was = counted(after[name].total(), "load"), before[name].total()
    return arrays, f"{where} has {now} in place of {was:,}."


def _decide_loads(scene: Scene) -> tuple[str, ...]:
    slides = (f"slide {loop}" for loop in scene.source.outline.loops)
    return *scene.along_any_axis("copies", "run"), *slides


def _shared_loads(scene: Scene, group: list[Applied[common.ShareLoads]]) -> Iterator[Told]:
    for arrays, count in (_fewer_loads(scene, applied) for applied in group):
        if arrays:
            text = f"Loaded values of {scene.source.arrays(arrays)} once for several uses."
            yield Told(text, count=count, affected_by=_decide_loads(scene))


def _wide_accesses(scene: Scene, group: list[Applied[Widen]]) -> Iterator[Told]:
    for applied in group:
        widths = [
            (array, copy.count * copy.source.type.size)
            for copy in copies_in(applied.after)
            for array in _arrays_behind(scene, (copy.source.array, copy.target.array))
        ]
        wide, (fewer, count) = sorted(dict(widths)), _fewer_loads(scene, applied)
        parts = []
        if wide:
            most = max(width for _, width in widths)
            arrays = scene.source.arrays(wide)
            parts.append(f"joined neighbouring accesses to {arrays}, up to {most} bytes at a time")
        if narrow := [array for array in fewer if array not in wide]:
            parts.append(f"loaded values of {scene.source.arrays(narrow)} once for several uses")
        if text := ", and ".join(parts):
            yield Told(f"{text[0].upper()}{text[1:]}.", (), count, _decide_loads(scene))


def _prefetching(scene: Scene, group: list[Applied[Step]]) -> Iterator[Told]:
    if arrays := passed_to(group[-1].after, "prefetch"):
        rows = "a later row of " * isinstance(group[0].step, PrefetchRows)
        text = f"Prefetched {rows}{scene.source.arrays(arrays)}, to hide the memory's latency."
        yield Told(text, ("prefetch",))


def _streaming(scene: Scene, group: list[Applied[Step]]) -> Iterator[Told]:
    before, after = (
        passed_to(kernel, "store_streaming", "stream")
        for kernel in (group[0].before, group[-1].after)
    )
    if arrays := [array for array in after if array not in before]:
        text = f"Wrote {scene.source.arrays(arrays)} past the caches"
        yield Told(f"{text}, which saves reading the old contents first.", ("streaming",))


def _filling_ahead(scene: Scene, group: list[Applied[Pipeline | LoadingWarps]]) -> Iterator[Told]:
    for step in (applied.step for applied in group):
        staged = [it.step.array for it in scene.of(Stage) if it.step.within == step.loop]
        how = "by `cp.async`" if step.asynchronous else "through registers"
        choices: tuple[str, ...] = ("rotating", "asynchronous")
        if isinstance(step, LoadingWarps):
            how, choices = f"{how} in {step.warps} extra warps", (*choices, "loading warps")
        tiles = f"the tiles of {scene.source.names(staged)}" if staged else "the tiles"
        text = f"Gave {tiles} {step.buffers} buffers, filled {how} while"
        yield Told(f"{text} an earlier chunk of {scene.loops([step.loop])} is worked on.", choices)


TELLERS: dict[type[Step], Teller] = {
    Stage: _staging,
    StageRows: _staging,
    common.ShareLoads: _shared_loads,
    Widen: _wide_accesses,
    common.Prefetch: _prefetching,
    PrefetchRows: _prefetching,
    common.StreamStores: _streaming,
    common.VectoriseCopies: _streaming,
    Pipeline: _filling_ahead,
    LoadingWarps: _filling_ahead,
}
