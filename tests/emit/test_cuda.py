"""NVRTC takes the text. Only the emulator runs it."""

import pytest
from small_kernels import Small, in_threads
from tilewright.backends import describe_target
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.steps.common import Specialise

pytest.importorskip("cuda.bindings.nvrtc")

BODIES = {
    "float": """const float w[2] = {0.5f, -INFINITY}; float v = a[i];
        out[i] = rsqrtf(v) + __expf(v / 99) + fmaxf(w[pick[i] & 1], erff(v)) + fmodf(v, 7.0f);
        atomicExch(&more[i], __uint_as_float(__float_as_uint(v) | 1u));""",
    "unsigned long long": """unsigned long long v = a[i] << 40;
        out[i] = __popcll(v) + __clzll(v) + __umul64hi(v, v) + min(v, 9ULL) + abs(pick[i] - 4);
        out[i] += atomicCAS(&more[i], 5ULL, v); out[i] += atomicMax(&more[i], v / 2);""",
}


@pytest.mark.parametrize("type", BODIES)
def test_built_ins_and_atomics_compile_for_a_gpu_and_agree(type):
    small, gpu = Small(BODIES[type], type=type, relaxed=True), describe_target("cuda:sm_90", 2)
    for recipe in (GENERAL, (Specialise(), *in_threads(32))):
        emitted = emit_recipe(small.problem, recipe, gpu)
        assert compile_cubin(emitted.source, emitted.entry, "sm_90", relaxed=True).registers
    small.assert_agrees(*in_threads(32), target=gpu)
