"""`tilewright doctor`: what this machine can do, and what is missing."""

import shutil
from collections.abc import Callable
from importlib.util import find_spec

from tilewright.diagnostics import ToolError, UserError


def doctor() -> None:
    """Say what this machine can do, and what to install for the rest."""
    for name, examine in _ABILITIES.items():
        try:
            verdict, text = "ready", examine()
        except UserError as error:
            verdict, text = "missing", str(error).replace("\n", "\n" + " " * 20)
        print(f"{name:<10} {verdict:<8} {text}")


def _cpu() -> str:
    from tilewright.backends.cpu.processor import granted_cores, probe_cpu

    cpu = probe_cpu(granted_cores())
    return f"{cpu.device}, {cpu.cores} core(s), vectors of {cpu.vector_bytes} bytes"


def _cuda() -> str:
    from tilewright.backends.probe import describe_target
    from tilewright.workers.toolchain import nvrtc_identity

    describe_target("cuda", 1)
    return f"{nvrtc_identity()} compiles variants, and the host checks them"


def _gpu() -> str:
    from tilewright.backends.cuda.target import probe_gpu

    if gpu := probe_gpu():
        return f"{gpu.device} ({gpu.architecture}), {gpu.multiprocessors} multiprocessors"
    raise ToolError("CuPy finds no GPU here, so times on `cuda` are predictions.")


def _chemistry() -> str:
    _require("cantera", "chemistry")
    return "Cantera reads mechanisms"


def _slurm() -> str:
    _require("snakemake_executor_plugin_slurm", "slurm")
    if not shutil.which("sbatch"):
        raise ToolError("There is no `sbatch` here, so jobs run on this machine.")
    return "jobs can be submitted with `sbatch`"


def _require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise ToolError(f"Install the `{extra}` extra: pip install 'tilewright[{extra}]'.")


_ABILITIES: dict[str, Callable[[], str]] = {
    "cpu": _cpu,
    "cuda": _cuda,
    "gpu": _gpu,
    "chemistry": _chemistry,
    "slurm": _slurm,
}
