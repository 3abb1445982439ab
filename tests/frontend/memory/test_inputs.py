"""Structs, globals and `__local` arguments: from the config to the check and to the launchers."""

import ctypes
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import tilewright
from agreement import assert_agrees
from exports import export
from originals import reference_for
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.emulator.usertext.original import NVRTC_OPTIONS
from tilewright.verify.check import check

GLOBALS = {
    "text": """
    struct Grid { int n; float2 scale; const float* in; char** unused; short skip[2]; };
    struct Physics { double gain; bool flip; };
    namespace tables { __constant__ float weights[2][2]; }
    __constant__ Physics physics;
    __device__ int visits;
    #define WEIGHT(k) tables::weights[1][k]
    __device__ float shadowed(float physics) { return physics + ::physics.gain; }
    __global__ void __launch_bounds__(64) k(Grid grid, float* out) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= grid.n) return;
        grid.scale.y += WEIGHT(i & 1);
        out[i] = shadowed(grid.in[i]) * grid.scale.y + grid.skip[1];
        atomicAdd(&visits, 1);
    }""",
    "scalars": {"grid_n": 70, "grid_scale_y": 2.0, "physics_gain": 0.5},
    "launch": {"threads": ["grid_n"], "block": [32]},
    "arrays": {
        "grid_in": {"shape": ["grid_n"]},
        "grid_skip": {"shape": [2], "range": [1, 9]},
        "out": {"shape": ["grid_n"]},
        "weights": {"shape": [2, 2]},
        "visits": {"shape": [1], "fill": 3},
    },
}
LOCALS = {
    "text": """
    __kernel void k(__global float* a, __local float* values, __local int* ranks, float2 by) {
        int t = get_local_id(0);
        values[t] = a[get_global_id(0)];
        ranks[t] = 15 - t;
        barrier(CLK_LOCAL_MEM_FENCE);
        a[get_global_id(0)] = values[ranks[(t + 1) % 16]] * by.y;
    }""",
    "language": "opencl",
    "scalars": {"values_bytes": 64, "by_y": 3.0},
    "launch": {"threads": [32], "block": [16], "shared_bytes": "values_bytes + 64"},
    "arrays": {"a": {"shape": [32]}},
}
RECORDS = {
    "text": """
    struct Body { float mass; bool fixed; double speed; int hits[2]; };
    __global__ void k(Body* bodies, int n) {
        if (threadIdx.x >= n) return;
        Body body = bodies[threadIdx.x];
        if (!body.fixed) body.speed += body.mass / 3;
        body.hits[1] += body.hits[0];
        bodies[threadIdx.x] = body;
    }""",
    "scalars": {"n": 20},
    "launch": {"threads": ["n"], "block": [32]},
    "arrays": {"bodies": {"shape": ["n"], "range": [1, 50]}},
}
BODY = np.dtype([("m", "f4"), ("fixed", "?"), ("speed", "f8"), ("hits", "i4", 2)], align=True)
EACH = pytest.mark.parametrize("case", [GLOBALS, LOCALS, RECORDS], ids=["globals", "locals", "mix"])


@EACH
def test_the_general_mapping_agrees_with_the_original(case):
    assert_agrees(**case)


@EACH
def test_the_original_builds_for_a_gpu(case):
    pytest.importorskip("cuda.bindings.nvrtc")
    original = reference_for(**case).original
    cubin = compile_cubin(original.text(), original.kernel_expression, "sm_80", True, NVRTC_OPTIONS)
    assert cubin.registers > 0


@pytest.mark.parametrize(
    ("member", "factor", "complaint"),
    [("speed", 1 + 1e-15, ""), ("speed", 1.001, "bodies.speed["), ("hits", 2, "bodies.hits[")],
)
def test_records_are_compared_by_member(member, factor, complaint):
    case = reference_for(**RECORDS).full_case_at_any_cost()

    def run(arguments):
        arguments["bodies"][...] = case.outputs["bodies"].values
        arguments["bodies"].reshape(-1).view(BODY)[member] *= factor

    verdict = check(case, run)
    assert (verdict.ok, complaint in verdict.message) == (not complaint, True)


def winner(case, folder):
    reference = reference_for(**case)
    best = export(folder, kernel=reference.kernel, spec=reference.spec)
    return tilewright.load(folder, reference.spec.name), best


def test_a_winner_takes_structs_and_globals_from_python_and_from_c(tmp_path):
    kernel, best = winner(GLOBALS, tmp_path)
    given, out, visits = np.arange(5, dtype="f4"), np.zeros(5, "f4"), np.zeros(1, "i4")
    skip, weights = np.array([0, 7], "i2"), np.full((2, 2), 2, "f4")
    grid = {"n": 5, "scale": (0, 1), "in": given, "skip": skip}
    named = {"weights": weights, "physics": SimpleNamespace(gain=10), "visits": visits}
    kernel(grid, out, **named)
    assert (out.tolist(), visits[0]) == (((given + 10) * 3 + 7).tolist(), 5)
    with pytest.raises(TypeError, match="needs the global `physics`"):
        kernel(grid, out, weights=weights, visits=visits)
    with pytest.raises(TypeError, match=r"`grid\.n`"):
        kernel({}, out, **named)

    subprocess.run(["make", "-sC", best, "CXXFLAGS=-O0"], check=True)
    (library,) = best.glob("*.so")
    launch = ctypes.CDLL(library)[library.stem.removeprefix("lib")]
    at = [ctypes.c_void_p(array.ctypes.data) for array in (given, skip, out, weights, visits)]
    assert launch(5, ctypes.c_float(2), *at[:4], ctypes.c_double(1), at[4]) >= 0
    assert (out.tolist(), visits[0]) == (((given + 1) * 4 + 7).tolist(), 10)


def test_a_winner_takes_the_sizes_of_local_arguments(tmp_path):
    kernel, _ = winner(LOCALS, tmp_path)
    a = np.arange(32, dtype="f4")
    kernel(a, 64, None, [0, 2])
    assert a[:2].tolist() == [28, 26]
    with pytest.raises(ValueError, match="ask for 192 bytes"):
        kernel(a, 64, 128, [0, 2])


def test_a_winner_takes_records_of_the_right_layout_only(tmp_path):
    kernel, _ = winner(RECORDS, tmp_path)
    bodies = np.array([(3, False, 1, (2, 5)), (3, True, 1, (1, 1))], BODY)
    kernel(bodies, 2)
    assert (bodies["speed"].tolist(), bodies["hits"][:, 1].tolist()) == ([2, 1], [7, 2])
    with pytest.raises(TypeError, match="speed float64 at 8"):
        kernel(np.zeros(2, BODY.descr[:2] + BODY.descr[3:]), 2)
