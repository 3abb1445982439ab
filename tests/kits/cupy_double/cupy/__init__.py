"""A stand-in for the part of CuPy 14 that Tilewright uses. Kernels run on the emulator.

It refuses what CuPy or the driver would refuse, and also what they would silently get wrong,
such as a scalar of the wrong size. Its times are the host's, and say nothing about a GPU.
"""

from cupy import cuda
from cupy._arrays import asarray, asnumpy, empty, from_dlpack, matmul, ndarray
from cupy._raw import RawKernel, RawModule

__version__ = "14.0.0"
__all__ = [
    "RawKernel",
    "RawModule",
    "asarray",
    "asnumpy",
    "cuda",
    "empty",
    "from_dlpack",
    "matmul",
    "ndarray",
]
