"""All that the rules need to know of a run. A cluster's nodes read this, and never the config."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from tilewright.pipeline.groups import group_folder
from tilewright.pipeline.workspace import WORK, read_json, read_receipt, work_folder, write_json

_FILE = WORK / "graph.json"


@dataclass(frozen=True)
class Graph:
    results: Path
    kernels: Sequence[str]
    timing_cores: Mapping[str, int]  # for each target, the threads of a job that uses its device
    rounds: int
    shards: int  # of each round
    groups: Mapping[str, Sequence[str]]  # of kernels that share a device, where all are in the run

    @property
    def targets(self) -> list[str]:
        return list(self.timing_cores)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(kernel, target) for kernel in self.kernels for target in self.targets]

    def exit_status(self) -> int:
        """0 if no kernel failed, 2 if one's config was wrong, else 1."""
        folders = [work_folder(*pair) for pair in self.pairs] + list(map(work_folder, self.kernels))
        folders += [group_folder(name) / target for name in self.groups for target in self.targets]
        receipts = (path for folder in folders for path in (self.results / folder).glob("*.done"))
        failures = [failure for path in receipts if (failure := read_receipt(path).failure)]
        return max((2 if failure.in_config else 1 for failure in failures), default=0)


def write_graph(graph: Graph) -> None:
    write_json(graph.results / _FILE, asdict(graph) | {"results": str(graph.results)})


def read_graph(results: Path) -> Graph:
    return Graph(**read_json(results / _FILE) | {"results": results})
