"""Sets what `.ci/gpu` measured against cuBLAS and a device copy, from the same run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tilewright.config.load import load_config
from tilewright.records.gpu_benchmark import BenchmarkFiles

Work = dict[str, Callable[..., float]]  # from a kernel's scalars

_FLOPS: Work = {"matmul": lambda M, N, K: 2 * M * N * K}
_BYTES: Work = {  # read plus written, each once
    "heat3d": lambda N, rate: 8 * N**3,
    "transpose": lambda H, W: 8 * H * W,
    "matvec": lambda M, N: 4 * M * N,
    "blockdot": lambda N: 8 * N,
}


@dataclass(frozen=True)
class Timed:
    kernel: str
    device: str
    best_ms: float
    speedup: float  # over the original at its best block size
    reference: str
    fraction: float | None  # of the reference's rate


def timed(config: Path, measured: Path) -> Iterator[Timed]:
    files, specs = BenchmarkFiles(measured), load_config(config).kernels
    rates = {row.unit: row.value for row in files.yardsticks.read() if row.value}
    for row in {row.kernel: row for row in files.kernels.read()}.values():
        if not row.best_ms or not row.original_ms or row.kernel not in specs:
            continue
        scalars, reference, fraction = specs[row.kernel].scalars, "", None
        if row.kernel in _FLOPS and "TFLOP/s" in rates:
            rate = _FLOPS[row.kernel](**scalars) / row.best_ms / 1e9
            reference, fraction = "cuBLAS", rate / rates["TFLOP/s"]
        if row.kernel in _BYTES and "GB/s" in rates:
            rate = _BYTES[row.kernel](**scalars) / row.best_ms / 1e6
            reference, fraction = "a device copy", rate / rates["GB/s"]
        original_ms = min(row.original_ms, row.best_block_ms or row.original_ms)
        yield Timed(
            row.kernel, row.device, row.best_ms, original_ms / row.best_ms, reference, fraction
        )
