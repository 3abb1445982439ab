"""The kernels and sizes that the planners are compared on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from peers.workload import Workload

WORKLOADS = Path(__file__).parents[1] / "workloads"


@dataclass(frozen=True)
class Case:
    kernel: str
    on_cpu: Mapping[str, int]
    on_gpu: Mapping[str, int]

    def workload(self, target: str) -> Workload:
        whole = Workload.of(WORKLOADS, self.kernel)
        spec = whole.inputs.spec
        sizes = self.on_cpu if target == "cpu" else self.on_gpu
        spec = replace(spec, scalars={**spec.scalars, **sizes})
        return replace(whole, inputs=replace(whole.inputs, spec=spec))


# The tables of a large case exceed a core's first cache, and a block's shared memory.
CASES = {
    "kmeans": Case("kmeans", {}, {"N": 1 << 20}),
    "kmeans-large": Case(
        "kmeans", {"N": 8192, "D": 128, "K": 512}, {"N": 1 << 18, "D": 128, "K": 512}
    ),
    "em": Case("em", {}, {"N": 1 << 20}),
    "em-large": Case("em", {"N": 8192, "D": 96, "K": 320}, {"N": 1 << 18, "D": 96, "K": 320}),
    "covariance": Case("covariance", {}, {"N": 256, "D": 2048}),
    "covariance-large": Case("covariance", {"N": 2048, "D": 1024}, {"N": 4096, "D": 2048}),
}
