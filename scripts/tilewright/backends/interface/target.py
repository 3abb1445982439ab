"""A target describes a machine. It is plain data, which jobs store and workers are sent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from tilewright.ir import Problem
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT
from tilewright.records.results import Roofline
from tilewright.workers.devices import Device
from tilewright.workers.toolchain import cxx_identity, cxx_name

if TYPE_CHECKING:
    from tilewright.backends.interface.compiler import Binary, Compiler
    from tilewright.backends.interface.loader import Loader
    from tilewright.backends.interface.memory import Memory
    from tilewright.backends.interface.runner import Gauge, Runner
    from tilewright.backends.interface.scheduler import Scheduler
    from tilewright.launcher.functions import Launcher
    from tilewright.verify.original.reference import Reference

Settings = Mapping[str, Any]  # a backend's own section of the config


def part_of(kind: str, part: str) -> Any:
    """`CpuCompiler` of `backends/cpu/compiler.py`, and so on.

    A part is imported when it is first used, as a machine that only runs winners has no solver.
    """
    module = import_module(f"tilewright.backends.{kind}.{part}")
    return getattr(module, kind.title() + part.title())


@dataclass(frozen=True)
class Target(ABC):
    """Sizes are in bytes."""

    kind: ClassVar[str]  # the backend's folder, and the start of its targets' names
    is_default: ClassVar[bool] = False  # tuned for where a config names no targets
    baseline: ClassVar[str] = GENERAL_VARIANT  # or the original, where the user's text compiles
    is_emulated: ClassVar[bool] = False  # its code is text that the emulator can watch
    context_bytes: ClassVar[int] = 0  # of memory that a process needs to use the device
    runs_on: ClassVar[str] = "host"  # the folder whose runner and loader start its code
    suffix: ClassVar[str]  # of a winner's source
    headers: ClassVar[Path | None] = None  # the folder of those that its code includes

    # The report's words.
    why_unmeasured: ClassVar[str] = "{device} is a description of a machine"
    level_names: ClassVar[Mapping[str, str]] = {}

    device: str  # the model's name

    @classmethod
    def names(cls) -> list[str]:
        return [cls.kind]

    @classmethod
    def architectures(cls) -> dict[str, int]:
        """Those that a source can tell apart, each with its `__CUDA_ARCH__`."""
        return {}

    @classmethod
    def read_settings(cls, section: Settings) -> Settings:
        """Makes the config's section fit to send to a node, which may not see the user's files."""
        return section

    @classmethod
    @abstractmethod
    def probe(cls, name: str, cores: int, settings: Settings) -> "Target":
        """Raises `ToolError` if this machine lacks a compiler that the target needs."""

    @classmethod
    def missing_extra(cls) -> str:
        """The extra of this package that the backend needs, if that is not installed."""
        return ""

    @classmethod
    def abilities(cls) -> dict[str, Callable[[], str]]:
        """The lines of `tilewright doctor`. Each says what works, or raises `UserError`."""
        return {}

    @property
    def has_device(self) -> bool:
        """Whether anything can be timed. If not, times are predictions."""
        return False

    @property
    def runs_binaries(self) -> bool:
        return self.has_device or not self.is_emulated

    @property
    def runs_original(self) -> bool:
        return self.baseline == ORIGINAL_VARIANT

    @property
    def host_cores(self) -> int:
        """How many of this machine's cores its code is timed on."""
        return 0

    @property
    def source_architecture(self) -> tuple[str, int]:
        """The name and the number by which a source knows this device, if it can."""
        return "", 0

    @property
    def host_vector_bytes(self) -> int | None:
        """The width of this machine's vectors that its code is built for."""
        return None

    def native(self, problem: Problem) -> Problem:
        """With the form of its kernel that is planned and tuned for this target."""
        return problem

    def toolchain(self) -> str:
        """Changes when a compiler that the target's results depend on does."""
        return cxx_identity()

    def compiler_name(self) -> str:
        return cxx_name()

    @classmethod
    def host_flags(cls, relaxed: bool, vector_bytes: int | None) -> list[str]:
        """Those with which the host's compiler builds its code, if it does."""
        raise NotImplementedError

    def flags(self, relaxed: bool) -> list[str]:
        """Those that variants are built with."""
        return self.host_flags(relaxed, self.host_vector_bytes)

    def gauge(self, finalist: "Binary", ms: float, runner: "Runner") -> "Gauge | None":
        """For a target whose roofs are measured. It runs in the worker that times."""
        return None

    def nominal_roofline(self, winner: "Binary", reference: "Reference") -> Roofline | None:
        """For any other."""
        return None

    def devices(self, cores: int) -> list[Device]:
        """Those that a job with so many cores may use. Raises `WrongNode` if there are none."""
        return [Device()]

    @property
    def scheduler(self) -> "Scheduler[Self]":
        return cast("Scheduler[Self]", part_of(self.kind, "scheduler")(self))

    @property
    def compiler(self) -> "Compiler[Self]":
        return cast("Compiler[Self]", part_of(self.kind, "compiler")(self))

    def runner(self, reference: "Reference") -> "Runner":
        return cast("Runner", part_of(self.runs_on, "runner")(reference, self))

    @classmethod
    def launcher(cls) -> "type[Launcher]":
        return cast("type[Launcher]", part_of(cls.kind, "launcher"))

    @classmethod
    def loader(cls) -> "type[Loader]":
        return cast("type[Loader]", part_of(cls.runs_on, "loader"))

    @classmethod
    def memory(cls) -> "type[Memory]":
        return cast("type[Memory]", part_of(cls.runs_on, "memory"))


T = TypeVar("T", bound=Target, covariant=True)
