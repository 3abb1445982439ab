"""Runs a kernel's contenders one after another, and checks each against reference.py."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from tilewright.workers.worker import Worker

from peers.contenders import Run, run_library, run_opencl, run_tuned
from peers.rows import LIBRARY, TUNED, Timing
from peers.workload import Arrays, Workload

_LIMIT_SECONDS = 600
_INSTALL_PEERS = "run with `uv run --group peers`"
_INSTALL_POCL = (
    "run `micromamba create -p PREFIX -c conda-forge pocl-cpu=7.1 pocl-core=7.1 ocl-icd`, "
    "and add `--config pocl=PREFIX`"
)


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[..., Run]
    environment: Mapping[str, str] = field(default_factory=dict)
    remedy: str = ""  # how to install it, where it is missing


def time_contenders(
    workload: Workload, results: Path, pocl: Path | None, cores: int
) -> list[Timing]:
    expected = workload.expected()
    bound = workload.bound(expected)
    with tempfile.TemporaryDirectory() as scratch:
        contenders = _contenders(workload, results, pocl, cores, Path(scratch))
        return [replace(_timing(workload, each, expected, cores), **bound) for each in contenders]


def _timing(workload: Workload, contender: Contender, expected: Arrays, cores: int) -> Timing:
    timing = partial(Timing, workload.name, contender.name)
    if contender.remedy:
        return timing("missing", contender.remedy)
    try:
        with Worker(cores, contender.environment) as worker:
            done = worker.call(contender.run, workload, list(expected), seconds=_LIMIT_SECONDS)
    except Exception as error:  # Other people's runtimes raise what they like.
        return timing("failed", str(error))
    if wrong := workload.wrong_outputs(done.outputs, expected):
        return timing("wrong", f"{', '.join(wrong)} differs from reference.py")
    return timing("ok", done.detail, done.times.least_ms, median_ms=done.times.median_ms)


def _contenders(
    workload: Workload, results: Path, pocl: Path | None, cores: int, scratch: Path
) -> Iterator[Contender]:
    yield Contender(TUNED, partial(run_tuned, results=results))
    yield _intel(scratch)
    yield _pocl(pocl, cores)
    if workload.name in workload.definitions("library.py"):
        counts = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(cores))
        yield Contender(LIBRARY, run_library, counts)


def _intel(scratch: Path) -> Contender:
    """Its wheel puts the runtime in the `lib` folder above site-packages."""
    libraries = (Path(entry).parent.parent / "libintelocl.so" for entry in sys.path)
    library = next(filter(Path.exists, libraries), None)
    if not (library and find_spec("pyopencl")):
        return Contender("intel", run_opencl, remedy=f"{_INSTALL_PEERS}, on x86-64")
    (scratch / "intel.icd").write_text(f"{library}\n")
    environment = {"OCL_ICD_VENDORS": str(scratch), "LD_LIBRARY_PATH": str(library.parent)}
    return Contender("intel", run_opencl, environment)


def _pocl(prefix: Path | None, cores: int) -> Contender:
    vendors = prefix and prefix / "etc" / "OpenCL" / "vendors"
    if not (vendors and vendors.is_dir()):
        return Contender("pocl", run_opencl, remedy=_INSTALL_POCL)
    if not find_spec("pyopencl"):
        return Contender("pocl", run_opencl, remedy=_INSTALL_PEERS)
    environment = {"OCL_ICD_VENDORS": str(vendors), "POCL_CPU_MAX_CU_COUNT": str(cores)}
    return Contender("pocl", run_opencl, environment)
