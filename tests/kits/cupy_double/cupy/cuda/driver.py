from cupy._context import CUDADriverError

__all__ = ["CUDADriverError"]
