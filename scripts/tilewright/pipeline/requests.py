"""What a run asks of its stages. A request is rewritten only when it changes, which reruns them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright.backends.interface.target import Settings
from tilewright.problem.spec import AgainstSpec, MacroSpec, MechanismSpec, Strategy
from tilewright.tune.search.rounds import Budget


@dataclass(frozen=True)
class Versions:
    code: str  # a hash of all of ours that bears on tuning
    libraries: Mapping[str, str]


@dataclass(frozen=True)
class ConfigFile:
    config: Path


@dataclass(frozen=True)
class ProbeRequest:
    target: Mapping[str, Any] | None  # this and the next as the starting machine sees them
    toolchain: str | None
    resources: Mapping[str, str]
    settings: Settings


@dataclass(frozen=True)
class ParseRequest:
    source: Path
    entry: str | None
    include: tuple[Path, ...]
    define: Mapping[str, str]
    mechanism: MechanismSpec | None
    macros: MacroSpec | None
    text: str  # or its hash
    by_architecture: bool
    cantera: str | None  # its version


@dataclass(frozen=True)
class Inputs:
    seed: int
    files: Mapping[str, str]  # a hash of each array's


@dataclass(frozen=True)
class SearchRequest:
    budget: Budget
    shards: int
    strategy: Strategy
    priors: tuple[Path, ...]
    prior_tables: tuple[str, ...]  # their hashes


@dataclass(frozen=True)
class SizesRequest:
    names: tuple[str, ...]  # of the kernel at its other sizes, whose winners join its own


@dataclass(frozen=True)
class AgainstRequest:
    spec: AgainstSpec | None = None
    contents: str = ""  # a hash of its file, with the headers or modules


@dataclass(frozen=True)
class SummaryRequest:
    kernels: tuple[str, ...]
    outdated: Mapping[str, Mapping[str, str]]  # causes, by `KERNEL/TARGET` and device


@dataclass(frozen=True)
class ReportRequest:
    code: str
