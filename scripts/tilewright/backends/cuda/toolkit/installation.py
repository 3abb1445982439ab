"""Finds NVRTC and the CUDA headers, or says what to install."""

from typing import Any

from tilewright.diagnostics import ToolError

_EXTRA_HINT = "Install the `cuda` extra: pip install 'tilewright[cuda]'."


def nvrtc_bindings() -> Any:
    """The `cuda.bindings.nvrtc` module, with its library loaded. It needs no driver."""
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        raise ToolError(f"the cuda target needs NVRTC: {error}", hint=_EXTRA_HINT) from None
    return nvrtc


def cuda_header_folders() -> list[str]:
    """Those of the `cuda` extra, or else of an installed toolkit."""
    from cuda.pathfinder import find_nvidia_header_directory

    return [folder for part in ("cudart", "cccl") if (folder := find_nvidia_header_directory(part))]


def nvrtc_identity() -> str:
    _, major, minor = nvrtc_bindings().nvrtcVersion()
    return f"nvrtc {major}.{minor}"
