"""A shape is a tiling for each grid axis, a schedule for each loop, and choices for the whole.

    Shape(
        (Tiling("col", lanes=16, copies=2), Tiling("row", copies=6, tiles=8)),
        (LoopSchedule("k", chunk=256),),
    )

Plans store it flat, and the search sees it so:

    axis = col, lanes = 16, copies = 2, second = row, second_copies = 6, second_tiles = 8,
    chunk k = 256

A planner makes shapes by the thousand, so their parts are plain tuples.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple, Self

Flat = dict[str, int | str]

_PLACES = ("", "second", "third")  # of an axis in a shape, as its flat names begin


class Tiling(NamedTuple):
    """How the work-items along one axis of the grid are tiled."""

    axis: str
    lanes: int = 1  # neighbours that are vector lanes or threads
    copies: int = 1  # work-items that each of those runs at once
    tiles: int = 1  # of `lanes * copies` work-items, which a block walks in turn
    run: int = 1  # how many of a thread's copies are neighbours
    warp_lanes: int = 0  # on a GPU, a warp's threads along it; 0 for as many as there are
    aligned: str = ""  # an array on whose vector boundaries the tiles start


class LoopSchedule(NamedTuple):
    """How the trips of one loop are run."""

    loop: str
    lanes: int = 1  # vector lanes or threads over which its trips are spread
    run: int = 1  # neighbouring trips that each of those takes at once
    copies: int = 1  # trips that run as one, such as a group kernel's own blocks
    chunk: int = 0  # trips that one staged copy serves; 0 for all
    lockstep: bool = False  # the whole block takes a chunk, or a trip, at a time
    slide: bool = False  # it is written out, so that copies share a window
    vectors: int = 1  # on a CPU, of spread trips at a time, each with totals of its own


UNTILED = Tiling("")


@dataclass(frozen=True)
class Shape:
    axes: tuple[Tiling, ...]  # the fastest first; along the others, a block has one work-item
    loops: tuple[LoopSchedule, ...] = ()  # by name, and only those that don't run as written
    resident: int = 0  # blocks on a multiprocessor
    rotating: int = 0  # a tile's buffers beyond the first, so that transfers overlap the work
    asynchronous: int = 0  # 1 where rotating buffers are filled by `cp.async`
    warps: int = 0  # on a GPU, the warps that divide the work of 32 work-items among them
    buffer: int = 0  # values that those warps can have on their way to each other
    phased: int = 0  # 1 where sections come and go between loop nests, and share their space

    @classmethod
    def over(cls, *axes: Tiling, **whole: Any) -> Self:
        """A tiling with no name stands for an axis that the grid lacks, and is dropped."""
        return cls(tuple(tiling for tiling in axes if tiling.axis), **whole)

    def with_axis(self, axis: str, **changes: Any) -> Self:
        """An axis that is new to the shape becomes its slowest."""
        axes = self.axes if self.along(axis) in self.axes else (*self.axes, Tiling(axis))
        changed = (it._replace(**changes) if it.axis == axis else it for it in axes)
        return replace(self, axes=tuple(it for it in changed if it.axis))

    def with_loop(self, loop: str, **changes: Any) -> Self:
        others = (it for it in self.loops if it.loop != loop)
        return replace(self, loops=_in_order((*others, self.of(loop)._replace(**changes))))

    def along(self, axis: str) -> Tiling:
        for tiling in self.axes:
            if tiling.axis == axis:
                return tiling
        return Tiling(axis)

    def of(self, loop: str) -> LoopSchedule:
        for schedule in self.loops:
            if schedule.loop == loop:
                return schedule
        return LoopSchedule(loop)

    @property
    def first(self) -> Tiling:
        return self.axes[0]

    @property
    def second(self) -> Tiling:
        return self.axes[1] if len(self.axes) > 1 else UNTILED

    @cached_property
    def spread(self) -> tuple[str, ...]:
        """The loops whose trips are the lanes, in place of the first axis's work-items."""
        return tuple(it.loop for it in self.loops if it.lanes > 1)

    @cached_property
    def sliding(self) -> tuple[str, ...]:
        return tuple(it.loop for it in self.loops if it.slide)

    @property
    def lockstep(self) -> tuple[str, ...]:
        return tuple(it.loop for it in self.loops if it.lockstep)

    @cached_property
    def lanes(self) -> int:
        """Those that run side by side, over a loop's trips or else along the first axis."""
        return self.of(self.spread[0]).lanes if self.spread else self.first.lanes

    @cached_property
    def run(self) -> int:
        """The neighbours that each of those lanes takes at once."""
        return self.of(self.spread[0]).run if self.spread else self.first.run

    @cached_property
    def copies(self) -> int:
        """The work-items in one instruction stream, for each lane."""
        return prod(it.copies for it in self.axes) * prod(it.copies for it in self.loops)

    @cached_property
    def chunk(self) -> int:
        """The longest; 0 if no loop is cut."""
        return max((it.chunk for it in self.loops), default=0)

    def chunk_of(self, loop: str) -> int:
        """For a section that moves with the loop. One with no chunk of its own takes `chunk`."""
        return self.of(loop).chunk or self.chunk

    def tile(self) -> dict[str, int]:
        """The work-items that run at once, by axis."""
        return {it.axis: it.lanes * it.copies for it in self.axes}

    def block(self) -> dict[str, int]:
        return {it.axis: it.lanes * it.copies * it.tiles for it in self.axes}

    def stated(self) -> Flat:
        """The choices that differ from their default."""
        return {name: value for name, value, default in self._choices(()) if value != default}

    def coordinates(self, loops: Iterable[str]) -> Flat:
        """Every choice, with those of `loops`, so that several shapes have the same names."""
        return {name: value for name, value, _ in self._choices(loops)}

    def _choices(self, loops: Iterable[str]) -> Iterator[tuple[str, int | str, object]]:
        """Each flat name, with its value and its default."""
        for number, place in enumerate(_PLACES):
            tiling = self.axes[number] if number < len(self.axes) else UNTILED
            yield from zip(_axis_names(place), tiling, UNTILED, strict=True)
        for loop in sorted({*loops, *(it.loop for it in self.loops)}):
            schedule = self.of(loop)
            for name, default in LoopSchedule._field_defaults.items():
                yield f"{name} {loop}", int(getattr(schedule, name)), default
        for field in fields(self)[2:]:
            yield field.name, getattr(self, field.name), field.default

    @classmethod
    def from_stated(cls, stated: Mapping[str, Any]) -> Self:
        left = dict(stated)
        axes = [Tiling(*map(left.pop, _axis_names(place), UNTILED)) for place in _PLACES]
        loops: dict[str, dict[str, Any]] = {}
        for flat in [flat for flat in left if " " in flat]:
            name, loop = flat.split(" ", 1)
            kind = type(LoopSchedule._field_defaults[name])
            loops.setdefault(loop, {})[name] = kind(left.pop(flat))
        schedules = _in_order(LoopSchedule(loop, **own) for loop, own in loops.items())
        return cls.over(*axes, loops=schedules, **left)


def _axis_names(place: str) -> tuple[str, ...]:
    if not place:
        return Tiling._fields
    return place, *(f"{place}_{name}" for name in Tiling._fields[1:])


def _in_order(loops: Iterable[LoopSchedule]) -> tuple[LoopSchedule, ...]:
    """Equal shapes must compare equal, however they were put together."""
    return tuple(sorted(it for it in loops if it != LoopSchedule(it.loop)))
