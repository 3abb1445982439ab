"""Builds NAME.c, whose function NAME takes the kernel's arguments."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tilewright.workers.toolchain import cxx_command

ANSWER_FLAGS = ("-O2",)
TIMED_FLAGS = ("-O3", "-march=native"), ("-O3", "-march=native", "-ffast-math")


def load_c(source: Path, flags: Sequence[str]) -> Callable[..., None]:
    """With the winners' compiler. Linking with -ffast-math would change the process's rounding."""
    compiling = [*flags, "-fPIC", "-x", "c", "-c", str(source.absolute()), "-o", "plain.o"]
    with tempfile.TemporaryDirectory() as scratch:
        for step in compiling, ["-shared", "plain.o", "-lm", "-o", "plain.so"]:
            command = [*cxx_command(), "-fopenmp", *step]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(done.stderr)
        function = getattr(ctypes.CDLL(f"{scratch}/plain.so"), source.stem)
    function.restype = None
    return lambda *arguments: function(*map(_as_c, arguments))


def _as_c(value: Any) -> Any:
    if value.ndim:
        return ctypes.c_void_p(value.ctypes.data)
    return np.ctypeslib.as_ctypes_type(value.dtype)(value)
