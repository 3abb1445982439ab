"""Kernels whose host code must do more than pass pointers, each with a config."""

# Globals, a struct with a table, launch bounds, fast intrinsics and cache hints.
FILTER = {
    "text": """
    #ifndef __CUDACC_RTC__
    #include <cstdio>
    #endif
    namespace taps { __constant__ float weights[25]; }
    struct __align__(16) Scale { char unused; double gain; float bias[3]; const float* in; };
    __constant__ float ramp[4] = {1, 2, 3, 4};
    __constant__ int2 window;
    static __device__ unsigned visits;
    __device__ float damped(float x) { return __fdividef(x, 2 + x * x); }

    __global__ void __launch_bounds__(64, 2) filter(Scale scale, float* out, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        float sum = scale.bias[i % 3];
        for (int k = 0; k < window.y; k++)
            sum += taps::weights[k] * __ldcs(scale.in + i + k) * ramp[k & 3];
        __stcs(out + i, damped(sum) * (float)scale.gain);
        if (i % 50 == 0) atomicAdd(&visits, 1u);
    }

    #ifndef __CUDACC_RTC__
    int main() { filter<<<1, 64>>>(Scale(), 0, 0); std::puts("done"); return 0; }
    #endif
    """,
    "scalars": {"n": 200, "window_y": 19, "scale_gain": 1.5},
    "launch": {"threads": ["n"], "block": [64]},
    "arrays": {
        "scale_bias": {"shape": [3]},
        "scale_in": {"shape": ["n + window_y"]},
        "out": {"shape": ["n"]},
        "weights": {"shape": ["window_y"]},
        "ramp": {"shape": [4]},
        "visits": {"shape": [1], "fill": 7},
    },
}

# Textures as arguments and within a struct, whose later members then move, and a surface.
WARP = {
    "text": """
    struct View { int shift; cudaTextureObject_t image; float zoom; };
    template <class T>
    __global__ void warp(View view, cudaTextureObject_t table, cudaSurfaceObject_t out, int n) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        if (x >= n || y >= n) return;
        float2 texel = tex2D<float2>(view.image, x * view.zoom, y + 0.75f);
        T value = texel.x - texel.y + tex1Dfetch<unsigned char>(table, x + view.shift);
        surf2Dwrite(value, out, 4 * x, y);
    }
    template __global__ void warp<float>(View, cudaTextureObject_t, cudaSurfaceObject_t, int);
    """,
    "entry": "warp<float>",
    "scalars": {"n": 37, "view_shift": 3, "view_zoom": 0.5, "out_row_bytes": 148}
    | {"view_image_width": 16, "view_image_height": 37, "table_width": 30}
    | {"view_image_address_x": 3, "view_image_address_y": 1}
    | {"view_image_is_linear": 1, "view_image_is_normalized": 0},
    "launch": {"threads": ["n", "n"], "block": [8, 8]},
    "arrays": {
        "view_image_texels": {"shape": ["view_image_height", "view_image_width"]},
        "table_texels": {"shape": ["table_width"], "range": [0, 9]},
        "out_texels": {"shape": ["n", "n"]},
    },
}

GROUPS = {
    "text": """
    #include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    extern "C" __global__ void turn(int* a) {
        auto tile = cg::tiled_partition<8>(cg::this_thread_block());
        a[threadIdx.x] = tile.shfl_down(a[threadIdx.x], 1);
    }
    """,
    "scalars": {},
    "launch": {"threads": [32], "block": [32]},
    "arrays": {"a": {"shape": [32], "range": [0, 99]}},
}
