"""One kernel's entry of the config, validated. Paths are absolute and expressions are text."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE
from tilewright.records.rows import decode

MAX_ELEMENTS = 2**40  # of an array

Planner = Literal["ilp", "greedy", "none"]
Strategy = Literal["surrogate", "exhaustive", "random"]
AgainstLanguage = Literal["c", "c++", "python"]
Quantity = Literal["production_rates", "viscosity", "conductivity", "diffusion"]


@dataclass(frozen=True)
class Tolerance:
    """Allows `|got - want| <= absolute + relative * |want|`. With neither, the default holds."""

    relative: float | None = None
    absolute: float | None = None
    outliers: float = 0.0  # the fraction of elements that may lie outside


@dataclass(frozen=True)
class ArraySpec:
    """An array argument. At most one of `file`, `fill` and `range` is given."""

    shape: tuple[str, ...]
    file: Path | None = None  # a .npy file
    fill: str | None = None
    range: tuple[str, str] | None = None  # the high end is excluded
    tolerance: Tolerance | None = None
    offset: str | None = None  # the kernel's pointer lies this many elements into the array
    absent: bool = False  # the pointer is null, and `shape` is of an array passed after all
    scratch: bool = False  # nobody reads it after the program, so its last contents don't count

    @property
    def extents(self) -> tuple[str, ...]:
        """The expressions that say which elements there are."""
        return (*self.shape, self.offset) if self.offset else self.shape


def with_offset(length: str, offset: str | None) -> str:
    """The shape of an array that has `length` elements from its pointer on."""
    return f"{length} + ({offset})" if offset else length


@dataclass(frozen=True)
class LaunchSpec:
    """The user's launch, with one to three axes, x first. One of `threads` and `grid` is given."""

    block: tuple[str, ...]
    threads: tuple[str, ...] | None = None
    grid: tuple[str, ...] | None = None
    shared_bytes: str = "0"


ONCE = LaunchSpec(block=("1",), grid=("1",))  # how a program's host function runs


@dataclass(frozen=True)
class MechanismSpec:
    """What to compute from the mechanism that is a kernel's `source`."""

    quantity: Quantity
    thermo: Path | None = None
    transport: Path | None = None
    phase: str | None = None
    quasi_steady: tuple[str, ...] = ()


@dataclass(frozen=True)
class MacroSpec:
    """The macros to tune. The kernel's `define`, `scalars` and `entry` hold the baseline's."""

    parameters: tuple[tuple[str, tuple[str, ...]], ...]  # later ones may depend on earlier ones
    constraints: tuple[str, ...] = ()
    entry: str | None = None  # as the user wrote it, with parameters as template arguments
    transforms: bool = True
    # Those that only fill a template's parameter of the same name, and so are no macros.
    template_arguments: Mapping[str, str] = field(default_factory=dict)
    # The baseline from each `__CUDA_ARCH__` upwards, where the source's own values depend on that.
    baselines: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class SharingSpec:
    name: str  # safe as a folder's name
    kernels: tuple[str, ...]
    max_slowdown: float | None
    weights: Mapping[str, float]  # for every kernel


@dataclass(frozen=True)
class AgainstSpec:
    """What the user would otherwise run. No winner depends on it, so it is not in `KernelSpec`."""

    source: Path
    entry: str
    language: AgainstLanguage
    flags: tuple[str, ...]
    folder: Path  # the config's, in which it is compiled and run


@dataclass(frozen=True, kw_only=True)
class KernelSpec:
    name: str  # the config's name for it, which is safe as a folder's name
    source: Path
    entry: str | None = None
    include: tuple[Path, ...] = ()
    define: Mapping[str, str] = field(default_factory=dict)
    scalars: Mapping[str, int | float] = field(default_factory=dict)
    derived: Mapping[str, str] = field(default_factory=dict)  # `scalars` that others define
    fixed: tuple[str, ...] = ()  # the scalars that no call changes
    varied: tuple[str, ...] = ()  # those that an entry of `sizes` has given other values
    launch: LaunchSpec
    arrays: Mapping[str, ArraySpec] = field(default_factory=dict)
    relaxed: bool = True
    cuda_options: tuple[str, ...] = ()
    planner: Planner = "ilp"
    mechanism: MechanismSpec | None = None
    macros: MacroSpec | None = None
    source_text: str | None = None  # what a run must write to `source` first
    architecture: int = DEFAULT_ARCHITECTURE  # the `__CUDA_ARCH__` that the source is read with
    is_program: bool = False  # `entry` is a host function, and `launch` is `ONCE`
    kernel_sources: tuple[Path, ...] = ()  # more files whose kernels a program may launch
    implied: tuple[str, ...] = ()  # `scalars` that generated code takes after the arguments


def as_dict(spec: KernelSpec) -> dict[str, Any]:
    """It lacks the later fields that this spec has no use for, so stored results stay current."""
    fields = asdict(spec)
    if not spec.implied:
        del fields["implied"]
    if not spec.is_program:
        del fields["is_program"], fields["kernel_sources"]
        for array in fields["arrays"].values():
            del array["scratch"]
    return fields


def to_json(spec: KernelSpec) -> str:
    return json.dumps(as_dict(spec), default=str, sort_keys=True)


def from_json(text: str) -> KernelSpec:
    spec: KernelSpec = decode(KernelSpec, json.loads(text), Path())
    return spec
