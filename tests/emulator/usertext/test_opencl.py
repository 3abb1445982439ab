"""OpenCL's own rules, in the reference and emitted code. Intel's runtime confirms the answers."""

import numpy as np
import pytest
from agreement import assert_agrees
from opencl_runners import as_emitted, as_reference, on_intel
from originals import shared_cache
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.cuda.toolkit.sass import main_loop
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.emulator.usertext.original import NVRTC_OPTIONS, Original
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Launch

START = """
#define JOIN(a, b) a##b
#define VECTOR(type, lanes) JOIN(type, lanes)
#define SWAPPED(v) v.yx
#define SPACE __local
#define TRIPS 2
#if defined(cl_khr_fp64) && !defined(__CUDACC__) && !defined(__cplusplus) && defined(M_PI_F)
#define IS_OPENCL (__OPENCL_C_VERSION__ == CL_VERSION_1_2)
#endif
typedef float2 pair;
typedef float quad __attribute__((ext_vector_type(4)));
typedef local float shared_float;
typedef struct { pair xy; float lo, s1; } Spelt;
typedef struct { int n; int8 v; } Wide;
typedef struct { char c; Wide inner; short tail; } Outer;
typedef union { int8 v; char bytes[33]; } Either;
typedef struct __attribute__((packed)) { char c; int4 v; short tail; } Tight;
enum Colour { RED, GREEN, BLUE };
constant pair TABLE[] = {(pair)(1, 2), {3, 4}, (pair)(INFINITY)};
uint next(uint* state) { return *state = *state * 3 + 1; }
float4 lane(float4 v, int by) { return v + by; }
int __attribute__((overloadable)) which(int x) { return 1; }
int __attribute__((overloadable)) which(float x) { return 2; }
float second(pair pairs[2]) { return pairs->yx.x; }
int4 spread(bool flag) { return flag; }
kernel void store(global double* to, int value) { *to = value; }
kernel void tile(read_only image2d_t from, global int* to) { *to = get_image_width(from); }
"""
# Statements that set `r`, with `in[i]` equal to `i`.
FACTS = {
    "r = (pair)(in[1], in[2]).y + 10 * (VECTOR(int, 4))(in[3]).w + 100 * (pair){5, 6}.x;": 532,
    "uint s = in[1]; uint2 v = (uint2)(next(&s), next(&s)); r = 100 * v.x + v.y;": 413,
    "quad q = (quad)(1, 2, 3, 4); r = dot(q > 2 ? q : -q, (quad)(1, 10, 100, 1000));": 4279,
    "int2 m = (int2)(in[1], -1); r = (m ? 1.f : 2.f).x + 10 * (m ? 1.f : 2.f).y;": 12,
    "bool b = in[1]; r = ((int4)b).x + 10 * ((int4)(b)).x + 100 * spread(b).w;": -91,
    "\n#if true && !false\nr = ((int4)true).x + 10 * sizeof(false);\n#endif\n": 9,
    "bool b = in[1]; uchar2 v = b; int2 w = 5; w += b; r = v.y + w.x;": 261,
    "pair p = (pair)(in[1], in[2]); SWAPPED(p) = p; r = 10 * p.x + p.y;": 21,
    "int8 v = 0; v.hi.odd.yx = (int2)(1, 2); (v.lo).zw += 3; v.s23++; r = v.s5 + 10 * v.s3;": 42,
    "Spelt s = {(pair)(0), 3, 4}, *p = &s; p->xy.yx = (pair)(s.lo, p->s1); r = s.xy.lo;": 4,
    "int3 v = vload3(1, in); v.hi = (int2)(8, 9); v.odd += 3; r = 10 * v.z + v.odd.x;": 87,
    "r = as_uint(as_uchar4(in[1] + 0x0200).wzxy);": 0x02010000,
    "r = as_long((int2)(in[2], 1)) + as_short4((long)in[3] << 48).w;": 2**32 + 5,
    "r = (int)(1u << in[33]) + (-64 >> in[35]) + (1L << in[40] + 40) + (1 << 36);": 65546,
    "uchar c = 1; uchar2 v = 1; c <<= in[9]; v <<= in[9]; r = c + 10 * v.x;": 20,
    "char c = 200 + in[1]; r = c + CHAR_MIN + (int)(sizeof('a') + sizeof(c < 2));": -175,
    "enum Colour c = in[0]; r = c - 1 < 0; c++; c += 1; r += 10 * c;": 20,
    "r = ((global Wide*)in)[1].v.s1 + 100 * ((global Wide*)in)[2].n;": 3225,
    "r = ((global Outer*)in)[1].inner.v.s0 + 100 * ((global Either*)in)[1].v.s0;": 1648,
    "r = ((global Tight*)in)[1].v.y + 100 * sizeof(Tight);": 1906,
    "pair two[2] = {(pair)(1, 2), 3}; r = second(two) + 10 * two[1].y;": 32,
    "SPACE struct { int a; } s, *q = &s; q->a = 4; r = s.a;": 4,
    "r = TABLE[in[1]].y + 10 * isinf(TABLE[in[2]].x);": 14,
    "SPACE float a[2], *p = a; p[1] = 3; r = a[1];": 3,
    "global void* any = in; global int* p = any; r = p[2] + ((volatile global int2*)p)[2].y;": 7,
    "int class = 1, new = 2, assert = 3, INT8_MAX = 4; r = class + new + assert + INT8_MAX;": 10,
    "r = shuffle((int4)(5, 6, 7, 8), (uint2)(in[7], 9)).x + 10 * shuffle2((pair)(1, 2), "
    "(pair)(3, 4), (uint4)(0, in[6], 5, 0)).y + 100 * get_work_dim();": 138,
    "ushort h[8] = {0}; half* p = (half*)h; vstorea_half3_rtp((float3)(2049, -2049, 1e-9f), 1, p); "
    "r = dot(vload_half2(2, p), (pair)(1, 1)) + 0x1p24f * vloada_half3(1, p).z;": 3,
    "ushort h[2]; vstore_half_rtz(1e9f * in[1], 0, (half*)h); vstore_half(2051.0, 1, (half*)h); "
    "r = vload_half(0, (half*)h) + vload_half(1, (half*)h);": 65504 + 2052,
    "SPACE int c[3]; event_t e = async_work_group_strided_copy(c, in + 1, 3, 4, 0);"
    "prefetch(in, 4); wait_group_events(1, &e); mem_fence(CLK_LOCAL_MEM_FENCE);"
    "r = c[1] + 10 * c[2];": 95,
    "int4 e; r = frexp((float4)(in[12]), &e).y;"
    "r += e.z + upsample((char)-in[1], (uchar)2);": -249.25,
    "r = lane((float4)(1), 2).x + 10 * which(in[0] < 2) + 100 * which(1.f);": 213,
    "if (in[1] > 5) goto end; const int2 v = in[2], w = v * 3; r = w.y; end:;": 6,
    "switch (in[1]) { case 1: r = 1; int more = 4; r += more; case 2: r *= 2; }": 10,
    "tile[1] = IS_OPENCL;\n#pragma unroll TRIPS\nfor (int i = 0; i < 4; i++) r += tile[1];": 4,
}


