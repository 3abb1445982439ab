"""Calls that differ from the tuned one in something other than an integer argument."""

import shutil
from itertools import product

import numpy as np
import pytest
from agreement import assert_agrees
from exported import BAD_SIZE, DSP, EACH, GENERAL_PATH, IN_BLOCKS, TUNED, Exported, N, floats, run
from exports import NO_GPU, THIS_CPU
from originals import reference_for
from small_workloads import top_recipe
from tilewright.config.entries import Entry
from tilewright.schedule.steps.common import (
    Privatise,
    Specialise,
    SplitAtBarriers,
    Stage,
)


def test_a_privatised_array_may_be_longer_or_shorter_than_configured(tmp_path):
    text = f"""__global__ void k(const int* key, int* votes, int n) {{
        {EACH} atomicAdd(&votes[key[i]], i); }}"""
    arrays = {"key": {"shape": ["n"], "range": [0, 8]}, "votes": {"shape": [8]}}
    recipe = *IN_BLOCKS, Privatise("votes"), SplitAtBarriers()
    winner = Exported(tmp_path, text, recipe, arrays=arrays)
    python, c = winner.in_python(), winner.in_c()
    for count in (3, 8, 9, 5000):
        key = np.random.default_rng(count).integers(0, count, N, dtype=np.int32)
        want = np.bincount(key, np.arange(N), minlength=count + 8)
        votes = np.zeros(count + 8, np.int32)
        assert c(key, votes, N) == TUNED
        python(key, votes, N)
        assert python.last_path == "tuned"
        assert votes.tolist() == (2 * want).tolist()


def test_an_output_in_the_far_part_of_a_table_takes_the_general_path(tmp_path):
    text = f"""__global__ void k(const int* key, const float* table, float* out, int n) {{
        {EACH} out[i] = 1; out[i] += table[key[i]]; }}"""
    arrays = {"key": {"shape": ["n"], "range": [0, 8]}, "table": {"shape": [8]}}
    kernel = Exported(tmp_path, text, IN_BLOCKS, arrays=arrays | {"out": {"shape": ["n"]}})
    table, call = floats(2 * N), kernel.in_python()
    call(np.arange(N, 2 * N, dtype=np.int32), table, table[N:], N)
    assert call.last_path == "general"
    assert (table[N:] == 2).all()


@pytest.fixture(scope="module")
def optional(tmp_path_factory):
    """`old` is staged whatever `keep` is, and its length is no size of the kernel's."""
    text = f"""
    __global__ void k(const float* add, const float* old, float* out,
                      float keep, int room, int n) {{
        {EACH}
        const float* own = add;
        out[i] = (keep != 0 ? keep * old[i] : 0) + (!own ? -1 : own[i]);
    }}"""
    arrays = {"add": {"shape": ["n"]}, "old": {"shape": ["room"]}, "out": {"shape": ["n"]}}
    recipe = *for_any("room"), Stage("old", ("i",), "", "shared"), SplitAtBarriers()
    scalars = {"n": N, "keep": 1, "room": N}
    return Exported(tmp_path_factory.mktemp("null"), text, recipe, arrays=arrays, scalars=scalars)


def test_null_and_short_arrays_take_the_general_path_from_c(optional):
    call, out = optional.in_c(), floats()
    assert call(floats(), floats(), out, 2.0, N, N) == TUNED
    assert (out == 3 * floats()).all()
    assert call(None, floats(), out, 2.0, N, N) == GENERAL_PATH
    assert (out == 2 * floats() - 1).all()
    assert call(floats(), None, out, 0.0, N, N) == GENERAL_PATH
    assert call(floats(), floats(1), out, 0.0, 1, N) == GENERAL_PATH
    assert call(floats(), floats(N + 1), out, 0.0, N + 1, N) == TUNED
    assert (out == floats()).all()


def test_none_is_null_only_for_an_array_that_the_kernel_tests(optional):
    call, out = optional.in_python(), floats()
    call(None, floats(), out, 2, N, N)
    assert (call.last_path, out.tolist()) == ("general", (2 * floats() - 1).tolist())
    call(floats(), floats(1), out, 0, 1, N)
    assert (call.last_path, out.tolist()) == ("general", floats().tolist())
    with pytest.raises(TypeError, match="`old` must be a NumPy array"):
        call(floats(), None, out, 2, N, N)


def test_a_pointer_into_an_optional_array_is_null_with_it(tmp_path):
    text = f"""
    __device__ float second(const float* pair) {{ return pair == NULL ? -1 : pair[1]; }}
    __global__ void k(const float* pairs, float* out, int n) {{
        {EACH}
        const float* own = pairs ? pairs + 2 * i : nullptr;
        out[i] = (own ? own[0] : 100) + second(i % 2 ? NULL : own);
    }}"""
    arrays = {"pairs": {"shape": ["n", 2]}, "out": {"shape": ["n"]}}
    call, out = Exported(tmp_path, text, IN_BLOCKS, arrays=arrays).in_python(), floats()
    call(floats(2 * N), out, N)
    assert call.last_path == "tuned"
    assert (out == 2 * floats() + np.where(floats() % 2, -1, 2 * floats() + 1)).all()
    call(None, out, N)
    assert (call.last_path, set(out)) == ("general", {99})


