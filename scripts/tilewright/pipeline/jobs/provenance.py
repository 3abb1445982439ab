"""Where a table came from. The fields' names are the keys of its metadata, and so are public."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from tilewright.pipeline.requests import Inputs


@dataclass(frozen=True)
class KernelProvenance:
    kernel: str
    sources: Mapping[str, str]  # a hash of each file that was read


@dataclass(frozen=True)
class TargetProvenance:
    spec: Mapping[str, Any]  # as `Origin.entry`
    config: str  # a hash of it, the sources and the inputs
    inputs: Inputs
    machine: Mapping[str, Any] | None  # None where probing failed
    toolchain: str | None
    compiler: str
    flags: Sequence[str]


@dataclass(frozen=True)
class IrProvenance:
    sources: Mapping[str, str]
    entry: str
    excerpt: str


@dataclass(frozen=True)
class SearchProvenance:
    budget: int
    seconds: float | None
    strategy: str
    priors: int


@dataclass(frozen=True)
class SharingProvenance:
    slots: Sequence[int]
    max_slowdown: float | None
    problems: Mapping[str, list[object]]  # what each kernel's ladder was made from


def metadata(*parts: Any) -> dict[str, Any]:
    """The fields of all these records. One that defaults to None is left out while it is."""
    return {
        field.name: value
        for part in parts
        for field, value in zip(fields(part), asdict(part).values(), strict=True)
        if not (value is None and field.default is None)
    }
