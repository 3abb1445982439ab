"""One library of small kernels, chosen by `which`, so that the compiler runs only a few times."""

import shutil
from functools import cache

import numpy as np
import pytest
from originals import shared_cache
from tilewright.emulator.executor import Mark, Schedule, compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.ir import Launch
from tilewright.workers.errors import CompileError

SOUND = {
    "reverse": "s[t] = in[i]; __syncthreads(); out[i] = s[31 - t];",
    "early exit": "if (t >= 8) return; s[t] = in[i]; __syncthreads(); out[i] = s[7 - t];",
    "dynamic": "dynamic[t] = in[i]; __syncthreads(); out[i] = dynamic[31 - t];",
    "vote": "out[i] = __syncthreads_count(t % 4 == 0) + 100 * __syncthreads_and(t);",
    "atomic": "atomicAdd(&out[t % 2], in[i]);",
    "equal writes": "out[0] = 7; s[0] = 1; __syncthreads(); out[1] = s[0];",
    "bytes": "((char*)out)[i] = 1;",
    "vector": "if (i < 16) ((int4*)out)[i] = ((const int4*)in)[i];",
    "update": "if (i < 4) out[i] += 1; "
    "else if (i < 8) { out[i] = 1; __threadfence(); out[i] += in[i]; }",
}
FAULTY = {
    "out[i] = in[i + 1];": "reads out of bounds at element 64 of `in`, which has 64",
    "out[i - 1] = 1;": "writes out of bounds at element -1 of `out`",
    "s[t + 1] = 1;": "writes out of bounds at byte 128 of the shared array `s`",
    "int& late = s[t + 33]; int n = 0; while (n < 9999999) n += in[n % 63 + 1]; "
    "late = n;": "byte 132 of the shared array `s`",
    "dynamic[t + 1] = 1;": "byte 128 of the shared array `dynamic`",
    "int own[4] = {}; own[t % 5] = 1; out[i] = own[in[i] % 4];": "private array .* index 4",
    "out[(size_t)i << 40] = 1;": "far from every array",
    "((int*)in)[i] = 0;": r"writes to `in\[0\]`, which should only be read",
    "s[t] = 0; __syncthreads(); s[t] = 1; out[i] = s[31 - t];": "races on byte .* `s`",
    "s[t] = t; __syncthreads(); out[i] = s[t / 2]; s[t] = -1;": "races on byte .* `s`",
    "s[t] = 0; __syncthreads(); atomicAdd(&s[0], 1); out[i] = s[0];": "races on byte 0 .* `s`",
    "out[i / 2] = i;": r"races on `out\[0\]`: two threads of a block",
    "out[t] = i;": r"races on `out\[0\]`: one block writes it",
    "if (t == 0) out[0] += 1;": "one block writes it and another uses it",
    "if (i == 0) out[0] = 0; __syncthreads(); atomicAdd(out, 1);": "one block writes it",
    "if (blockIdx.x == 0) s[t] = 1; out[i] = s[t];": "`s` before any thread of the block",
    "if (t < 9) { out[i] = 1; __syncthreads(); } else __syncthreads();": "different barriers",
    "if (i == 0) *(int4*)out = *(const int4*)(in + 2);": r"misaligned access at `in\[2\]`",
    "out[i] = 5 / in[i];": "division by zero",
    "assert(i < 63);": "assertion",
    "while (in[0] == 0) __threadfence();": "hangs",
}
BODIES = [*SOUND.values(), *FAULTY]
FIRST_LINE = 6
TEXT = """#line 1 "k.cu"
__global__ void k(const int* in, int* out, int which) {
    __shared__ int s[32];
    extern __shared__ int dynamic[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    switch (which) {
%s
    }
}""" % "\n".join(f"case {n}: {{ {body} }} break;" for n, body in enumerate(BODIES))  # noqa: UP031
IN = np.arange(64, dtype=np.int32)


@cache
def kernel(watched):
    return compile_kernel(TEXT, "k", shared_cache(), watched=watched, check_indices=watched)


