"""What only further launches can judge. The inputs are all alike, so that values hide the most."""

from functools import cache

import numpy as np
import pytest
from originals import shared_cache
from tilewright.emulator.executor import Schedule, compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.emulator.memory import allocate_repeating
from tilewright.ir import Launch

FILL = "s[t] = x[i]; __syncthreads();"
CLEAR = "if (!t) s[0] = 0; __syncthreads();"
SOUND = {
    "if (x[i] > 0) y[0] = 7;": [7, 0],
    "y[0] = 3 * scale;": [6, 0],
    "if (n[i] == 1) y[n[i]] = 4;": [0, 4],
    f"{FILL} y[b] = s[0] + s[63];": [2, 2],
    "s[t % 4] = x[t % 4]; __syncthreads(); if (t < 2 && !b) y[t] = s[t];": [1, 1],
    "s[0] = scale; __threadfence(); if (i < 2) y[i] = s[0];": [2, 2],
    "y[0] = 5; __syncthreads(); if (y[0] != 5) y[1] = 1;": [5, 0],
    f"{CLEAR} add(s, x[i]); __syncthreads(); if (!t) y[b] = s[0];": [64, 64],
    "add(y, x[i]);": [128, 0],
    f"{CLEAR} if (t > *(int*)s) atomicMax((int*)s, t); __syncthreads(); y[b] = *(int*)s;": [63, 63],
    "if (t < 40) s[t] = x[i]; __syncthreads(); float v = *(volatile float*)&s[t]; "
    "if (t == 39) y[b] = v;": [1, 1],
    "atomicExch(&s[t], x[i]); __syncthreads(); y[b] = s[5];": [1, 1],
    "atomicAdd(&s[1], 1); if (!t) y[b] = 9;": [9, 9],
}
ONLY_SOME = "store.* different value.*agree only on some data"
FAULTY = {
    f"{FILL} if (t < 32) s[t] = fmaxf(s[t], s[t + 1]);": "races on byte .* `s`",
    "if (i < 127) y[i] = y[i + 1];": r"races on `y\[1\]`",
    "if (!t) y[0] += x[i] - 1;": "one block writes it and another uses it",
    "y[i / 2] = x[i];": ONLY_SOME,
    "if (t == 9) y[0] = x[i];": ONLY_SOME,
    "y[0] = n[i];": ONLY_SOME,
    "y[n[i] * 127] = x[i];": ONLY_SOME,
    "y[0] = x[i] > 1000;": ONLY_SOME,
    "y[0] = (scale - 2) * i;": ONLY_SOME,
    "y[0] = (x[i] - 1) * (n[i] - 1);": ONLY_SOME,
    "y[0] = 1; __threadfence(); y[0] = 2;": "store different values",
    "if (!t) y[0] = 1; __syncthreads(); if (i == 64) y[0] = 2;": "stores a different value",
    f"{CLEAR} atomicAdd(s, x[i] - 1); if (!t) y[b] = s[0];": r"atomically .*`y\[0\]` has another",
    "atomicAdd(y, x[i] - 1); y[1 + i % 127] = y[0];": "atomically|different value",
    f"{CLEAR} add(s, x[i]); if (t == 63) y[b] = s[0];": "while others update it atomically",
    f"{CLEAR} if (t == 63) s[0] = 0; else atomicAdd(s, 0);": "two threads of a block use it",
    "if (t) s[t] = x[i]; __syncthreads(); y[i] = fmaxf(s[t], 1);": "byte 0 .* reaches `y`",
    "if (t) s[t] = x[i]; __syncthreads(); y[i] = fminf(s[t], -1);": "byte 0 .* reaches `y`",
    "if (i < 127) s[t] = 1; __syncthreads(); y[i] = 0 * s[t];": r"block \(1, 0, 0\).* reaches",
    "if (s[t] > 1e30f) y[i] = 1;": "before any thread .* reaches `y`",
    "atomicAdd(s, 1); __syncthreads(); y[i] = s[0];": "before any thread .* reaches `y`",
    "y[i] = x[*(int*)&s[t]];": "reads byte 0 .* with some values there it reads out of bounds",
}
TWO_READS = "*(volatile float*)&s[t] + 0;\ny[i] = *(volatile float*)&s[t];"
BODIES = [TWO_READS, *SOUND, *FAULTY]
TEXT = """
__device__ void add(float* at, float value) {
    int seen = *(int*)at, tried;
    do seen = atomicCAS((int*)at, tried = seen, __float_as_int(__int_as_float(seen) + value));
    while (seen != tried);
}
__global__ void k(const float* x, const int* n, float* y, float scale, int which) {
    __shared__ float s[64];
    int t = threadIdx.x, b = blockIdx.x, i = b * 64 + t;
    switch (which) {
#line 1 "k.cu"
%s
    }
}""" % "\n".join(f"case {n}: {{ {body} }} break;" for n, body in enumerate(BODIES))  # noqa: UP031


