from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.cuda.toolkit.sass import main_loop

TEXT = """
extern "C" __global__ void k(const float4* a, float* out, int n) {
    float s = sqrtf(out[1]);
    #pragma unroll 1
    for (int j = 0; j < n; j++) {
        float4 v = a[j * 32 + threadIdx.x];
        s = fmaf(v.x, v.y, fmaf(v.z, v.w, s));
    }
    out[threadIdx.x] = s * s + 1.0f;
}
"""


def test_the_mix_is_that_of_the_loop_alone():
    mix = main_loop(compile_cubin(TEXT, "k", "sm_90", True))
    assert (mix.count("FFMA"), mix.arithmetic) == (2, 2)
    assert (mix.count("LDG", suffix="128"), mix.memory) == (1, 1)
    assert mix.instructions < 12
