"""Winners with a chosen recipe, to call from Python and from C."""

import ctypes
import subprocess
from dataclasses import replace

import numpy as np
import tilewright
from exports import THIS_CPU
from originals import reference_for
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.emit.emitted import Tuned
from tilewright.export.winner import export_winner
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.steps.common import (
    Bind,
    Specialise,
    Split,
)

N = 64
DSP = describe_target("dsp", cores=1)
TUNED, GENERAL_PATH, BAD_SIZE = 0, 1, -1
IN_BLOCKS = Specialise(), Split("i", 16, "block"), Bind(("block",), "blocks")
EACH = "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= n) return;"


class Exported:
    """A winner with this recipe, to call from Python as `python` and from C as `c`."""

    def __init__(self, folder, text, recipe, target=THIS_CPU, derived=None, **config):
        config = {"scalars": {"n": N}, "launch": {"threads": ["n"], "block": [16]}} | config
        reference = reference_for(text, **config)
        problem = reference.problem
        spec = replace(reference.spec, name="k", derived=derived or {})
        self.kind = {"CpuTarget": "cpu", "CudaTarget": "cuda"}.get(type(target).__name__, "dsp")
        self.folder, self.best = folder, folder / "k" / self.kind / "best"
        general = emit_recipe(problem, GENERAL, target)
        tuned = emit_recipe(problem, recipe, target) if recipe else None
        export_winner(self.best, problem.kernel, spec, target, general, [Tuned("variant", tuned)])

    def in_python(self):
        return tilewright.load(self.folder, "k", target=self.kind)

    def in_c(self):
        run("make", "-C", self.best, "CXXFLAGS=-O0 -Wall -Werror", "CFLAGS=-fPIC -Werror")
        if self.kind == "dsp":
            whole = "-Wl,--whole-archive", self.best / "libk_dsp.a", "-Wl,--no-whole-archive"
            run("cc", "-shared", *whole, "-lm", "-o", self.best / "libk_dsp.so")
        library = ctypes.CDLL(self.best / f"libk_{self.kind}.so")

        def call(*arguments, suffix=""):
            return library[f"k_{self.kind}{suffix}"](*map(_for_c, arguments))

        return call


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _for_c(value):
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p)
    return ctypes.c_float(value) if isinstance(value, float) else value


def floats(count=N):
    return np.arange(count, dtype=np.float32)
