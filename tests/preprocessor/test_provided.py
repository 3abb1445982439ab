"""Kernels that use C++'s library, complex numbers, CUB and HIP. NumPy gives the answers."""

import shutil
import subprocess

import numpy as np
import pytest
from agreement import assert_code_agrees
from originals import reference_for, shared_cache
from tilewright.backends import describe_target
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.diagnostics import KernelError
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.usertext.original import NVRTC_OPTIONS, Original
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Launch
from tilewright.schedule.recipe import GENERAL

THREADS = 80  # two and a half warps
X = np.random.default_rng(3).uniform(0.5, 2, 2 * THREADS).astype(np.float32)
A, B = X[:THREADS], X[THREADS:]


def kernel_of(start, body, facts):
    stores = "".join(f"out[{n} * {THREADS} + t] = {it};\n" for n, it in enumerate(facts))
    return f"""{start}
    __global__ void k(const float* in, float* out) {{
        const int t = threadIdx.x;
        const float a = in[t], b = in[{THREADS} + t];
        {body}
        {stores}
    }}"""


def assert_facts(start, body, facts):
    """In the emulator and on the CPU. NVRTC must build the text too, which is returned."""
    reference = reference_for(
        kernel_of(start, body, facts),
        scalars={},
        launch={"threads": [THREADS], "block": [THREADS]},
        arrays={
            "in": {"shape": [2 * THREADS], "range": [0.5, 2]},
            "out": {
                "shape": [len(facts), THREADS],
                "tolerance": {"relative": 1e-4, "absolute": 1e-5},
            },
        },
    )
    out = np.zeros((len(facts), THREADS), np.float32)
    built = compile_kernel(reference.original.text(), "k", shared_cache())
    built.launch(Launch((1, 1, 1), (THREADS, 1, 1)), {"in": X.copy(), "out": out})
    for (expression, want), got in zip(facts.items(), out, strict=True):
        np.testing.assert_allclose(got, want, 1e-4, 1e-5, err_msg=expression)
    cpu = describe_target("cpu", cores=2)
    assert_code_agrees(emit_recipe(reference.problem, GENERAL, cpu), cpu, reference)
    pytest.importorskip("cuda.bindings")
    written = reference.original.as_written()
    assert compile_cubin(written, "k", "sm_80", True, NVRTC_OPTIONS).image
    return written


def test_the_standard_library_and_complex_numbers(tmp_path):
    start = """
    #include <algorithm>
    #include <array>
    #include <cmath>
    #include <complex>
    #include <cstdint>
    #include <iostream>
    #include <limits>
    #include <type_traits>
    #include <cuComplex.h>
    #include <cuda/std/complex>
    #include <thrust/complex.h>
    using namespace std;
    template <class T, enable_if_t<is_floating_point<T>::value, int> = 0>
    __device__ T halved(T x) { return x / 2; }
    template <class T, enable_if_t<std::is_integral_v<T>, int> = 0>
    __device__ T halved(T x) { return x >> 1; }
    __device__ std::pair<float, int> both(float x) { return std::make_pair(x, 3); }
    void report(const complex<double>& z) { cout << z << endl; }
    """
    body = """
    float p = a, q = b, room[std::max(2, 3)];
    std::swap(p, q);
    std::array<float, 2> two{a, b};
    std::complex<float> z(a, b), w(b, -1);
    thrust::complex<float> u(a, b);
    """
    z, w = A + 1j * B, B - 1j
    facts = {
        "std::sqrt(std::abs(-a)) + sqrt(b) + sizeof room": np.sqrt(A) + np.sqrt(B) + 12,
        "halved(a) + halved(-3) + p + two[0] * two.size()": A / 2 - 2 + B + 2 * A,
        "both(a).first * both(b).second + std::clamp(a, 1.f, 1.5f)": 3 * A + A.clip(1, 1.5),
        "std::isnan(std::min(a * NAN, b)) + 2 * std::isnan(std::min(b, a * NAN))": 1,
        "fminf(a, numeric_limits<float>::infinity()) + std::numeric_limits<char>::digits": A + 7,
        "sizeof(uint_fast32_t) + (UINT64_C(1) << 40 > UINT32_MAX) + is_same_v<int64_t, long>": 10,
        "std::max({a, b, 1.f}) - std::min({a, b})": np.maximum(A, B).clip(1) - np.minimum(A, B),
        "(z * w + conj(z)).real()": (z * w + z.conj()).real,
        "std::imag(z / w) + std::abs(z) + std::norm(w)": (z / w).imag + abs(z) + abs(w) ** 2,
        "std::exp(z).real() + cuda::std::sqrt(w).imag()": np.exp(z).real + np.sqrt(w).imag,
        "(2 * u * thrust::conj(u) - 1.0).real() + thrust::abs(u)": 2 * abs(z) ** 2 - 1 + abs(z),
        "cuCimagf(cuCdivf(make_cuComplex(a, b), make_cuComplex(b, -1)))": (z / w).imag,
    }
    written = assert_facts(start, body, facts)
    if shutil.which("nvcc"):
        (tmp_path / "k.cu").write_text(written)
        command = ["nvcc", "-std=c++17", "--expt-relaxed-constexpr", "-c", "k.cu"]
        subprocess.run(command, cwd=tmp_path, check=True)


