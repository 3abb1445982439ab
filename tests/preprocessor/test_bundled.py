"""Kernels that include the headers of CuPy and PyOpenCL. NumPy gives the answers."""

import numpy as np
import pytest
from agreement import assert_code_agrees
from originals import reference_for, shared_cache
from tilewright.backends import describe_target
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.usertext.original import NVRTC_OPTIONS
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Launch, Scalar
from tilewright.schedule.recipe import GENERAL

THREADS = 32
Z, W = np.random.default_rng(5).uniform(-2, 2, (2, THREADS, 2)).astype("f4").view("c8")[..., 0]
Z[:4] = -3, 3, 1e-3 + 1j, 1e-4 - 2e-4j  # on branch cuts, and where plain formulas cancel
FUNCTIONS = ("exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh")


def assert_facts(text, language, facts):
    """In the emulator."""
    stores = "".join(f"out[{n * THREADS} + t] = {it};\n" for n, it in enumerate(facts))
    loosely = {"relative": 1e-3, "absolute": 1e-4}
    reference = reference_for(
        text.replace("STORES", stores),
        language=language,
        scalars={"gain_x": 2, "gain_y": -1},
        launch={"threads": [THREADS], "block": [THREADS]},
        arrays={
            "in": {"shape": [2 * THREADS], "range": [-2, 2]},
            "out": {"shape": [len(facts), THREADS], "tolerance": loosely},
        },
    )
    original, out = reference.original, np.zeros((len(facts), THREADS), np.complex64)
    values = np.concatenate([Z, W]).view("f4"), out.view("f4"), np.float32(2), np.float32(-1)
    names = (it.name for it in reference.kernel.parameters)
    built = compile_kernel(original.text(), original.kernel_expression, shared_cache())
    built.launch(Launch((1, 1, 1), (THREADS, 1, 1)), dict(zip(names, values, strict=True)))
    for (expression, want), got in zip(facts.items(), out, strict=True):
        np.testing.assert_allclose(got, want, 1e-5, err_msg=expression)
    return reference


def test_cupys_headers_and_functions_without_marks():
    text = """
    #include <cupy/carray.cuh>
    #include <cupy/complex.cuh>
    #include <cupy/math_constants.h>
    template <class T> T doubled(T x) { return x + x; }
    struct Unmarked {
        float size;
        Unmarked(float x) : size(fabs(x)) {}
        template <class T = complex<float>> T twice() const { return doubled(T(size)); }
    };
    extern "C" {
    __global__ void k(const complex<float>* in, complex<float>* out, thrust::complex<float> gain) {
        __shared__ complex<float> both[32];
        const int t = threadIdx.x;
        complex<float> z = in[t], w = in[32 + t], sum{};
        complex<float> narrowed = complex<double>(z) * 2.0;
        CUPY_FOR(i, 32) both[i] = z;
        __syncthreads();
        sum += both[31 - t], sum *= gain, sum /= 2, sum.imag(sum.imag() + 1);
        float16 rounded = z.real();
        rounded += 1;
        STORES
    }
    }"""
    z, w = Z.astype("c16"), W.astype("c16")
    facts = {f"{name}(z)": getattr(np, name)(z) for name in (*FUNCTIONS, "log10", "log2", "conj")}
    facts |= {f"a{name}(z)": getattr(np, f"arc{name}")(z) for name in FUNCTIONS[3:]}
    facts |= {
        "Unmarked(z.real()).twice()": 2 * abs(z.real),
        "sum": z[::-1] * (2 - 1j) / 2 + 1j,
        "narrowed - 1 / w + (z * 1e30f) / (w * 1e30f)": 2 * z - 1 / w + z / w,
        "pow(z, w) + pow(w, 2) + pow(2.f, z)": z**w + w**2 + 2**z,
        "thrust::polar(abs(z), arg(z)) * norm(w)": z * abs(w) ** 2,
        "max(z, w) * (1 + (z < w) + 2 * (z == 3))": np.maximum(z, w) * (1 + (z < w) + 2 * (z == 3)),
        "isnan(z * CUDART_NAN_F) + 2 * isfinite(z) + 4 * isinf(z)": 3,
        "rounded * 3": (Z.real.astype("f2") + np.float16(1)).astype("f4") * 3,
    }
    written = assert_facts(text, "cuda", facts).original.as_written()
    pytest.importorskip("cuda.bindings")
    assert compile_cubin(written, "k", "sm_80", True, NVRTC_OPTIONS).image


def test_pyopencls_complex_numbers():
    text = """
    #define PYOPENCL_DEFINE_CDOUBLE
    #include <pyopencl-complex.h>
    kernel void k(global const cfloat_t* in, global cfloat_t* out, cfloat_t gain) {
        const int t = get_global_id(0);
        cfloat_t z = in[t], w = in[32 + t], named = {{1, 2}};
        cfloat_t first[1] = {z}, second[1] = {w}, third[1] = {gain};
        named.real += z.y, named.y *= gain.imag;
        STORES
    }"""
    z, w = Z.astype("c16"), W.astype("c16")
    facts = {f"cfloat_{name}(w)": getattr(np, name)(w) for name in FUNCTIONS}
    facts |= {
        "*(t < 5 ? first : (t < 9 ? second : third))": [*z[:5], *w[5:9], *[2 - 1j] * 23],
        "named": 1 + z.imag - 2j,
        "cfloat_fma(z, gain, cfloat_rdivide(2, w))": z * (2 - 1j) + 2 / w,
        "cfloat_add(cfloat_pow(z, w), cfloat_powr(w, 2))": z**w + w**2,
        "cfloat_sub(cfloat_rpow(2, z), cfloat_radd(5, cfloat_neg(w)))": 2**z - 5 + w,
        "cfloat_cast(cdouble_sqrt(cdouble_cast(z)))": np.sqrt(z),
    }
    reference, cpu = assert_facts(text, "opencl", facts), describe_target("cpu", cores=2)
    assert_code_agrees(emit_recipe(reference.problem, GENERAL, cpu), cpu, reference)


def test_a_projects_copy_is_read_first_but_not_cupys_own_folder(tmp_path):
    (tmp_path / "include" / "cupy").mkdir(parents=True)
    (tmp_path / "include" / "cupy" / "float16.cuh").write_text("typedef double float16;")
    source = tmp_path / "k.cu"
    source.write_text("#include <cupy/float16.cuh>\n__global__ void k(float16* a) { *a = 1; }")
    for want in (Scalar.F64, Scalar.F16):
        kernel = parse_kernel(source, include=[tmp_path / "include"]).kernel
        assert kernel.parameters[0].type == want
        (tmp_path / "include" / "cupy" / "hip_workaround.cuh").touch()
