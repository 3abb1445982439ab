"""Which of the package's extras suits this machine: `cuda` has CUDA 13, and `cuda12` CUDA 12."""

from contextlib import suppress
from importlib import metadata
from pathlib import Path

from tilewright.backends.cuda.driver import current_gpu, driver_version
from tilewright.diagnostics import ToolError

OLDEST_FOR_CUDA_13 = 75  # compute capability


def suitable_extra() -> str:
    with suppress(ToolError):
        gpu = current_gpu()
        if gpu and (driver_version()[0] < 13 or gpu.capability < OLDEST_FOR_CUDA_13):
            return "cuda12"
    return "cuda"


def installing(extra: str) -> str:
    return f"Install the `{extra}` extra: pip install 'tilewright[{extra}]'."


def switching_to(extra: str) -> str:
    """pip would leave the other extra's packages, and both have files of the same names."""
    return f"In a new environment, install the `{extra}` extra: pip install 'tilewright[{extra}]'."


def packaged_program(package: str, name: str) -> Path | None:
    """NVIDIA's packages put their programs on no path."""
    try:
        files = metadata.files(package) or []
    except metadata.PackageNotFoundError:
        return None
    return next((Path(str(file.locate())) for file in files if file.name == name), None)