CONSTANTS = f"""
struct Line {{ float slope; short steps[2]; }};
__constant__ Line line = {{0.5f, {{3, 4}}}};
__constant__ float taps[3] = {{2, -INFINITY}};
__constant__ const float half = 0.5f;
__global__ void k(float* out, int n) {{
    {EACH} out[i] = line.slope * i + line.steps[1] + fmaxf(taps[i % 3], half);
}}"""
OUT = {"out": {"shape": ["n"]}}


def with_constants(slope=0.5, step=4, taps=(2, -np.inf, 0)):
    return (slope * floats() + step + np.maximum(np.resize(taps, N), 0.5)).tolist()


def test_a_call_may_overwrite_an_initialised_constant(tmp_path):
    call, out = Exported(tmp_path, CONSTANTS, IN_BLOCKS, arrays=OUT).in_python(), floats()
    steps, taps = np.array([3, 4], np.int16), np.array([2, -np.inf, 0], np.float32)
    for given, path, want in [
        ({}, "tuned", with_constants()),
        ({"taps": taps, "line": {"slope": 0.5, "steps": steps}}, "tuned", with_constants()),
        ({"taps": floats(3)}, "general", with_constants(taps=floats(3))),
        ({"line": {"slope": 2, "steps": steps}}, "general", with_constants(slope=2)),
    ]:
        call(out, N, **given)
        assert (call.last_path, out.tolist()) == (path, want)
    with pytest.raises(TypeError, match="uses no global `half`"):
        call(out, N, half=1)


def test_a_constant_that_the_config_gives_is_not_assumed(tmp_path):
    arrays, out = OUT | {"taps": {"shape": [3]}}, floats()
    call = Exported(tmp_path, CONSTANTS, IN_BLOCKS, arrays=arrays).in_python()
    call(out, N, taps=floats(3))
    assert (call.last_path, out.tolist()) == ("tuned", with_constants(taps=floats(3)))
    call(out, N)
    assert (call.last_path, out.tolist()) == ("tuned", with_constants())


@pytest.mark.parametrize("target", ["cpu", "dsp"])
def test_c_keeps_its_signature_and_a_second_function_takes_the_constants(tmp_path, target):
    recipe, described = (IN_BLOCKS, THIS_CPU) if target == "cpu" else ((), DSP)
    call, out = Exported(tmp_path, CONSTANTS, recipe, described, arrays=OUT).in_c(), floats()
    other = GENERAL_PATH if recipe else TUNED
    assert (call(out, N), out.tolist()) == (TUNED, with_constants())
    assert call(out, N, 0.5, np.array([3, 4], np.int16), None, suffix="_with") == TUNED
    assert call(out, N, 2.0, None, None, suffix="_with") == other
    assert out.tolist() == with_constants(slope=2)
    assert call(out, N, 0.5, None, floats(3), suffix="_with") == other
    assert out.tolist() == with_constants(taps=floats(3))


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_cuda_launcher_with_constants_builds(tmp_path):
    best = Exported(tmp_path, CONSTANTS, (), NO_GPU, arrays=OUT).best
    run("make", "-C", best, "launcher.o")
    defined = run("nm", "--defined-only", best / "launcher.o").split()
    assert {"k_cuda", "k_cuda_on", "k_cuda_with", "k_cuda_on_with"} <= set(defined)


@pytest.mark.parametrize("target", ["cpu", "dsp"])
def test_derived_scalars_follow_the_call(tmp_path, target):
    text = """__global__ void k(int* seen, float share, int n) {
        if (blockIdx.x + blockIdx.y + threadIdx.x) return;
        seen[0] = gridDim.x; seen[1] = gridDim.y;
    }"""
    texts = {"n": "1000", "share": "0.3", "wide": "16", "twice": "2.0"}
    texts |= {"z": "(n + wide - 1) / wide", "a": "z / 2 + 1", "part": "n / 10 * share * twice"}
    scalars = {"n": 1000, "share": 0.3, "wide": 16, "twice": 2.0, "z": 63, "a": 32, "part": 60.0}
    winner = Exported(
        tmp_path,
        text,
        (),
        THIS_CPU if target == "cpu" else DSP,
        Entry(None, "k").derived(texts),
        scalars=scalars,
        launch={"grid": ["a", "part"], "block": ["wide"]},
        arrays={"seen": {"shape": [2]}},
    )
    python, c = winner.in_python(), winner.in_c()
    for share, n, want in [(0.3, 1000, [32, 60]), (0.3, 109, [4, 6]), (1.5, 35, [2, 9])]:
        first, second = np.zeros((2, 2), np.int32)
        python(first, share, n)
        assert c(second, share, n) >= 0
        assert first.tolist() == second.tolist() == want
    assert c(second, 0.3, 10) == BAD_SIZE
    with pytest.raises(ValueError, match="whole number"):
        python(first, 0.3, 10)


