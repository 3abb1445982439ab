"""What a teller of changes may ask about a recipe, and what it answers."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from tilewright import ir
from tilewright.analysis.programs.pointers import launches_in
from tilewright.ir.walk import statements
from tilewright.schedule.changes.replay import Applied, replay
from tilewright.schedule.changes.source import Source, listed
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.shapes import Tiling
from tilewright.schedule.steps.common import Bind, Split, Step
from tilewright.schedule.steps.nests import RewriteLoops

S = TypeVar("S", bound=Step)


@dataclass(frozen=True)
class Told:
    text: str
    choices: tuple[str, ...] = ()  # those of a variant that decide it, as `subject_of` names them
    count: str = ""  # as in `Change`
    affected_by: tuple[str, ...] = ()  # choices that decide other changes, and alter this one too
    step: str = ""  # the name of the kind that made it


class Scene:
    def __init__(self, problem: ir.Problem, recipe: Recipe, file: str = "") -> None:
        self.problem, self.applied = problem, list(replay(problem, recipe))
        self.last = self.applied[-1].after
        start = problem.kernel.position
        file = file or (start.file if start else "")
        self.first_source = Source(problem, self.applied[0].after, file)
        # Later steps name the loops as the planner's rewrites left them.
        rewritten = self.of(RewriteLoops)
        self.source = Source(problem, rewritten[-1].after, file) if rewritten else self.first_source

    def of(self, kind: type[S]) -> list[Applied[S]]:
        return [
            Applied(it.step, it.before, it.after)
            for it in self.applied
            if isinstance(it.step, kind)
        ]

    def origin(self, loop: str) -> str:
        """The axis or the loop from which `loop` was split."""
        return self.origin(self._parents[loop]) if loop in self._parents else loop

    @cached_property
    def _parents(self) -> dict[str, str]:
        splits = [applied.step for applied in self.of(Split)]
        return {made: it.loop for it in splits for made in (it.outer, it.rest) if made}

    def along_any_axis(self, *names: str) -> tuple[str, ...]:
        return tuple(it for axis in self.source.outline.axes for it in choices_along(axis, *names))

    @cached_property
    def block(self) -> dict[str, int]:
        """A block's work-items along each axis that was tiled."""
        blocks = {name for it in self.of(Bind) if it.step.to == "blocks" for name in it.step.loops}
        return {it.step.loop: it.step.factor for it in self.of(Split) if it.step.outer in blocks}

    def loops(self, names: Iterable[str]) -> str:
        return self.source.loops(map(self.origin, names))

    def sites(self, names: Sequence[str]) -> str:
        """A program's launch statements, by their kernels and their lines."""
        return listed(map(self._site, names))

    def _site(self, name: str) -> str:
        launch = self._launches[name]
        written = (
            it for it in launches_in(self.problem.kernel.body) if it.position == launch.position
        )
        kernels = (it.kernel.name for it in written)
        own = next((it for it in kernels if re.fullmatch(rf"{re.escape(it)}_?\d*", name)), "")
        line = self.source.lines([launch.position])
        for stmt in () if own else statements(self.problem.kernel.body):
            if isinstance(stmt, ir.Memcpy | ir.Memset) and stmt.position == launch.position:
                verb = "copy to" if isinstance(stmt, ir.Memcpy) else "filling of"
                return f"the {verb} `{stmt.target.array}`{line}"
        return f"`{own or name}`{line}"

    @cached_property
    def _launches(self) -> dict[str, ir.LaunchKernel]:
        bodies = (applied.after.body for applied in reversed(self.applied))
        return {launch.kernel.name: launch for body in bodies for launch in launches_in(body)}


def choices_along(axis: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{name} along {axis}" for name in names)


def subject_of(choice: str, choices: Mapping[str, int | str]) -> str:
    """`second_copies` is `copies along row`, and `place A[row]` is `place A`."""
    if found := re.match(r"place \w+", choice):
        return found[0]
    place, _, name = choice.partition("_")
    place, name = (place, name) if place in ("second", "third") else ("axis", choice)
    return f"{name} along {choices.get(place)}" if name in Tiling._fields else choice


Teller = Callable[[Scene, list[Applied[Any]]], Iterable[Told]]
