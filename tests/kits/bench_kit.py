"""A kernel to tune, and right and faulty variants of it written out as text.

The IR is built here, so that a machine with a GPU and no libclang can run these tests.
"""

from dataclasses import replace
from functools import partial

from tilewright.backends.cpu.target import CpuTarget
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.emulator.usertext.original import Original
from tilewright.ir import (
    Assign,
    Barrier,
    Binary,
    Buffer,
    Cast,
    Const,
    For,
    If,
    Kernel,
    Launch,
    LaunchValue,
    Load,
    Parameter,
    Scalar,
    Select,
    Space,
    Store,
    Var,
)
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.variants import Variant
from tilewright.transforms.errors import Illegal
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.candidates import Candidate
from tilewright.verify.original.reference import Reference
from tilewright.workers.devices import Device

GENERAL_ONLY = [Variant("general", None, GENERAL, {}, predicted_ms=10.0)]

TRIPS = 60000

# The long loop settles on twice its input, so a variant can be far faster and still right.
ORIGINAL = """
__global__ void mirror(const float* in, float* out, int* visits, int n) {
    __shared__ float tile[64];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    tile[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    if (i < n) {
        float x = 0.0f, opposite = tile[63 - t];
        for (int r = 0; r < 60000; r++) x = x * 0.5f + opposite;
        out[i] = x;
        visits[i] = visits[i] + 1;
    }
}
"""

_CUDA = """
extern "C" __global__ void tuned(const float* in, float* out, int* visits, int n) {
    __shared__ float tile[64];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    /* first */
    tile[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    if (i < n) { out[i] = 2 * tile[63 - t]; visits[i] += 1; }
}
"""

_CPU = """
#define EACH_THREAD for (int t = 0, i = block * 64; t < 64; ++t, ++i)
#define __syncthreads() } EACH_THREAD {
extern "C" void tuned(const float* in, float* out, int* visits, int n, const unsigned* launch) {
    /* first */
    for (unsigned block = 0; block < launch[0]; ++block) {
        float tile[64] = {};
        EACH_THREAD {
            tile[t] = i < n ? in[i] : 0.0f;
            __syncthreads();
            if (i < n) { out[i] = 2 * tile[63 - t]; visits[i] += 1; }
        }
    }
}
"""

# What each variant replaces in the right text.
EDITS = {
    "right": ("", ""),
    "commented": ("\nextern", "\n// Another recipe for the same code.\nextern"),
    "also-right": ("2 * tile[63 - t]", "4 * tile[63 - t] / 2"),
    "off-by-one": ("if (i < n)", "if (i < n - 1)"),
    "one-too-many": ("if (i < n)", "if (i <= n)"),
    "no-barrier": ("__syncthreads();", ""),
    "writes-nothing": ("out[i] = 2 * tile[63 - t];", ""),
    "no-compile": ("/* first */", "nonsense"),
    "crash": ("/* first */", "*(volatile int*)(8 * (long long)n) = 1;"),
    "divides-by-zero": ("+= 1", "+= n / (t * t % 5)"),
    "undefined": ("/* first */", "void elsewhere(); elsewhere();"),
    "wears-out": ("/* first */", "static int runs; if (++runs > 200) __builtin_trap();"),
    "hang": ("/* first */", "while (*(volatile const float*)in < 9) {}"),
}


def open_bench(folder, target, devices=None, trips=TRIPS, against=None):
    source = folder / "mirror.cu"
    source.write_text(ORIGINAL.replace(str(TRIPS), str(trips)))
    original = Original(source, "mirror", "cuda")
    reference = Reference(original, mirror(trips), spec_of(source), 0, folder / "cache")
    return Bench(reference, target, 2, devices or [Device()], against=against)


def spec_of(source):
    return KernelSpec(
        name="mirror",
        source=source,
        scalars={"n": 150},
        launch=LaunchSpec(block=("64",), threads=("n",)),
        arrays={
            "in": ArraySpec(("n",)),
            "out": ArraySpec(("n",)),
            "visits": ArraySpec(("n",), range=("0", "9")),
        },
    )


def baselines(bench):
    return bench.candidates(GENERAL_ONLY)


def variant(bench, name, predicted_ms=1.0, shared_bytes=0, edit=None):
    text = _CPU if isinstance(bench.target, CpuTarget) else _CUDA
    old, new = edit or EDITS[name]
    assert old in text
    return Candidate(name, partial(_program, text.replace(old, new), shared_bytes), predicted_ms)


def _program(text, shared_bytes, problem):
    launch = Launch(problem.launch.grid, problem.launch.block, shared_bytes)
    return Emitted(text, "tuned", launch, Specialisation(problem.scalars, problem.launch, 16))


def for_any_size(candidate):
    """The same text, as code that leaves `n` open and cuts it into tiles of 64."""
    return replace(candidate, build=partial(_left_open, candidate.build), any_size=True)


def _left_open(build, problem):
    assumes = Specialisation({}, None, 16, limits=("0 <= n", "n <= 700"))
    return replace(build(problem), launch=None, specialisation=assumes, tiles={"n": (64,)})


def refuse(problem):
    raise Illegal("the loop carries a dependence")


def stumble(problem):
    raise IndexError("a fault in a transform")


def mirror(trips=TRIPS):
    i32, f32 = Scalar.I32, Scalar.F32
    t, i, n, x = Var("t", i32), Var("i", i32), Var("n", i32), Var("x", f32)
    inside, zero = Binary("<", i, n), Const(0.0, f32)
    first = Binary("*", Cast(LaunchValue("blockIdx", 0), i32), Const(64, i32))
    opposite = Var("opposite", f32)
    step = Assign(x, Binary("+", Binary("*", x, Const(0.5, f32)), opposite))
    work = (
        Assign(x, zero),
        Assign(opposite, Load("tile", Binary("-", Const(63, i32), t), f32)),
        For(Var("r", i32), Const(trips, i32), (step,)),
        Store("out", i, x),
        Store("visits", i, Binary("+", Load("visits", i, i32), Const(1, i32))),
    )
    body = (
        Assign(t, Cast(LaunchValue("threadIdx", 0), i32)),
        Assign(i, Binary("+", first, t)),
        Store("tile", t, Select(inside, Load("in", i, f32), zero)),
        Barrier(),
        If(inside, work),
    )
    parameters = (
        Parameter("in", f32, is_array=True, is_const=True),
        Parameter("out", f32, is_array=True),
        Parameter("visits", i32, is_array=True),
        Parameter("n", i32),
    )
    return Kernel("mirror", "cuda", parameters, (Buffer("tile", f32, Space.SHARED, 64),), body)
