"""Names what keeps the installed packages from using a GPU, before that fails less plainly."""

from tilewright.backends.cuda.driver import Gpu, driver_version
from tilewright.backends.cuda.toolkit.extras import (
    OLDEST_FOR_CUDA_13,
    installing,
    suitable_extra,
    switching_to,
)
from tilewright.backends.cuda.toolkit.nvrtc import nvrtc_bindings
from tilewright.diagnostics import ToolError

_OLDEST_DRIVER = 12
_OLDEST_CUPY = 14
_LAST_OF_CUDA_12 = (12, 9)


def require_compiler_for(capability: int) -> None:
    nvrtc = nvrtc_bindings()
    (_, major, minor), (_, known) = nvrtc.nvrtcVersion(), nvrtc.nvrtcGetSupportedArchs()
    if capability not in known:
        hint = "It needs a newer release of NVRTC."
        if capability < OLDEST_FOR_CUDA_13:
            hint = switching_to("cuda12")
        elif (major, minor) == _LAST_OF_CUDA_12:
            hint = switching_to("cuda")
        raise ToolError(f"NVRTC {major}.{minor} can't compile for sm_{capability}", hint=hint)


def require_packages_for(gpu: Gpu) -> None:
    try:
        _require_match(gpu)
    except ToolError as error:
        raise ToolError(f"{gpu.name} is here, but {error}") from None


def _require_match(gpu: Gpu) -> None:
    """A driver runs what any release of its own major version built, or of an older one."""
    major, minor = driver_version()
    driver = f"its driver runs CUDA {major}.{minor} at most"
    if major < _OLDEST_DRIVER:
        raise ToolError(driver, hint=f"Update the driver to one for CUDA {_OLDEST_DRIVER} or 13.")
    for package, built_for in (("NVRTC", nvrtc_bindings().nvrtcVersion()[1]), ("CuPy", _cupy())):
        if built_for > major:
            message = f"{driver}, and the installed {package} is for CUDA {built_for}"
            raise ToolError(message, hint=switching_to(suitable_extra()))
    require_compiler_for(gpu.capability)


def _cupy() -> int:
    """The major version of CUDA that it was built for."""
    hint = installing(suitable_extra())
    try:
        import cupy
    except ImportError as error:
        if error.name == "cupy":
            raise ToolError("CuPy is not installed", hint=hint) from None
        raise ToolError(f"CuPy can't be imported: {error.__cause__ or error}", hint=hint) from None
    if int(cupy.__version__.partition(".")[0]) < _OLDEST_CUPY:
        raise ToolError(f"CuPy is {cupy.__version__}, and {_OLDEST_CUPY} is needed", hint=hint)
    return int(cupy.cuda.driver.get_build_version()) // 1000
