"""All that the rules need to know of a run. A cluster's nodes read this, and never the config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tilewright.backends import target_class
from tilewright.backends.interface.divisible import Divisible
from tilewright.records.layout import kernel_behind


def has_architectures(target: str) -> bool:
    """Whether a source can tell this target's architecture from others."""
    return bool(target and target_class(target).architectures())


@dataclass(frozen=True)
class Graph:
    kernels: Sequence[str]
    timing_cores: Mapping[str, int]  # for each target, the threads of a job that uses its device
    rounds: int
    shards: int  # of each round
    groups: Mapping[str, Sequence[str]]  # of kernels that share a device, where all are in the run
    by_architecture: Sequence[str]  # the kernels that are parsed again for each GPU's

    @property
    def targets(self) -> list[str]:
        return list(self.timing_cores)

    @property
    def divisible_targets(self) -> list[str]:
        return [target for target in self.targets if issubclass(target_class(target), Divisible)]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(kernel, target) for kernel in self.kernels for target in self.targets]

    @property
    def ir_pairs(self) -> list[tuple[str, str]]:
        return sorted({(kernel, self.ir_target(kernel, target)) for kernel, target in self.pairs})

    def sizes_of(self, kernel: str) -> list[str]:
        """The names under which it is tuned at its other sizes."""
        return [name for name in self.kernels if name != kernel == kernel_behind(name)]

    def ir_target(self, kernel: str, target: str) -> str:
        """The target if it has an IR and an original of its own. Empty if it uses the kernel's."""
        return target if kernel in self.by_architecture and has_architectures(target) else ""
