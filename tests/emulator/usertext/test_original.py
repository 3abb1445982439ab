"""The user's text, as the emulator and NVRTC get it. Answers are worked out by hand."""

import numpy as np
import pytest
from originals import shared_cache
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.diagnostics import KernelError
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.usertext.original import NVRTC_OPTIONS, Original
from tilewright.ir import Launch

APPLICATION = r"""
#include <cuda_runtime.h>
/* A notice
   of three
   lines. */
#include <vector>
#include "not_here.h"
#include "scale.h"
#include <scale.h>
#include <cooperative_groups.h>
using namespace std;
using namespace std::chrono;
namespace cg = cooperative_groups;
typedef unsigned long long uint64_t;
#define CHECK(call) do { if (call) exit(1); } while (0)
#define DEVICE static __device__ __forceinline__
#define DEFINE_STEP(name, by) DEVICE int name##_step(int x) { return x + by; }
DEFINE_STEP(small, 1)
cudaEvent_t start, out;
static std::vector<float> host_data = {1, 2};
struct Timer { std::string name; void stop() { cudaEventRecord(start); } };
typedef map<int, string> Names;
typedef struct { FILE* file; int t; } Loader;
#ifdef _WIN32
int WinMain(HINSTANCE instance) {
#else
int start_up(FILE* log) {
#endif
    return cudaSetDevice(0);
}
#ifndef __linux__
#error Unsupported system
#endif
enum Mode { PLAIN, DOUBLED };
typedef struct __align__(8) { int a, b; } Pair;
__constant__ int table[] = {10, 20, 30, 40};
extern __shared__ int spare[];
DEVICE Pair operator+(Pair p, Pair q) { return {p.a + q.a, p.b + q.b}; }
__global__ void other(half* x) { asm("exit;");
#pragma unroll 3
    for (;;) x[0] = tex1D<half>(0, 0); }
void fill(std::vector<int>& v) { const char* s = "}"; for (auto& x : v) x = '{'; }

namespace app {
template <class T, int N = 2, Mode mode = DOUBLED>
__global__ void __launch_bounds__(4) k(T* out) {  /* a comment
    of two lines */
    __shared__ T start[N], end;
    uint64_t t = threadIdx.x;
    start[t] = table[t] * SCALE + scaled(OFFSET);
    spare[t] = small_step(t);
    if (t == 0) end = std::abs(-1'000);
    cg::this_thread_block().sync();
    Pair p = Pair{start[N - 1 - t], spare[N - 1 - t]} + Pair{end, 0};
    out[t] = (p.a + p.b) * (mode == DOUBLED ? 2 : 1);
}
}
int main() { int* d; CHECK(cudaMalloc(&d, 16)); app::k<int, 4><<<1, 4, 16>>>(d); }
"""
HEADER = (
    "#pragma once\n#define SCALE 3 // größe\n__device__ int scaled(int x) { return x * SCALE; }\n"
)


def run(original, out, threads=1, shared_bytes=0):
    """Also requires that NVRTC accepts the text."""
    text, name = original.text(), original.kernel_expression
    kernel = compile_kernel(text, name, shared_cache(), watched=True)
    kernel.launch(Launch((1, 1, 1), (threads, 1, 1), shared_bytes), {"out": out})
    pytest.importorskip("cuda.bindings")
    assert compile_cubin(text, name, "sm_90", True, NVRTC_OPTIONS).image
    return out.tolist()


def application(folder, encode=str.encode):
    (folder / "my headers").mkdir(parents=True)
    (folder / "my headers" / "scale.h").write_bytes(encode(HEADER))
    (folder / "app.cu").write_bytes(encode(APPLICATION))
    headers = (folder / "my headers",)
    return Original(folder / "app.cu", "app::k<int, 4>", "cuda", headers, {"OFFSET": "(1 + 1)"})


def test_a_kernel_is_lifted_out_of_an_application(tmp_path):
    want = [2 * (30 * (4 - t) + 6 + 1000 + 4 - t) for t in range(4)]
    assert run(application(tmp_path), np.zeros(4, np.int32), 4, 16) == want
    exported = application(tmp_path / "again").as_written()
    assert "unroll" not in exported and "\n\\\n" not in exported