def kernel_of(folder, body, start=""):
    (folder / "k.cl").write_text(
        f"{start}kernel void k(global int* in, global double* out) {{\n{body}\n}}\n"
    )
    return folder / "k.cl"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    # Local memory may only be declared in a kernel's outermost braces.
    blocks = [
        f"r = 0; {fact} out[{row}] = r;"
        if "SPACE" in fact
        else f"r = 0; {{ {fact} }} out[{row}] = r;"
        for row, fact in enumerate(FACTS)
    ]
    body = "\n".join(["shared_float tile[2]; double r; store(out, 1);", *blocks])
    return kernel_of(tmp_path_factory.mktemp("rules"), body, START)


@pytest.mark.parametrize("run", [on_intel, as_reference, as_emitted])
def test_the_rules_that_c_plus_plus_lacks(source, run):
    out = run(source, {"in": np.arange(64, dtype=np.int32), "out": np.zeros(len(FACTS))}, 1)["out"]
    assert dict(zip(FACTS, out.tolist(), strict=True)) == FACTS


def cubin_of(source):
    pytest.importorskip("cuda.bindings")
    original = Original(source, "k", "opencl")
    text, name = original.text(), original.kernel_expression
    return compile_cubin(text, name, "sm_90", True, NVRTC_OPTIONS)


def test_nvrtc_takes_the_same_text(source):
    assert cubin_of(source).image


@pytest.mark.parametrize(
    ("before", "inside", "fused"),
    [
        ("", "", 3),
        ("#pragma OPENCL FP_CONTRACT OFF\n", "", 0),
        ("", '_Pragma("OPENCL FP_CONTRACT OFF")', 1),
    ],
)
def test_nvrtc_fuses_only_where_the_pragma_allows(tmp_path, before, inside, fused):
    body = f"""
    global float* x = (global float*)in;
    float2 v = vload2(0, x);
    float sum = 0;
    #pragma unroll 1
    for (int i = 0; i < in[9]; i++) {{
        {{ {inside} v += v * x[i]; }}
        sum = sum * v.x + v.y;
    }}
    *out = sum;
    """
    mix = main_loop(cubin_of(kernel_of(tmp_path, body, before)))
    assert (mix.count("FFMA"), mix.count("FMUL")) == (fused, 3 - fused)


