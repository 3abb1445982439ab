"""A compiler prints a transformed kernel in the target's language, and builds that text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple

from tilewright.backends.interface.target import T
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.ir import Kernel, Launch, Problem
from tilewright.schedule.recipe import Recipe
from tilewright.transforms.errors import Illegal
from tilewright.verify.inputs import Inputs


@dataclass(frozen=True)
class Binary:
    """Emitted code, built for one problem."""

    emitted: Emitted
    launch: Launch
    image: Any  # what the backend's runner loads

    def at(self, problem: Problem) -> "Binary":
        """For other sizes that it serves."""
        return replace(self, launch=self.emitted.launch_at(problem))


class Unit(NamedTuple):
    """A kernel that is ready to print, with its function's name and the comment above it."""

    kernel: Kernel
    entry: str
    heading: Sequence[str]


class Compiler(ABC, Generic[T]):
    def __init__(self, target: T) -> None:
        self.target = target

    @abstractmethod
    def general(self, unit: Unit, problem: Problem, launch: Launch | None) -> Emitted:
        """The user's kernel, for any launch unless one is given."""

    @abstractmethod
    def tuned(
        self, unit: Unit, problem: Problem, recipe: Recipe, assumes: Specialisation
    ) -> Emitted:
        """The kernel after its recipe. Raises `Illegal` if the target can't run it like that."""

    def program(self, unit: Unit, problem: Problem, assumes: Specialisation | None) -> Emitted:
        """A program in normal form, after its recipe. Without `assumes`, its general mapping."""
        raise Illegal(f"`{self.target.kind}` runs single kernels, and no programs")

    @abstractmethod
    def compile(self, emitted: Emitted, problem: Problem, cache: Path) -> Binary:
        """Raises `CompileError`."""

    def at_launch(self, problem: Problem) -> Kernel:
        """The kernel, made independent of its caller's launch."""
        return problem.kernel

    def misfit(self, launch: Launch) -> str:
        """Why no code can be launched like this, or "" if some can."""
        return ""

    def resources(self, binary: Binary) -> tuple[dict[str, Any], str]:
        """What it needs, as columns of its measurement, and why that is too much if it is."""
        return {}, ""

    def instruction_mix(self, binary: Binary) -> dict[str, int]:
        """Of its main loop, as columns of its measurement."""
        return {}

    def predictor(self, binary: Binary, inputs: Inputs) -> Callable[[Any], float] | None:
        """Gives its time in ms on this target or a share of it. None leaves that to the planner."""
        return None

    def model_identity(self) -> str:
        """Changes when `predictor` would give other times."""
        return ""
