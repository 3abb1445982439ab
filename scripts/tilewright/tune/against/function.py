"""What the loaders of C, C++ and Python have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright.diagnostics import KernelError
from tilewright.ir import Kernel, Parameter
from tilewright.problem.binding import defaulted
from tilewright.problem.spec import AgainstSpec, KernelSpec

# Takes the kernel's arguments, and gives a call of the user's function that converts nothing.
Binder = Callable[[Sequence[Any]], Callable[[], object]]


@dataclass(frozen=True)
class Against:
    """All that a worker needs to run the user's function."""

    spec: AgainstSpec
    include: tuple[Path, ...]
    define: Mapping[str, str]
    cache: Path
    threads: int
    seconds: float  # One call that takes longer has hung.
    memory_bytes: int

    @property
    def name(self) -> str:
        return f"{self.spec.source.name}: {self.spec.entry}"

    def error(self, predicate: str, hint: str = "") -> KernelError:
        subject = f"against: `{self.spec.entry}` in {self.spec.source.name}"
        return KernelError(f"{subject} {predicate}", hint=hint)


def parameters_for(kernel: Kernel, spec: KernelSpec) -> list[Parameter]:
    """The user's function has its own copy of a table that keeps its initialiser."""
    return [p for p in kernel.parameters if p.name not in defaulted(kernel, spec)]