def test_cubs_primitives():
    start = """
    #include <cub/cub.cuh>
    struct Running {
        float sum;
        __device__ float operator()(float more) { sum += more; return sum - more; }
    };
    """
    body = """
    using Reduce = cub::BlockReduce<float, 80>;
    using Best = cub::BlockReduce<cub::KeyValuePair<int, float>, 80>;
    using Scan = cub::BlockScan<float, 80>;
    __shared__ union { Reduce::TempStorage reduce; Scan::TempStorage scan; } room;
    __shared__ cub::WarpReduce<float, 16>::TempStorage for_warps[5];
    __shared__ cub::WarpScan<float, 8>::TempStorage for_scans[10];
    float sum = Reduce(room.reduce).Sum(a, 70), pair[2], before, total, upto, within;
    __syncthreads();
    float most = Reduce(room.reduce).Reduce(b, cub::Max());
    int where = Best().Reduce({t, a}, cub::ArgMax()).key;
    float part = cub::WarpReduce<float, 16>(for_warps[t / 16]).Sum(a);
    cub::WarpScan<float, 8>(for_scans[t / 8]).ExclusiveSum(a, within);
    Scan(room.scan).ExclusiveSum(a, before, total);
    __syncthreads();
    Scan(room.scan).InclusiveScan(b, upto, cuda::maximum<>());
    __syncthreads();
    cub::BlockLoad<float, 80, 2>().Load(in, pair, 150, 1.f);
    Running running{10};
    Scan(room.scan).InclusiveSum(pair, pair, running);
    """
    t, loaded = np.arange(THREADS), np.where(np.arange(160) < 150, X, 1)
    facts = {
        "t ? 0 : sum": (t == 0) * A[:70].sum(),
        "t ? 0 : most + where": (t == 0) * (B.max() + A.argmax()),
        "t % 16 ? 0 : part": (t % 16 == 0) * A.reshape(5, 16).sum(1).repeat(16),
        "within": A.reshape(10, 8).cumsum(1).ravel() - A,
        "before + 100 * total": A.cumsum() - A + 100 * A.sum(),
        "upto": np.maximum.accumulate(B),
        "pair[0] + 2 * pair[1]": (10 + loaded.cumsum()).reshape(-1, 2) @ [1, 2],
    }
    assert "#include <cub/block/block_scan.cuh>" in assert_facts(start, body, facts)


def test_hip():
    start = """
    #include <hip/hip_runtime.h>
    #include <hip/hip_complex.h>
    #include <hip/hip_fp16.h>
    #define V 3
    __device__ float2 operator-(float2 p, float2 q) { return {7, 7}; }
    """
    body = """
    float2 v = 2 * make_float2(a, b) + make_float2(1, V);
    v /= 4;
    """
    facts = {
        "hipThreadIdx_x + hipBlockDim_x * (hipBlockIdx_y + 1)": np.arange(THREADS) + THREADS,
        "({ float sum = 0; for (int i = 0; i < 3; i++) { sum += a; } sum * sum; })": 9 * A * A,
        "v.y + (v - v).x": (2 * B + 3) / 4 + 7,
        "hipCabsf(make_hipFloatComplex(a, b)) + __half2float(__float2half(V))": np.hypot(A, B) + 3,
    }
    assert "double4" not in assert_facts(start, body, facts)


def test_a_hip_file_needs_no_include_and_a_cuda_file_is_not_hip(tmp_path):
    text = """#ifdef USE_HIP
    #include <hip/hip_runtime.h>
    #endif
    __global__ void k(int* a) {
    #ifdef __HIPCC__
        *a = 1;
    #else
        *a = 2;
    #endif
    }"""
    for name, want in (("k.hip", 1), ("k.cxx", 2)):
        (tmp_path / name).write_text(text)
        assert parse_kernel(tmp_path / name).kernel.body[0].value.value == want
        assert f"*a = {want};" in Original(tmp_path / name, "k", "cuda").text()


def test_a_toolkit_header_brings_those_that_it_includes(tmp_path):
    kernel = "__global__ void k(__nv_bfloat16* y, cuComplex* z) { *y = __float2bfloat16(z->x); }"
    (tmp_path / "k.cu").write_text(f"#include <cublas_v2.h>\n{kernel}")
    parse_kernel(tmp_path / "k.cu")
    assert compile_kernel(Original(tmp_path / "k.cu", "k", "cuda").text(), "k", shared_cache())
    (tmp_path / "k.cu").write_text(f"#include <curand.h>\n{kernel}")
    with pytest.raises(KernelError, match="__nv_bfloat16"):
        parse_kernel(tmp_path / "k.cu")


def test_the_toolkits_own_folder_may_be_among_the_includes(tmp_path):
    (tmp_path / "cuda").mkdir()
    for header in ("cuda_runtime_api.h", "cuda_runtime.h"):
        (tmp_path / "cuda" / header).write_text("struct float2 { double x; };")
    text = "#include <cuda_runtime.h>\n__global__ void k(int* a) { *a = sizeof(float2().x); }"
    (tmp_path / "k.cu").write_text(text)
    assert (
        parse_kernel(tmp_path / "k.cu", include=[tmp_path / "cuda"]).kernel.body[0].value.value == 4
    )


def test_a_projects_copy_of_cub_is_passed_over_but_not_its_neighbours(tmp_path):
    (tmp_path / "include" / "cub").mkdir(parents=True)
    (tmp_path / "include" / "cub" / "cub.cuh").write_text("#error This is the real one.")
    (tmp_path / "include" / "own.h").write_text("#define SEVEN 7")
    text = "#include <cub/cub.cuh>\n#include <own.h>\n"
    text += "__global__ void k(int* a) { *a = cub::Max()(SEVEN, 2); }"
    (tmp_path / "k.cu").write_text(text)
    parse_kernel(tmp_path / "k.cu", include=[tmp_path / "include"])
    assert "(7, 2)" in Original(tmp_path / "k.cu", "k", "cuda", (tmp_path / "include",)).text()
