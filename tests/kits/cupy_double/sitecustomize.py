"""Runs first in each process that has the double on its path, as compilers need no CuPy."""

from cuda.bindings import nvrtc
from traced_nvrtc import replacements

vars(nvrtc).update(replacements())