def test_types_lose_their_host_code_and_gnu_c_is_rewritten(tmp_path):
    (tmp_path / "k.cu").write_text("""
    #include <string>
    int read_size();
    const int out = read_size();
    namespace a::b {
    struct Base { int first; char mark; Base() { read_size(); } };
    template <class T> struct Box {
        T value;
        static std::string name;
    private:
        std::vector<T> all(int count) const { return {value}; }
        typedef std::map<int, T> Table;
    public:
        void print() const { std::cout << value; }
        __device__ void unused() { asm("exit;" :: "h"(missing)); }
        __host__ __device__ T twice() const;
        friend std::ostream& operator<<(std::ostream& to, Box box) { return to << box.value; }
        friend __device__ Box operator-(Box box) { return {-box.value}; }
    };
    template <class T> __host__ __device__ T Box<T>::twice() const { return 2 * value; }
    template <> struct Box<std::string> { std::string value; };
    template <class T> struct Other { __device__ Other() {} Other(const std::vector<T>&); };
    struct Derived : Base { char last; };
    }
    using namespace a;
    template <class T> using Pointer = T* __restrict__;
    extern __shared__ int spare[];
    extern __shared__ int spare[];
    #pragma pack(push, 1)
    struct Packed { char c; int i; };
    #pragma pack(pop)
    extern "C" { __device__ int one() { return 1; } int two() { return 2; } }
    void check() { gone(); };
    __global__ void k(int* out, float stale);
    __global__ void k(Pointer<int> out) {
        if (!out) spare[0] = cudaExtent().width;
        __shared__ union { int whole; struct { short low, high; }; } room;
        register int t = ({ int s = 0; for (int i = 0; i < 3; i++) { s += i; } s * (s + 1); });
        room.whole = 0x20001;
        int2 pair = (int2){t, room.high};
        auto next = [] __device__(int x) { return x + one(); };
        out[0] = pair.x + pair.y, out[1] = (-b::Box<int>{4}).twice();
        out[2] = sizeof(Packed) + offsetof(Packed, i), out[3] = next(__builtin_popcount(t));
        out[4] = sizeof(b::Derived) * sizeof(b::Other<int>);
    }
    template <class T> __global__ void other(T*) {}
    template __global__ void other(int*);
    """)
    assert run(Original(tmp_path / "k.cu", "k", "cuda"), np.zeros(5, np.int32)) == [14, -8, 6, 3, 8]


def test_a_real_constant_may_be_made_of_others_and_shared_may_follow_its_type(tmp_path):
    (tmp_path / "k.cu").write_text("""
    const float up = 1.5f, twice = 2 * up;
    static const double down = -twice;
    __global__ void k(double* out) {
        extern unsigned int __shared__ spare[];
        static float __shared__ own[1];
        spare[0] = 10, own[0] = 100;
        *out = down + spare[0] + own[0];
    }""")
    assert run(Original(tmp_path / "k.cu", "k", "cuda"), np.zeros(1), shared_bytes=4) == [107]


def test_packing_ends_where_it_did_so_that_a_launcher_can_follow(tmp_path):
    text = "#pragma pack(push, 1)\n__global__ void k() {}\n#pragma pack(pop)\nint main() {}"
    (tmp_path / "k.cu").write_text(text)
    assert Original(tmp_path / "k.cu", "k", "cuda").as_written().endswith("#pragma pack(pop)\n")


def test_an_overload_is_chosen_by_its_types(tmp_path):
    text = "__global__ void k(int* out) { *out = 1; } __global__ void k(float* out) { *out = 2; }"
    (tmp_path / "k.cu").write_text(text)
    assert run(Original(tmp_path / "k.cu", "k(float *)", "cuda"), np.zeros(1, np.float32)) == [2]


