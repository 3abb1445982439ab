"""The macros of headers that we don't read come where, and only where, they do for nvcc."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from originals import shared_cache
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.diagnostics import KernelError
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.usertext.original import NVRTC_OPTIONS, Original
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Launch

# Each step's lines, and a condition that holds after them.
STEPS = [
    ("", "defined(M_PI) && defined(M_LOG2Ef) && UINT_MAX > INT_MAX && CLOCK_MONOTONIC == 1"),
    ("", "!EDOM && !CUDA_VERSION && !defined(FLT_MAX) && !defined(INT32_MAX) && !defined(MIN)"),
    ("#ifdef _WIN32\n#include <float.h>\n#include <cuda.h>\n#include <errno.h>\n#endif", "1"),
    ("", "!EDOM && !CUDA_VERSION && !defined(FLT_MAX) && !defined(INT32_MAX)"),
    ("#include <errno.h>", "EDOM == 33 && EWOULDBLOCK == 11 && !defined(FE_TONEAREST)"),
    ('#include "fenv.h"\n#include <sys/param.h>', "defined(FE_TONEAREST) && MIN(2, 3) == 2"),
    ("#include <unistd.h>", "_POSIX_VERSION >= 200809L"),
    ("#include <float.h>", "defined(FLT_MAX) && FLT_MANT_DIG == 24 && FLT_MAX_10_EXP == 38"),
    ("#include <stdint.h>", "INT32_MAX == INT_MAX && INT_LEAST64_MAX > INT32_MAX"),
    ("#undef INT32_MAX\n#define INT32_MAX 5\n#include <cstdint>", "INT32_MAX == 5"),
    ("#include <cuda.h>", "CUDA_VERSION >= 12000"),
]
TEXT = "".join(
    f"{lines}\n#if {holds}\n#define STEP_{number} 1\n#else\n#define STEP_{number} 0\n#endif\n"
    for number, (lines, holds) in enumerate(STEPS)
)
BITS = "0x5a5a0000 * (FLT_MAX > 1e38f) | " + " | ".join(
    f"STEP_{number} << {number}" for number in range(len(STEPS))
)
TEXT += f"__global__ void k(int* out) {{ enum {{ BITS = {BITS} }}; *out = BITS; }}\n"
ALL_HOLD = 0x5A5A0000 + 2 ** len(STEPS) - 1


@pytest.fixture
def source(tmp_path):
    (tmp_path / "k.cu").write_text(TEXT)
    return tmp_path / "k.cu"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_itself_takes_these_branches(source):
    done = subprocess.run(["nvcc", "-E", source], capture_output=True, text=True, check=True)
    assert re.findall(r"(\d) << \d+", done.stdout)[-len(STEPS) :] == ["1"] * len(STEPS)


def test_the_parser_takes_them(source):
    (store,) = parse_kernel(source).kernel.body
    assert bin(store.value.value) == bin(ALL_HOLD)


def test_the_reference_takes_them_on_the_host_and_under_nvrtc(source):
    text, out = Original(source, "k", "cuda").text(), np.zeros(1, np.int32)
    kernel = compile_kernel(text, "k", shared_cache(), watched=True)
    kernel.launch(Launch((1, 1, 1), (1, 1, 1), 0), {"out": out})
    assert bin(out[0]) == bin(ALL_HOLD)
    image = compile_cubin(text, "k", "sm_80", True, NVRTC_OPTIONS).image
    assert ALL_HOLD.to_bytes(4, "little") in image


def test_the_configs_value_stays(source):
    source.write_text(
        "#include <errno.h>\n#if EDOM\n__global__ void k(int* a) { *a = EDOM; }\n#endif"
    )
    assert parse_kernel(source, define={"EDOM": "7"}).kernel.body[0].value.value == 7


def test_a_header_is_still_missing_though_some_of_its_macros_are_known(source):
    text = "#include <cub/cub.cuh>\n__global__ void k(int* a) {\n#if CUB_VERSION > INT8_MAX\n"
    source.write_text(text + "*a = 1;\n#endif\n}")
    with pytest.raises(KernelError, match="`CUB_VERSION`, which a missing header might define"):
        parse_kernel(source)
