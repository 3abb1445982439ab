"""All that the rules need to know of a run. A cluster's nodes read this, and never the config."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from tilewright.backends import target_class
from tilewright.pipeline.groups import group_folder
from tilewright.pipeline.workspace import WORK, read_json, read_receipt, work_folder, write_json

_FILE = WORK / "graph.json"


def reads_own_text(target: str) -> bool:
    """Whether a source can tell this target's architecture from others."""
    return bool(target and target_class(target).architectures())


@dataclass(frozen=True)
class Graph:
    results: Path
    kernels: Sequence[str]
    timing_cores: Mapping[str, int]  # for each target, the threads of a job that uses its device
    rounds: int
    shards: int  # of each round
    groups: Mapping[str, Sequence[str]]  # of kernels that share a device, where all are in the run
    by_architecture: Sequence[str]  # the kernels that are parsed again for each GPU's
    work: Path = WORK  # as the rules name it

    @property
    def targets(self) -> list[str]:
        return list(self.timing_cores)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(kernel, target) for kernel in self.kernels for target in self.targets]

    def reading(self, kernel: str, target: str) -> tuple[str, str]:
        """Whose IR and original a pair uses: its own, or with no target its kernel's."""
        is_own = kernel in self.by_architecture and reads_own_text(target)
        return kernel, target if is_own else ""

    def exit_status(self) -> int:
        """0 if no kernel failed, 2 if one's config was wrong, else 1."""
        folders = [work_folder(*pair) for pair in self.pairs]
        folders += {work_folder(*self.reading(*pair)) for pair in self.pairs}
        folders += [group_folder(name) / target for name in self.groups for target in self.targets]
        receipts = (path for folder in folders for path in (self.results / folder).glob("*.done"))
        failures = [failure for path in receipts if (failure := read_receipt(path).failure)]
        return max((2 if failure.in_config else 1 for failure in failures), default=0)


def write_graph(graph: Graph) -> None:
    """Into the current folder's `.work/`."""
    fields = {key: item for key, item in asdict(graph).items() if not isinstance(item, Path)}
    write_json(_FILE, fields)


def read_graph(results: Path) -> Graph:
    return Graph(**read_json(results / _FILE) | {"results": results})
