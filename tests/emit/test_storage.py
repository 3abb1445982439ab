"""Every target converts half and bfloat16 as NumPy and ml_dtypes do, ties and extremes included."""

import numpy as np
import pytest
from agreement import assert_agrees
from libraries import build_cpu_library, build_dsp_library
from originals import shared_cache
from tilewright import ir
from tilewright.backends import describe_target
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.emulator.executor import compile_kernel
from tilewright.ir import Scalar
from tilewright.schedule.steps import common as steps

COUNT = 1 << 16
LAUNCH = ir.Launch((COUNT, 1, 1), (1, 1, 1))
ITEM = ir.LaunchValue("blockIdx", 0)
TYPES = {
    f"{role}_{stored.value}": type or stored
    for stored in (Scalar.F16, Scalar.BF16)
    for role, type in {
        **dict.fromkeys(["all", "of_ties", "of_above", "sum"]),
        **{"widened": Scalar.F32, "ties": Scalar.F32, "above": Scalar.F64},
    }.items()
}


def converting(stored):
    def load(role):
        return ir.Load(f"{role}_{stored}", ITEM, TYPES[f"{role}_{stored}"])

    pairs = {"widened": "all", "of_ties": "ties", "of_above": "above"}
    return (
        *(
            ir.Store(load(to).array, ITEM, ir.Cast(load(of), load(to).type))
            for to, of in pairs.items()
        ),
        ir.Atomic("add", f"sum_{stored}", ITEM, load("all")),
    )


PARAMETERS = tuple(ir.Parameter(name, type, True) for name, type in TYPES.items())
KERNEL = ir.Kernel("k", "cuda", PARAMETERS, (), converting("float16") + converting("bfloat16"))
PROBLEM = ir.Problem(KERNEL, {}, dict.fromkeys(TYPES, COUNT), LAUNCH, relaxed=False)


def in_vectors(lanes):
    split = steps.Split("item_x", lanes, "run"), steps.Bind(("run",), "blocks")
    return steps.Specialise(), *split, steps.Vectorise("item_x", lanes)


def run(target, recipe, arrays):
    emitted = emit_recipe(PROBLEM, recipe, describe_target(target, 1))
    if target.startswith("cuda"):
        return compile_kernel(emitted.source, emitted.entry, shared_cache()).launch(LAUNCH, arrays)
    if target == "dsp":
        library = build_dsp_library(emitted.source, shared_cache())
    else:
        library = build_cpu_library(emitted, False, shared_cache())
    return load_entry(library, emitted.entry, PARAMETERS).bind(list(arrays.values()), LAUNCH)()


@pytest.mark.parametrize(
    ("target", "recipe"),
    [("cuda:sm_90", ()), ("dsp", ()), ("cpu", ()), ("cpu", in_vectors(4)), ("cpu", in_vectors(16))],
)
@np.errstate(all="ignore")
def test_conversions_are_exact(target, recipe):
    arrays, wanted = {name: np.ones(COUNT, type.value) for name, type in TYPES.items()}, {}
    for stored in ("float16", "bfloat16"):
        every = np.arange(COUNT, dtype=np.uint16).view(stored)
        following = np.roll(every, -1).astype(np.float64)
        middles = (every.astype(np.float64) + following) / 2
        ties = np.where(np.isinf(following), every.astype(np.float64) * 1.0004, middles)
        arrays[f"all_{stored}"], arrays[f"ties_{stored}"] = every, ties.astype(np.float32)
        arrays[f"above_{stored}"] = middles * (1 + 2.0**-40)  # a tie again, if rounded to float
        wanted |= {
            f"widened_{stored}": every,
            f"of_ties_{stored}": arrays[f"ties_{stored}"].astype(stored),
            f"of_above_{stored}": np.where(np.isnan(middles), np.nan, following),
            f"sum_{stored}": (every.astype(np.float32) + 1).astype(stored),
        }
    run(target, recipe, arrays)
    for name, values in wanted.items():
        np.testing.assert_array_equal(arrays[name].astype(float), values.astype(float), name)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_conversions_compile_for_a_gpu(architecture):
    pytest.importorskip("cuda.bindings.nvrtc")
    emitted = emit_recipe(PROBLEM, (), describe_target(f"cuda:{architecture}", 1))
    assert compile_cubin(emitted.source, emitted.entry, architecture, relaxed=True).registers


@pytest.mark.parametrize(
    ("header", "type", "word"), [("fp16", "__half", "half"), ("bf16", "__nv_bfloat16", "bfloat16")]
)
def test_an_original_in_small_floats_agrees_exactly(header, type, word):
    text = f"""#include <cuda_{header}.h>
    __global__ void k(const {type}* a, {type}* out, int N) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        {type}2 pair = __hmul2(((const {type}2*)a)[i], __float2{word}2_rn(0.3f));
        {type} other = __shfl_xor_sync(~0u, __hfma(pair.x, pair.y, a[i]), 1);
        out[i] = other > pair.x ? other / pair.y : __float2{word}(__{word}2float(other) * 1e-5f);
    }}"""
    exactly = {"shape": ["N"], "tolerance": {"absolute": 0}}
    config = {
        "scalars": {"N": 128},
        "launch": {"threads": ["N"], "block": [64]},
        "arrays": {"a": {"shape": ["2 * N"]}, "out": exactly},
        "relaxed": False,
    }
    split = steps.SplitAtBarriers(), steps.Split("thread_x", 8, "run")
    vectors = steps.Specialise(), *split, steps.Vectorise("thread_x", 8)
    assert_agrees(text, **config, recipe=vectors)
    assert_agrees(text, **config, target="cuda:sm_90")
