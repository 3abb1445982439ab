"""Which contenders a workload has, and the environment that each one's process needs."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from peers.contenders import Contender, Library, PlainC, Winner
from peers.opencl import OpenCL
from peers.plain_c import TIMED_FLAGS
from peers.rows import LIBRARY, TUNED
from peers.workload import Workload

_INSTALL_PEERS = "run with `uv run --group peers`"
_INSTALL_POCL = (
    "run `micromamba create -p PREFIX -c conda-forge pocl-cpu=7.1 pocl-core=7.1 ocl-icd`, "
    "and add `--config pocl=PREFIX`"
)


@dataclass(frozen=True)
class Entrant:
    name: str
    contender: Contender
    environment: Mapping[str, str] = field(default_factory=dict)
    remedy: str = ""  # how to install it, where it is missing


def entrants_of(
    workload: Workload, results: Path, pocl: Path | None, cores: int, scratch: Path
) -> Iterator[Entrant]:
    yield Entrant(TUNED, Winner(results, workload.name))
    if (source := workload.file(".cl")).exists():
        yield _intel(OpenCL(source), scratch)
        yield _pocl(OpenCL(source), pocl, cores)
    if (source := workload.file(".c")).exists():
        yield from (Entrant("c", PlainC(source, flags)) for flags in TIMED_FLAGS)
    if workload.name in workload.definitions("library.py"):
        counts = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(cores))
        yield Entrant(LIBRARY, Library(workload.suite / "library.py", workload.name), counts)


def _intel(contender: OpenCL, scratch: Path) -> Entrant:
    """Its wheel puts the runtime in the `lib` folder above site-packages."""
    libraries = (Path(entry).parent.parent / "libintelocl.so" for entry in sys.path)
    library = next(filter(Path.exists, libraries), None)
    if not (library and find_spec("pyopencl")):
        return Entrant("intel", contender, remedy=f"{_INSTALL_PEERS}, on x86-64")
    (scratch / "intel.icd").write_text(f"{library}\n")
    environment = {"OCL_ICD_VENDORS": str(scratch), "LD_LIBRARY_PATH": str(library.parent)}
    return Entrant("intel", contender, environment)


def _pocl(contender: OpenCL, prefix: Path | None, cores: int) -> Entrant:
    vendors = prefix and prefix / "etc" / "OpenCL" / "vendors"
    if not (vendors and vendors.is_dir()):
        return Entrant("pocl", contender, remedy=_INSTALL_POCL)
    if not find_spec("pyopencl"):
        return Entrant("pocl", contender, remedy=_INSTALL_PEERS)
    environment = {"OCL_ICD_VENDORS": str(vendors), "POCL_CPU_MAX_CU_COUNT": str(cores)}
    return Entrant("pocl", contender, environment)
