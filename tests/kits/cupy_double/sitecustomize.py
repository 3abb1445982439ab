"""Runs first in each process that has the double on its path, as compilers need no CuPy."""

import ctypes

from cuda.bindings import nvrtc
from libcuda_double import LIBRARY, Driver
from traced_nvrtc import replacements

vars(nvrtc).update(replacements())
vars(ctypes.cdll)[LIBRARY] = Driver()
