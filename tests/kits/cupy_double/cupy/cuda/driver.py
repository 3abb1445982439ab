from cupy._context import CUDADriverError

__all__ = ["CUDADriverError", "get_build_version"]


def get_build_version():
    return 13000
