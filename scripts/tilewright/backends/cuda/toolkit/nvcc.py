"""Builds a user's own program with nvcc, where the machine has one. NVRTC can't build host code."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tilewright.backends.cuda.driver import driver_version
from tilewright.backends.cuda.toolkit.extras import packaged_program
from tilewright.records.files import repr_digest
from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.errors import CompileError, Timeout
from tilewright.workers.seals import if_whole, seal
from tilewright.workers.time_limits import run_within

# What the entry doesn't reach is dropped, such as a `main` that needs the user's other files.
_FLAGS = (
    *("-std=c++17", "-O3", "-w", "-shared", "--expt-relaxed-constexpr"),
    *("-Xcompiler=-fPIC,-fvisibility=hidden,-ffunction-sections", "-Xlinker=--gc-sections,-z,defs"),
)


def build_with_nvcc(
    text: str, architecture: str, relaxed: bool, options: Sequence[str], cache: Path
) -> Path:
    """A shared library. Raises `CompileError`, also if no nvcc suits the driver."""
    command = _command()
    if not command or not shutil.which(command[0]):
        raise CompileError("nvcc was not found")
    version = _output([*command, "--version"])
    if (release := re.search(r"release (\d+)", version)) and int(release[1]) > driver_version()[0]:
        raise CompileError(f"nvcc is of CUDA {release[1]}, which is too new for the driver")
    command += [*_FLAGS, f"-arch={architecture}", *options, f"--fmad={str(relaxed).lower()}"]
    library = cache.resolve() / f"{repr_digest(version, command, text)}.so"
    if if_whole(library):
        return library
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache, prefix="building-") as name:
        source, built = Path(name) / "program.cu", Path(name) / "program.so"
        source.write_text(text, encoding="utf-8", errors="surrogateescape")
        _output([*command, str(source), "-o", str(built)])
        seal(built)
        built.replace(library)
    return library


def _command() -> list[str]:
    """That in `NVCC`, or else the package's, which suits the extra's NVRTC, or else the path's."""
    if "NVCC" in os.environ:
        return shlex.split(os.environ["NVCC"])
    if packaged := packaged_program("nvidia-cuda-nvcc", "nvcc"):
        return [str(packaged), f"-L{packaged.parents[1] / 'lib'}"]  # It looks only in `lib64`.
    return ["nvcc"]


def _output(command: Sequence[str]) -> str:
    try:
        status, log = run_within(command, COMPILE_SECONDS)
    except (OSError, Timeout) as error:
        raise CompileError(f"nvcc can't be run: {error}") from None
    text = log.decode(errors="replace")
    if status:
        lines = text.splitlines() or [f"status {status}"]
        cause = next((it for it in lines if "error" in it or "undefined" in it), lines[0])
        raise CompileError(f"nvcc failed: {cause.strip()}")
    return text