@cache
def kernel():
    return compile_kernel(TEXT, "k", shared_cache(), watched=True)


def launch(body, y=None, x=None, **schedule):
    x = np.ones(128, "f4") if x is None else x
    y = np.zeros(128, "f4") if y is None else y
    arguments = {"x": x, "n": np.ones(128, "i4"), "y": y, "scale": np.float32(2)}
    arguments["which"] = np.int32(BODIES.index(body))
    kernel().launch(Launch((2, 1, 1), (64, 1, 1)), arguments, Schedule(**schedule), ["x", "n"])
    return y


@pytest.mark.parametrize("body", SOUND)
def test_harmless_hazards_leave_the_answer(body):
    for backward in (False, True):
        assert launch(body, backward=backward).tolist() == SOUND[body] + [0] * 126


@pytest.mark.parametrize("body", FAULTY)
def test_faults_are_found_although_the_values_hide_them(body):
    with pytest.raises(Fault, match=FAULTY[body]):
        launch(body)


def test_the_unwritten_read_that_matters_is_the_one_named():
    with pytest.raises(Fault, match=r"k.cu:2, .* reaches `y`"):
        launch(TWO_READS)


def test_garbage_is_followed_into_an_array_too_large_to_copy():
    y = allocate_repeating((1 << 30,), np.zeros(1 << 20, "f4"))
    with pytest.raises(Fault, match="reaches `y`"):
        launch("if (s[t] > 1e30f) y[i] = 1;", y)


def test_a_trusted_launch_runs_once():
    assert launch("y[i / 2] = x[i];", trusted=True).sum() == 64


def test_integers_that_agree_only_where_they_lie_are_moved_about():
    text = "__global__ void k(const int* x, int* y) { y[threadIdx.x / 2] = x[threadIdx.x]; }"
    arguments = {"x": np.arange(64, dtype="i4") // 2, "y": np.zeros(32, "i4")}
    pairs = compile_kernel(text, "k", shared_cache(), watched=True)
    with pytest.raises(Fault, match=ONLY_SOME):
        pairs.launch(Launch((1, 1, 1), (64, 1, 1)), arguments, read_only=["x"])


def test_a_filled_array_of_integers_hides_no_race_on_itself():
    text = "__global__ void k(int* a) { a[threadIdx.x / 2] = a[64 + threadIdx.x]; }"
    halve = compile_kernel(text, "k", shared_cache(), watched=True)
    with pytest.raises(Fault, match=ONLY_SOME):
        halve.launch(Launch((1, 1, 1), (64, 1, 1)), {"a": np.ones(128, "i4")})


def test_a_step_of_a_breadth_first_search_is_sound():
    text = """__global__ void k(const int* edges, const bool* seen, bool* open, int* level) {
        int node = blockIdx.x * blockDim.x + threadIdx.x;
        if (!open[node]) return;
        open[node] = false;
        for (int e = 0; e < 3; e++)
            if (!seen[edges[3 * node + e]]) level[edges[3 * node + e]] = level[node] + 1;
    }"""
    edges = np.random.default_rng(0).integers(64, size=(64, 3), dtype="i4")
    level = np.array([0] + [1] * 39 + [-1] * 24, "i4")
    expected = np.where((level < 0) & np.isin(np.arange(64), edges[level == 1]), 2, level)
    arguments = {"edges": edges, "seen": level >= 0, "open": level == 1, "level": level}
    search = compile_kernel(text, "k", shared_cache(), watched=True)
    search.launch(Launch((2, 1, 1), (32, 1, 1)), arguments, read_only=["edges", "seen"])
    assert level.tolist() == expected.tolist()


def test_a_sum_by_compare_and_swap_may_round_otherwise_in_an_array_of_words():
    x, words = np.random.default_rng(0).uniform(0, 1e3, 128).astype("f4"), np.zeros(128, "u4")
    launch("add(y, x[i]);", words, x)
    assert words.view("f4")[0] == pytest.approx(x.sum())
