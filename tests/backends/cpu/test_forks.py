"""OpenMP's threads don't survive a fork, and a call in the child must not wait for them."""

import os
import subprocess
import sys

import numpy as np
from libraries import build_cpu_library
from originals import shared_cache
from own_data import program_of
from tilewright.workers.cxx import build_library

# The parent calls the first library. Its child and its grandchild call both.
SCRIPT = """
import ctypes, os, signal, sys
import numpy as np
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.backends.host.native import load_entry

def call(library):
    count = np.zeros(1, np.int32)
    if sys.argv[1] == "python":
        kernel = load_entry(library, "k_general", [Parameter("count", Scalar.I32, True)])
        kernel.bind([count], Launch((2, 1, 1), (1, 1, 1)))()
    else:
        launch = (ctypes.c_uint * 7)(2, 1, 1, 1, 1, 1, 0)
        ctypes.CDLL(library).k_general(ctypes.c_void_p(count.ctypes.data), launch)
    assert count[0] == 2

call(sys.argv[2])
for _ in range(2):
    if child := os.fork():
        sys.exit(os.waitpid(child, 0)[1] != 0)
    signal.alarm(30)
    for library in sys.argv[2:]:
        call(library)
"""


def survives(caller, *libraries):
    command = [sys.executable, "-c", SCRIPT, caller, *libraries]
    return subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "2"}).returncode == 0


def test_emitted_code_needs_no_help_even_if_it_is_loaded_after_the_fork():
    texts = (f"__global__ void k(int* {name}) {{ atomicAdd({name}, 1); }}" for name in "ab")
    programs = (program_of(text, [np.zeros(1)], "general")[1] for text in texts)
    assert survives("c", *(build_cpu_library(p, True, shared_cache()) for p in programs))


def test_python_gives_a_plain_parallel_region_all_its_threads():
    source = (
        'extern "C" void k_general(int* n) {\n#pragma omp parallel\n#pragma omp atomic\n++*n; }'
    )
    assert survives("python", build_library([source], ["-fopenmp"], shared_cache()))