def test_crlf_and_a_byte_order_mark_change_nothing(tmp_path):
    windows = application(
        tmp_path / "a b", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert windows.text() == application(tmp_path / "clean").text()


def test_a_saved_text_comes_back_unchanged(tmp_path):
    (tmp_path / "k.cl").write_text(
        "int one() { return 1; } kernel void k(global int* a) { *a = one(); }"
    )
    original = Original(tmp_path / "k.cl", "k", "opencl")
    (tmp_path / "saved.cu").write_text(original.text())
    assert (
        Original(tmp_path / "saved.cu", original.kernel_expression, "cuda").text()
        == original.text()
    )


def test_a_cached_text_follows_the_header_and_the_macros(tmp_path):
    (tmp_path / "k.cu").write_text('#include "n.h"\n__global__ void k(int* a) { *a = N + M; }')
    for n, m in ((1, "2"), (3, "2"), (3, "4"), (1, "2")):
        (tmp_path / "n.h").write_text(f"#define N {n}")
        original = Original(tmp_path / "k.cu", "k", "cuda", define={"M": m}, cache=tmp_path / "c")
        assert f"*a = {n} + {m};" in original.text()
    assert len(list((tmp_path / "c").iterdir())) == 3


def test_a_missing_source_is_named(tmp_path):
    with pytest.raises(KernelError, match=r"gone\.cu: No such file"):
        Original(tmp_path / "gone.cu", "k", "cuda").text()


def test_headers_that_multiply_are_refused(tmp_path):
    for level in range(30):
        (tmp_path / f"{level}.h").write_text(f'#include "{level + 1}.h"\n' * 2 + "int x;" * 5000)
    with pytest.raises(KernelError, match="pass the limit"):
        Original(tmp_path / "0.h", "k", "cuda").text()


def answers(tmp_path, language, start, facts):
    lines = "".join(f"out[{i}] = {expression};\n" for i, expression in enumerate(facts))
    (tmp_path / "k.txt").write_text(f"{start}\n{lines}}}")
    got = run(Original(tmp_path / "k.txt", "k", language), np.zeros(len(facts)))
    return dict(zip(facts, got, strict=True))


def test_cuda_built_ins(tmp_path):
    facts = {
        "sizeof(sqrt(2.f)) + 10 * sizeof(sqrt(2)) + 100 * sizeof(pow(2.f, 2))": 484,
        "rsqrtf(4.f) + rsqrt(16.0) + __expf(0.f) + exp10f(2.f)": 101.75,
        "fmaxf(NAN, 2.f) + min(1.5f, 2.0) + fmaf(2.f, 3.f, 1.f)": 10.5,
        "fmax(1.5f, 2) + pow(2, 3) + fmin(1.f, 0.5)": 10.5,
        "min(-1, 3u)": 3,
        "INT_MAX + (int)blockDim.x": -(2**31),
        "__mulhi(-2, 1 << 30) + (int)__umulhi(1u << 31, 8) + __mul64hi(1ll << 62, 16)": 7,
        "__mul24(0xffffff, 3)": -3,
        "__popc(0xf0) + __clz(0) + __clzll(1) + __ffs(8) + __brev(1u << 31)": 104,
        "__float_as_int(1.f)": 0x3F800000,
        "__float2int_rn(2.5f) + __float2int_rd(-.5f) + __float2uint_rz(-3.f)": 1,
        "__float2int_rz(1e20f)": 2**31 - 1,
        "__saturatef(3.f) + make_float4(1, 2, 3, 4).w + alignof(float4) + sizeof(float3)": 33,
        "(s = 5, atomicInc(&s, 5), atomicDec(&s, 9), atomicCAS(&s, 9, 2), atomicAdd(&s, 1) + 0)": 2,
    }
    start = "__global__ void k(double* out) { __shared__ unsigned s;"
    assert answers(tmp_path, "cuda", start, facts) == facts


def test_opencl_built_ins_and_spellings(tmp_path):
    start = """
    #pragma OPENCL EXTENSION cl_khr_fp64 : enable
    #define LOCAL __local
    #define TWICE(x) (2 * (x))
    typedef struct { float xx, yy; } Range;
    __constant float table[] = {1, 2, 3, 4, 5};
    float first(__local const float row[], __constant float* t) { return row[0] + t[1]; }
    __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(__global double* restrict out) {
        __local float tile[4];
        local int count;
        LOCAL float* row = tile + 1;
        int new = 7, lane = 1;
        Range range = {1, 2};
        float4 v = (float4)(1, 2, 3, 4), w = (float4)(v.wz, (float2)(9));
        w.hi = v.even;
        w.xy += 1.f;
        w.s3 *= 2;
        row[0] = 8, count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    """
    facts = {
        "first(row, table) + new + lane + range.yy": 20,
        "get_global_size(0) + get_global_id(1) + get_local_size(5)": 2,
        "dot(w, (float4)(1000, 100, 10, 1))": 5416,
        "(2 * v - v / 2).lo.y + length(v.zw) + cross(v, w).z": 2,
        "fmax(v, 2.5f).x + clamp(v, 0.f, 3.f).w + native_sqrt(v).w + step(2.f, v).x": 7.5,
        "(v > 2).w + (v.x < 2) + any(v > 3) + all(v > 3) + isnan(v / 0 * 0).x": 0,
        "select(v, w, v > 3).w + select(1, 2, 5)": 8,
        "convert_uchar4_sat(v * 100).z + convert_int_rte(2.5f) + convert_uint_sat(-4)": 257,
        "convert_int2(v.xy * 1.9f).y + convert_char_sat(-300) + convert_int_sat(NAN)": -125,
        "as_int(1.f) - as_int4(v).x + vload2(1, table).y": 4,
        "TWICE(v.zy).x + TWICE(convert_int(v.hi.x)) + ((float2)convert_float(1)).y": 13,
        "abs(INT_MIN)": 2**31,
        "rotate(0x80000001u, 1u) + mul_hi(1u << 31, 8u) + clz((uchar)1) + popcount((char)-1)": 22,
        "mul_hi(-2, 1 << 30) + mad24(2, 3, 4) + mul_hi((short)-256, (short)512)": 7,
        "mix(0.f, 8.f, .25f) + sign(-3.f) + mad(2.f, 3.f, 1.f) + pown(2.f, 3)": 16,
        "(atomic_inc(&count), atomic_sub(&count, 5), atomic_min(&count, 3), count)": -4,
    }
    assert answers(tmp_path, "opencl", start, facts) == facts


def test_the_padding_of_an_opencl_triple_is_left_alone(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int3* out) { out[0] = (int3)(1, 2, 3); }")
    assert run(Original(tmp_path / "k.cl", "k", "opencl"), np.full(4, 9, np.int32)) == [1, 2, 3, 9]
