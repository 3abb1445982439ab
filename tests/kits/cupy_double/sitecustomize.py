"""Runs first in each process that has the double on its path, as compilers need no CuPy."""

import ctypes
import sys

from cuda.bindings import nvrtc
from libcuda_double import LIBRARY, Driver
from traced_nvrtc import replacements

vars(nvrtc).update(replacements())
vars(ctypes.cdll)[LIBRARY] = Driver()

if any("worker_loop" in argument for argument in sys.orig_argv):
    from tilewright.measure import noise

    noise.noise_in = lambda lost, rounds: None  # as in `quiet_machine`, which this file hides
