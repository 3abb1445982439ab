"""Source text that is ready to compile, with what a caller must know about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tilewright.ir import Kernel, Launch, Problem
from tilewright.ir.convention import Convention
from tilewright.problem.binding import launch_of
from tilewright.problem.expressions import is_within
from tilewright.problem.spec import LaunchSpec
from tilewright.problem.syntax import Number


@dataclass(frozen=True)
class Specialisation:
    """What tuned code assumes, besides that no written array overlaps another array."""

    scalars: Mapping[str, int]  # arguments that must have these values
    launch: Launch | None  # the user's launch must be this one, if the code has no open size
    alignment: int  # of every array's allocation, in bytes
    # Arrays that must not be null, each with the scalars that it must have at least.
    lengths: Mapping[str, int] = field(default_factory=dict)
    defaults: frozenset[str] = frozenset()  # parameters that must be at their defaults
    limits: tuple[str, ...] = ()  # on the open sizes, each as `lesser <= greater`
    absent: tuple[str, ...] = ()  # arrays that must be null
    # If the code has no open size: the scalars that must lie before each of these pointers.
    offsets: Mapping[str, int] = field(default_factory=dict)

    def admits(self, names: Mapping[str, Number]) -> bool:
        """As far as a call's scalars tell."""
        is_same = self.scalars.items() <= names.items()
        return is_same and all(is_within(limit, names) for limit in self.limits)

    def needs(self) -> list[str]:
        values = {**self.scalars, **dict.fromkeys(self.absent, "NULL")}
        return [*(f"{name} = {value}" for name, value in values.items()), *self.limits]


@dataclass(frozen=True)
class Parts:
    """What an emitted program is made of, by which it can be judged launch by launch."""

    program: Kernel  # in normal form
    launches: Mapping[str, Launch]  # by site: a typical one, as the program has it
    versions: Mapping[str, tuple["Emitted", ...]]  # by site: the first that suits a launch runs it


@dataclass(frozen=True)
class Emitted:
    """One translation unit, whose `entry` is an `extern "C"` function unless it is the user's own.

    On `cpu` it includes the backend's headers, and the function is
    `void entry(the original's arguments..., const unsigned* launch)`, where `launch` holds the
    user's grid (3 numbers), block (3) and dynamic shared bytes. Every array is a pointer to its
    scalar type. It runs on as many threads as OpenMP gives it.

    On `cuda` it is a kernel. It takes the original's flat parameters, or as `convention` says.
    For a program it is a host function: see `backends.cuda.programs.text`.

    On `dsp` it is C, and the function has the same arguments as on `cpu`.
    """

    source: str
    entry: str
    launch: Launch | None  # of the tuned CUDA kernel; None means the user's own
    specialisation: Specialisation | None  # None for the general mapping, which is always right
    formula: LaunchSpec | None = None  # how `launch` follows the open sizes
    tiles: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # that each is cut into
    convention: Convention | None = None
    # The text and the entry of the same code with flat parameters, and with none of the toolkit's
    # headers or hardware. There is none where the emulator can run the source itself.
    flat: tuple[str, str] | None = None
    parts: Parts | None = field(default=None, repr=False, compare=False)  # of our CUDA programs

    @property
    def for_emulator(self) -> tuple[str, str]:
        return self.flat or (self.source, self.entry)

    def launch_at(self, problem: Problem) -> Launch:
        if self.formula:
            return launch_of(self.formula, problem.scalars)
        return self.launch or problem.launch

    def serves(self, other: Problem, tuned_for: Problem) -> bool:
        """Whether this very code is right for the same kernel at other sizes."""
        if not (assumes := self.specialisation):
            return self.launch is None
        is_open = assumes.launch is None and other.geometry == tuned_for.geometry
        return is_open and assumes.admits(other.scalars)


@dataclass(frozen=True)
class Tuned:
    """One version of a winner."""

    variant: str
    emitted: Emitted | None  # None where nothing beat the general mapping or the original
    tuned_at: Mapping[str, Number] = field(default_factory=dict)