def launch(body, watched=True, **schedule):
    out = np.zeros(64, np.int32)
    arguments = {"in": IN.copy(), "out": out, "which": np.int32(BODIES.index(body))}
    grid = Launch((2, 1, 1), (32, 1, 1), shared_bytes=128)
    return out, kernel(watched).launch(grid, arguments, Schedule(**schedule), read_only=["in"])


def padded(values):
    return [*values, *[0] * (64 - len(values))]


ANSWERS = {
    "reverse": [*range(31, -1, -1), *range(63, 31, -1)],
    "early exit": padded([*range(7, -1, -1), *[0] * 24, *range(39, 31, -1)]),
    "dynamic": [*range(31, -1, -1), *range(63, 31, -1)],
    "vote": [8] * 64,
    "atomic": padded([IN[::2].sum(), IN[1::2].sum()]),
    "equal writes": padded([7, 1]),
    "bytes": padded([0x01010101] * 16),
    "vector": list(IN),
    "update": padded([1, 1, 1, 1, 5, 6, 7, 8]),
}


@pytest.mark.parametrize("watched", [False, True])
@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("name", SOUND)
def test_sound_kernels_give_their_answer(name, watched, backward):
    out, trace = launch(SOUND[name], watched, backward=backward)
    assert out.tolist() == ANSWERS[name]
    assert trace.blocks_run == 2


@pytest.mark.parametrize("body", FAULTY)
def test_faults_are_found_and_named(body):
    with pytest.raises(Fault, match=FAULTY[body]):
        launch(body, timeout_seconds=0.2 if FAULTY[body] == "hangs" else 60)


def test_a_fault_gives_its_line_and_thread():
    body = "out[i] = in[i + 1];"
    place = rf"k.cu:{FIRST_LINE + BODIES.index(body)}, thread \(31, 0, 0\) of block \(1, 0, 0\)"
    with pytest.raises(Fault, match=place):
        launch(body)


def test_a_wild_access_is_a_fault_in_the_fast_mode_too():
    with pytest.raises(Fault, match="crashes"):
        launch("out[(size_t)i << 40] = 1;", watched=False)


def test_marks_tell_updates_from_plain_writes():
    marks = launch(SOUND["update"])[1].marks["out"]
    assert marks.tolist() == padded([Mark.WRITTEN | Mark.READ_FIRST] * 4 + [Mark.WRITTEN] * 4)
    assert Mark.ATOMIC in launch(SOUND["atomic"])[1].all_marks["out"]


def test_only_the_chosen_blocks_run():
    out, trace = launch(SOUND["vote"], blocks=np.array([1], np.uint64))
    assert (out.tolist(), trace.blocks_run) == ([0] * 32 + [8] * 32, 1)


def test_every_thread_of_a_large_three_dimensional_grid_runs_once():
    text = """__global__ void k(double* out, double step) {
        __syncthreads();
        int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        out[block * 1024 + thread] += thread;
        atomicAdd(out + 60 * 1024, step);
    }"""
    out = np.zeros(60 * 1024 + 1)
    grid = Launch((3, 4, 5), (32, 8, 4))
    compile_kernel(text, "k", shared_cache()).launch(grid, {"out": out, "step": np.float64(0.5)})
    assert out.tolist() == [*range(1024)] * 60 + [30 * 1024]


def test_a_function_that_is_only_declared_is_a_compile_error():
    with pytest.raises(CompileError, match="elsewhere"):
        compile_kernel("void elsewhere(); void k() { elsewhere(); }", "k", shared_cache())


def test_one_process_may_use_several_caches(tmp_path):
    text = "__global__ void k(int* out) { __syncthreads(); out[threadIdx.x] = threadIdx.x; }"
    compile_kernel(text, "k", shared_cache())
    copy = shutil.copytree(shared_cache(), tmp_path / "copy", ignore=lambda *_: ["references"])
    for folder in (shared_cache(), copy):
        out = np.zeros(3, np.int32)
        compile_kernel(text, "k", folder).launch(Launch((1, 1, 1), (3, 1, 1)), {"out": out})
        assert out.tolist() == [0, 1, 2]
