"""The user's own names and lines for the arrays, loops and axes of a specialised kernel."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePath

from tilewright import ir
from tilewright.analysis.accesses import Access
from tilewright.analysis.effects import (
    assigned,
    is_free,
    read_arrays,
    touched_arrays,
    written_arrays,
)
from tilewright.analysis.survey.outline import Outline
from tilewright.diagnostics import Position
from tilewright.ir.walk import map_bodies, statements

_MOST_LINES = 3
_MOST_NAMES = 6
_LAUNCH_AXIS = re.compile(r"(thread|block)_([xyz])")
_RENAMED = re.compile(r".*_\d+")  # as the front end calls a second variable of one name
_ACROSS = ("along the rows", "across the rows", "across the planes")


def listed(parts: Iterable[str]) -> str:
    *others, last = shown = list(dict.fromkeys(parts))
    if len(shown) > _MOST_NAMES:
        others, last = shown[: _MOST_NAMES - 1], f"{len(shown) - _MOST_NAMES + 1} more"
    return f"{', '.join(others)} and {last}" if others else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Source:
    """A line of any other file than `file` is given with that file's name."""

    def __init__(self, problem: ir.Problem, specialised: ir.Kernel, file: str) -> None:
        self._problem, self._specialised, self.file = problem, specialised, file
        self._own_names = assigned(problem.kernel.body).keys()

    @cached_property
    def outline(self) -> Outline:
        return Outline(self._problem, self._specialised)

    def lines(self, positions: Iterable[Position | None]) -> str:
        """Such as ` (lines 7 and 9)`, or nothing for generated code."""
        places = sorted({(at.file != self.file, at.file, at.line) for at in positions if at})
        if not places:
            return ""
        _, file, _ = places[0]
        lines = [str(line) for _, other, line in places if other == file]
        numbers = listed(lines) if len(lines) <= _MOST_LINES else f"{lines[0]} to {lines[-1]}"
        where = f" of {PurePath(file).name}" * (file != self.file)
        return f" (line{'s' * (len(lines) > 1)} {numbers}{where})"

    def array(self, name: str) -> str:
        origins = (it.origin for it in self._problem.kernel.parameters if it.name == name)
        return f"`{next(origins, '').removeprefix('::') or name}`"

    def names(self, arrays: Iterable[str]) -> str:
        return listed(map(self.array, arrays))

    def arrays(self, names: Sequence[str], accesses: Iterable[Access] = ()) -> str:
        """With the lines on which the user touches them: those of `accesses`, if any are."""
        places = self._places(names)
        some = places & {access.statement.position for access in accesses}
        return self.names(names) + self.lines(some or places)

    def _places(self, arrays: Sequence[str]) -> set[Position | None]:
        return {
            stmt.position
            for stmt in statements(self._problem.kernel.body)
            if not touched_arrays((map_bodies(stmt, lambda _: ()),)).isdisjoint(arrays)
        }

    def loops(self, names: Iterable[str]) -> str:
        return listed(self._loop(self.outline.loops[name]) for name in names)

    def _loop(self, loop: ir.For) -> str:
        """Undoing a schedule makes and merges loops, which then go by what they touch."""
        name, is_undone = loop.counter.name, self.outline.is_free != is_free(self._problem.kernel)
        if loop.position and not is_undone:
            line = self.lines([loop.position])
            is_own = self._is_own(name)
            return f"the loop over `{name}`{line}" if is_own else f"the loop on {line.strip(' ()')}"
        lines = self.lines(stmt.position for stmt in statements(loop.body))
        for verb, arrays in (("writes", written_arrays), ("reads", read_arrays)):
            if touched := sorted(arrays(loop.body) & self._problem.sizes.keys()):
                if not lines and len({at and at.line for at in self._places(touched)}) == 1:
                    lines = self.lines(self._places(touched))
                return f"the loop{lines} that {verb} {self.names(touched)}"
        return f"a loop{lines}"

    def along(self, axis: str) -> str:
        """Such as " along `col`". Nothing for the only axis, if the user has no name for it."""
        outline = self.outline
        if self._is_own(axis):
            return f" along `{axis}`"
        if not outline.is_free and (found := _LAUNCH_AXIS.fullmatch(axis)):
            return f" along `{found[1]}Idx.{found[2]}`"
        if len(outline.axes) < 2:
            return ""
        for store in (access for access in outline.accesses if access.kind != "load"):
            strides = {name: abs(outline.stride(store, name) or 0) for name in outline.axes}
            if all(strides.values()) and len(set(strides.values())) == len(strides) <= len(_ACROSS):
                way = _ACROSS[sorted(strides.values()).index(strides[axis])]
                return f" {way} of {self.array(store.array)}"
        return f" along axis {list(outline.axes)[::-1].index(axis) + 1}"

    def _is_own(self, name: str) -> bool:
        return name in self._own_names and not _RENAMED.fullmatch(name)
