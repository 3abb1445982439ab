"""The macros that a target's own compiler defines. The parser and the reference both use them."""

from typing import Literal

DEFAULT_ARCHITECTURE = 800  # `__CUDA_ARCH__` where the target is no GPU


def predefined_macros(language: Literal["cuda", "opencl"], architecture: int) -> dict[str, str]:
    if language == "opencl":
        return {"__OPENCL_VERSION__": "120", "__OPENCL_C_VERSION__": "120"}
    return {"__CUDACC__": "1", "__CUDA_ARCH__": str(architecture)}
