"""Samples the work of a CUDA text that is launched with plain arguments."""

from functools import cache

import numpy as np
import pytest
from tilewright.backends.cuda.model.call import Buffer, Call
from tilewright.backends.cuda.model.work import work_of
from tilewright.backends.cuda.target import architectures
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.cuda.toolkit.sass import disassembled
from tilewright.ir import Launch


@cache
def built(text, architecture):
    pytest.importorskip("cuda.bindings")
    cubin = compile_cubin(text, "k", architecture, True)
    return cubin, disassembled(cubin)


def array(size, contents=None):
    """Of `size` bytes, in which the contents repeat."""
    return Buffer((np.ones(4, np.float32) if contents is None else contents).view(np.uint8), size)


def work(text, *arguments, grid=1, block=32, architecture="sm_90", variables=None):
    """An integer is passed as an `int`."""
    values = [np.int32(it) if isinstance(it, int) else it for it in arguments]
    parts = [[(0, it if isinstance(it, Buffer) else it.tobytes())] for it in values]
    launch = Launch(*((*np.atleast_1d(it).tolist(), 1, 1)[:3] for it in (grid, block)))
    call = Call(launch, parts, variables or {})
    return work_of(*built(text, architecture), call, architectures()[architecture])
