"""The kernels, programs and sizes that the planners are compared on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from peers.workload import Workload
from tilewright.config.load import load_config
from tilewright.problem.spec import KernelSpec

from planner.many_kernels import many_kernels

WORKLOADS = Path(__file__).parents[1] / "workloads"
SAMPLES = Path(__file__).parents[1] / "programs"


@dataclass(frozen=True)
class Case:
    kernel: str
    on_cpu: Mapping[str, int]
    on_gpu: Mapping[str, int]

    def workload(self, target: str) -> Workload:
        sizes = self.on_cpu if target == "cpu" else self.on_gpu
        return Workload.of(WORKLOADS, self.kernel).resized(sizes)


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


def program_cases(folder: Path) -> dict[str, KernelSpec]:
    """The samples, and then programs whose live rows outgrow a cache. Sources go into `folder`."""
    samples = dict(load_config(SAMPLES / "config.yaml").kernels)

    def resized(name: str, **sizes: int) -> KernelSpec:
        return replace(samples[name], scalars={**samples[name].scalars, **sizes})

    return samples | {
        "yee-wide": resized("yee", rows=300, cols=30_000),
        "corners-wide": resized("corners", h=160, w=50_000),
        "chain-12": many_kernels(folder, 12, reach=3, rows=200, cols=24_000),
        "chain-30": many_kernels(folder, 30, reach=3, rows=400, cols=12_000),
        "chain-loop": many_kernels(folder, 6, reach=4, rows=200, cols=24_000, steps=6),
    }