@pytest.mark.parametrize(("header", "type"), [("fp16", "__half"), ("bf16", "__nv_bfloat16")])
def test_a_half_precision_scalar_is_a_number(tmp_path, header, type):
    text = f"""#include <cuda_{header}.h>
    __global__ void k(float* out, {type} step, int n) {{ {EACH} out[i] = i * (float)step; }}"""
    scalars, out = {"n": N, "step": 0.25}, floats()
    call = Exported(tmp_path, text, IN_BLOCKS, arrays=OUT, scalars=scalars).in_python()
    call(out, -1.5, N)
    assert (call.last_path, out.tolist()) == ("tuned", (-1.5 * floats()).tolist())
    with pytest.raises(ValueError, match=r"too large for a b?float16"):
        call(out, 1e39, N)


def test_a_local_argument_is_aligned_whatever_the_size_of_the_one_before(tmp_path):
    text = """__kernel void k(__global float* out, __local char* odd, __local float4* wide, int n) {
        int t = get_local_id(0);
        odd[t] = 1; if (t == 0) odd[16] = 2; wide[t] = t;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = odd[t + 1] + wide[15 - t].x;
    }"""
    config = {
        "scalars": {"n": N, "odd_bytes": 17},
        "launch": {"threads": ["n"], "block": [16], "shared_bytes": "odd_bytes + 256"},
        "arrays": OUT,
        "language": "opencl",
    }
    assert_agrees(text, **config)
    call, out = Exported(tmp_path, text, (), **config).in_python(), floats()
    call(out, 19, 256, N)
    assert out[:16].tolist() == [*range(16, 1, -1), 2]
    with pytest.raises(ValueError, match=r"ask for 276 bytes.* is 275"):
        call(out, 19, 257, N)


def for_any(*names):
    return Specialise(open=names), *IN_BLOCKS[1:]


def test_a_pivot_loop_whose_launch_shrinks_stays_on_the_tuned_path(tmp_path):
    text = """__global__ void k(float* a, const float* factor, const float* row, int n, int p) {
        int x = p + 1 + blockIdx.x * blockDim.x + threadIdx.x;
        int y = p + 1 + blockIdx.y * blockDim.y + threadIdx.y;
        if (x < n && y < n) a[y * n + x] -= factor[y] * row[x];
    }"""
    config = {
        "scalars": {"n": 200, "p": 5},
        "launch": {"threads": ["n - p - 1", "n - p - 1"], "block": [16, 4]},
        "arrays": {"a": {"shape": ["n", "n"]}, "factor": {"shape": ["n"]}, "row": {"shape": ["n"]}},
    }
    recipe = top_recipe(reference_for(text, **config).problem, THIS_CPU)
    winner, n = Exported(tmp_path, text, recipe, **config), 67
    python, c = winner.in_python(), winner.in_c()
    want = np.random.default_rng(0).random((n, n), np.float32) + n * np.eye(n, dtype=np.float32)
    first, second = want.copy(), want.copy()
    for p in range(n - 1):
        factor, row = want[:, p] / want[p, p], want[p].copy()
        want[p + 1 :, p + 1 :] -= np.outer(factor, row)[p + 1 :, p + 1 :]
        python(first, factor, row, n, p)
        assert (python.last_path, c(second, factor, row, n, p)) == ("tuned", TUNED)
    assert np.allclose([first, second], want, atol=1e-5)


def test_sizes_that_overflow_the_user_s_index_take_the_general_path(tmp_path):
    text = f"""__global__ void k(const float* a, float* out, int step, int n) {{
        {EACH} int at = i * step; out[i] = at >= 0 && at < n ? a[at] + 1 : -1; }}"""
    config = {"scalars": {"n": N, "step": 3}, "arrays": OUT | {"a": {"shape": ["n"]}}}
    winner = Exported(tmp_path, text, for_any("step", "n"), **config)
    python, c, paths = winner.in_python(), winner.in_c(), {}
    for n, step in product([1, 17, 1000], [0, -2, 7, 2**20, 2**30, -(2**31), 2**31 - 1]):
        at = np.arange(n, dtype=np.int32) * np.int32(step)
        first, second = floats(n), floats(n)
        python(floats(n), first, step, n)
        paths[n, step] = python.last_path
        assert python.last_path == ["tuned", "general"][c(floats(n), second, step, n)]
        assert (np.where((at >= 0) & (at < n), at + 1, -1) == [first, second]).all()
    assert (paths[1000, 7], paths[17, 2**20], paths[17, 2**30]) == ("tuned", "tuned", "general")