def test_a_source_for_a_device_without_double_is_read_as_its_compiler_did(tmp_path):
    body = """global int2* pairs = in;
    out[0] = log2(pairs[4].x) + pow(3.f, 2.0) + ((float2)(1) * 0.5).y;
    out[1] = 1 + 1e-9 > 1;"""
    source = tmp_path / "k.cl"
    source.write_text(f"kernel void k(global int* in, global float* out) {{ {body} }}")
    arrays = {"in": np.arange(9, dtype=np.int32), "out": np.ones(2, np.float32)}
    for run in (as_reference, as_emitted):
        assert run(source, arrays, 1)["out"].tolist() == [12.5, 0]
    sound = "kernel void other(global float* out) { out[1] = 1 + 1e-9 > 1; }"
    source.write_text(source.read_text() + sound)
    assert "F64" in repr(parse_kernel(source, "other").kernel.body)
    assert "(float)(1e-9)" not in Original(source, "other", "opencl").text().replace(" ", "")


def test_a_fault_names_the_line_that_the_user_wrote(tmp_path):
    (tmp_path / "gap.h").write_text("\n" * 20 + "#define AT(i) \\\n in[i]\n")
    body = "/* two\nlines */ out[0] = 1;" + "\n" * 12 + "out[1] = AT(1 << 20);"
    original = Original(kernel_of(tmp_path, body, '#include "gap.h"\n'), "k", "opencl")
    text, name = original.text(), original.kernel_expression
    kernel = compile_kernel(text, name, shared_cache(), watched=True)
    with pytest.raises(Fault) as fault:
        kernel.launch(Launch((1, 1, 1), (1, 1, 1), 0), {"in": np.zeros(4), "out": np.zeros(2)})
    assert "k.cl:16" in repr(vars(fault.value))


def test_wide_and_padded_vectors_as_arguments_and_in_local_memory():
    text = """
    typedef struct { float gain; float8 weights; } Filter;
    kernel void k(global const float3* in, global float3* out, Filter f, local float3* tile) {
        int t = get_local_id(0);
        event_t done = async_work_group_copy(tile, in + 16 * get_group_id(0), 16, 0);
        wait_group_events(1, &done);
        tile[15 - t].xy = tile[15 - t].yx;
        float3 v = tile[15 - t];
        out[get_global_id(0)] = v > 0 ? v * f.gain : v + f.weights.s7;
    }
    """
    assert_agrees(
        text,
        language="opencl",
        scalars={"f_gain": 2, "f_weights_s7": 5},
        launch={"grid": [2], "block": [16], "shared_bytes": 256},
        arrays={"in": {"shape": [32]}, "out": {"shape": [32]}},
    )


IMAGES = """
const sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
float4 at(read_only image2d_t image, sampler_t how, float2 p) { return read_imagef(image, how, p); }
kernel void k(read_only image2d_t in, __read_only image3d_t cube, write_only image2d_t out,
              sampler_t given, global const float2* places) {
    const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
    int2 own = (int2)(get_global_id(0), get_global_id(1));
    float2 p = places[own.x + 8 * own.y];
    float4 sum = at(in, given, p) + read_imagef(in, border, p * get_image_width(in));
    sum += read_imagef(in, EDGE, own - 2);
    sum += convert_float4(read_imagei(cube, (int4)(own & 1, 1, 0)));
    write_imagef(out, own, sum + get_image_dim(cube).z);
}
"""


def test_images_are_sampled_alike_by_the_original_and_by_generated_code():
    sizes = {"in_width": 4, "in_height": 3, "out_width": 7, "out_height": 8, "given": 0x27}
    assert_agrees(
        IMAGES,
        language="opencl",
        target="cuda:sm_80",
        scalars=sizes | dict.fromkeys(("cube_width", "cube_height", "cube_depth"), 2),
        launch={"grid": [1], "block": [8, 8]},
        arrays={
            "in_texels": {"shape": [3, 4]},
            "cube_texels": {"shape": [2, 2, 2], "range": [0, 9]},
            "out_texels": {"shape": [8, 7]},
            "places": {"shape": [64], "range": [-2, 2]},
        },
    )
