"""Runs `tilewright run` with the usual number of kernels or variants, and with ten times that."""

import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import yaml
from tilewright.pipeline.jobs.supervise import STAGES
from tilewright.records.files import write_text

from scaling.rows import Growth

USUAL_KERNELS, USUAL_VARIANTS, FACTOR = 4, 64, 10

_HERE = Path(__file__).parent.absolute()
_VARIANTS_OF_EACH_KERNEL = 3
_SAMPLE_SECONDS = 0.1


def growths(out: Path) -> Iterator[Growth]:
    for count in (USUAL_KERNELS, FACTOR * USUAL_KERNELS):
        kernels = {f"conv{number}": _convolution(256 + number) for number in range(count)}
        config = {"budget": _VARIANTS_OF_EACH_KERNEL, "kernels": kernels}
        yield Growth("kernels", count, *_watched_run(config, out / "kernels"))
    smooth = yaml.safe_load((_HERE / "config.yaml").read_text())["kernels"]["smooth"]
    smooth["source"] = str(_HERE / smooth["source"])
    for count in (USUAL_VARIANTS, FACTOR * USUAL_VARIANTS):
        config = {"budget": count, "kernels": {"smooth": smooth}}
        yield Growth("variants", count, *_watched_run(config, out / "variants"))


def _convolution(side: int) -> dict[str, Any]:
    """Each size has code of its own, so no kernel finds its binaries in the cache."""
    shapes = {"image": ["H + F - 1", "W + F - 1"], "filter": ["F", "F"], "out": ["H", "W"]}
    return {
        "source": str(_HERE.parent / "workloads" / "conv2d.cu"),
        "scalars": {"H": side, "W": side, "F": 3},
        "launch": {"threads": ["W", "H"], "block": [32, 8]},
        "arrays": {name: {"shape": shape} for name, shape in shapes.items()},
    }


def _watched_run(config: Mapping[str, Any], results: Path) -> tuple[float, dict[str, float]]:
    """Its seconds, and the most megabytes that one process held, by stage."""
    shutil.rmtree(results, ignore_errors=True)
    path = results.with_suffix(".yaml")
    write_text(path, yaml.safe_dump({"targets": ["cpu"], **config}))
    command = [sys.executable, "-m", "tilewright", "run", str(path), "--results", str(results)]
    peaks: dict[str, float] = defaultdict(float)
    start = time.monotonic()
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.Error):  # Processes come and go.
                for stage, process in _processes(run):
                    peaks[stage] = max(peaks[stage], process.memory_info().rss / 1e6)
            time.sleep(_SAMPLE_SECONDS)
    if run.returncode:
        sys.exit(f"error: the run of {path} failed")
    return time.monotonic() - start, dict(peaks)


def _processes(run: psutil.Process) -> Iterator[tuple[str, psutil.Process]]:
    yield "snakemake", run
    for job in run.children():
        for stage in set(job.cmdline()).intersection(STAGES):
            yield from ((stage, each) for each in (job, *job.children(recursive=True)))
