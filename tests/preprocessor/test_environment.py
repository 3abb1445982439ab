import re
import shutil
import subprocess

import pytest
from agreement import assert_agrees
from tilewright.frontend.parse import parse_kernel
from tilewright.preprocessor.directives import words_in
from tilewright.preprocessor.environment import as_target_sees
from tilewright.preprocessor.libraries import library_macros
from tilewright.preprocessor.provided import OWN_HEADERS
from tilewright.workers.toolchain import cxx_command

# Each holds for nvcc on sm_89, before any header is included.
UNDER_NVCC = [
    "__CUDA_ARCH__ == 890 && __CUDA_ARCH_LIST__ == 890",
    "defined(__NVCC__) && defined(__CUDACC__) && !defined(__CUDACC_RTC__)",
    "__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10 == CUDART_VERSION",
    "CUDART_VERSION >= 12000 && !defined(CUDA_VERSION)",
    "!defined(__clang__) && !defined(__CUDA__) && !defined(__NVPTX__) && __GNUC__ > 4",
    "!defined(__AVX2__) && !defined(__OPTIMIZE__) && !defined(TW_FRONT_END)",
    "__BYTE_ORDER != __BIG_ENDIAN && BYTE_ORDER == LITTLE_ENDIAN",
    "defined(M_PI) && defined(INT_MAX) && RAND_MAX > 32767",
    "!defined(FLT_MAX) && !defined(CUDART_PI_F) && !defined(INT32_MAX)",
    "__cplusplus >= 201703L && __cpp_if_constexpr && defined(__device__)",
    "ARCH == 890 && GLUE(__CUDACC_VER_, MAJOR__) > 9",
    "__has_include(<cmath>) && __has_include(<cuda_fp16.h>) && !__has_include(<absent.h>)",
]
UNDER_OPENCL = [
    "__OPENCL_VERSION__ == CL_VERSION_1_2 && __OPENCL_C_VERSION__ < CL_VERSION_2_0",
    "defined(cl_khr_fp64) && __ENDIAN_LITTLE__ && true",
    "!defined(__SPIR__) && !defined(__clang__) && !defined(__GNUC__) && !defined(__linux__)",
    "!defined(cl_amd_media_ops) && !defined(cl_intel_subgroups) && !defined(__IMAGE_SUPPORT__)",
    "!defined(__cplusplus) && !defined(__CUDACC__) && !defined(__CUDA_ARCH__)",
]
MACROS = "#define ARCH __CUDA_ARCH__\n#define GLUE(a, b) a##b\n"
KERNEL = "__global__ void k(int* a) { a[0] = V; }\n"


def demanding(conditions):
    return MACROS + "".join(f"#if !({it})\n#error {it}\n#endif\n" for it in conditions)


def parsed(folder, text, name="k.cu", **options):
    (folder / name).write_text(text)
    return parse_kernel(folder / name, **options)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_itself_meets_the_conditions(tmp_path):
    (tmp_path / "k.cu").write_text(demanding(UNDER_NVCC))
    subprocess.run(["nvcc", "-arch=sm_89", "-E", "k.cu", "-o", "k.ii"], cwd=tmp_path, check=True)


def test_the_parser_sees_what_nvcc_sees_also_in_a_header(tmp_path):
    (tmp_path / "tests.h").write_text(demanding(UNDER_NVCC))
    text = '#include "tests.h"\n' + KERNEL.replace("V", "__CUDA_ARCH__")
    assert parsed(tmp_path, text, architecture=890).kernel.body[0].value.value == 890


def test_the_parser_sees_what_an_opencl_compiler_sees(tmp_path):
    text = demanding(UNDER_OPENCL) + "kernel void k(global int* a) { a[0] = __OPENCL_VERSION__; }"
    assert parsed(tmp_path, text, "k.cl").kernel.body[0].value.value == 120


@pytest.mark.parametrize(
    ("language", "conditions"), [("cuda", UNDER_NVCC[:-1]), ("opencl", UNDER_OPENCL)]
)
def test_the_host_compiler_is_made_to_see_the_same(language, conditions):
    ours = "#include <climits>\n#include <cfloat>\n#include <cmath>\n#define __device__\n"
    text = demanding(conditions)
    text = ours + as_target_sees(library_macros(text, ()).at_start + text, language, 890)
    command = [*cxx_command(), "-std=c++17", "-O2", "-march=native", "-xc++", "-E", "-"]
    done = subprocess.run(command, input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("header", "stored"), [("stdio.h", 3), ("cuda.h", 13000)])
def test_a_header_of_the_toolkit_brings_its_macros(tmp_path, header, stored):
    text = f"#include <{header}>\n#ifndef CUDA_VERSION\n#define CUDA_VERSION 3\n#endif\n{KERNEL}"
    kernel = parsed(tmp_path, text, define={"V": "CUDA_VERSION"}).kernel
    assert kernel.body[0].value.value == stored


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("#if __CUDA_ARCH__ > 860\n#endif\n", "1", True),
        ("", "__CUDA_ARCH__ / 100", True),
        (MACROS.partition("\n")[2], "GLUE(__CUDA_, ARCH__)", True),
        ("#ifdef __CUDA_ARCH__\n#endif\n#if defined( __CUDA_ARCH__ )\n#endif\n", "1", False),
        ("// __CUDA_ARCH__\n", "1", False),
    ],
)
def test_whether_a_kernel_tests_the_architecture(tmp_path, text, value, expected):
    assert parsed(tmp_path, text + KERNEL, define={"V": value}).tests_architecture == expected


@pytest.mark.parametrize("in_source", [False, True])
def test_a_macro_of_any_name_leaves_our_headers_alone(tmp_path, in_source):
    text = """
        #include <cuda_fp16.h>
        #include <cuComplex.h>
        #include <cooperative_groups.h>
        __global__ void k(__half* h, float* f) {
            __shared__ float s[1];
            s[0] = sinpif(f[0]) + cuCabsf(make_cuComplex(f[1], __half2float(h[0])));
            cooperative_groups::this_thread_block().sync();
            f[2] = s[0];
        }
    """
    ours = words_in("".join(file.read_text() for file in OWN_HEADERS.rglob("*.h")))
    short = {word for word in ours if re.fullmatch("[A-Za-z]{1,8}", word)}
    names = (
        (short | {"shared", "global"}) - words_in(text) - {"INFINITY", "NAN", "include", "defined"}
    )
    define = dict.fromkeys(sorted(names - {"and", "or", "xor", "define"}), "(7)")
    plain = parsed(tmp_path, text).kernel
    if in_source:
        text = "".join(f"#define {name} {value}\n" for name, value in define.items()) + text
    assert {"T", "A", "x", "size"} <= define.keys()
    assert parsed(tmp_path, text, define={} if in_source else define).kernel == plain


def test_each_place_where_a_header_was_not_found_is_told(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir(), second.mkdir()
    (second / "late.h").write_text('#if __has_include("local.h")\n#endif\n')
    (second / "named.h").write_text("")
    text = '#include <late.h>\n#define NAME "named.h"\n#include NAME\n#include <stdint.h>\n'
    found = parsed(tmp_path, text + KERNEL, include=[first, second], define={"V": "1"})
    assert {str(path.relative_to(tmp_path)) for path in found.missed} == {
        *("first/late.h", "first/local.h", "second/local.h", "named.h", "first/named.h"),
        *("first/stdint.h", "second/stdint.h"),
    }


NAMES = (
    "T A B X N i j n size value name count index data bytes arguments thread lane type p v s a b"
)
EVERYDAY = {
    "cuda": """
        #include <cuda_fp16.h>
        struct Scale { float by; };
        __constant__ float lift;
        __global__ void k(Scale how, const float* in, float* out) {
            __shared__ float tile[32];
            tile[threadIdx.x] = __half2float(__float2half(in[threadIdx.x])) * how.by + lift;
            __syncthreads();
            out[threadIdx.x] = fmaxf(tile[31 - threadIdx.x], -FLT_MAX) * float(M_PI);
        }
    """,
    "opencl": """
        kernel void k(float how_by, float lift, global const float* in, global float* out) {
            local float tile[32];
            tile[get_local_id(0)] = clamp(in[get_global_id(0)], 0.f, 1.f) * how_by + lift;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = as_float(as_int(tile[31 - get_local_id(0)])) * M_PI_F;
        }
    """,
}


@pytest.mark.parametrize(
    ("language", "conditions"), [("cuda", UNDER_NVCC), ("opencl", UNDER_OPENCL)]
)
def test_the_reference_takes_the_same_branches_under_any_macros(language, conditions):
    held = " && ".join(f"({it})" for it in conditions if "890" not in it and "FLT_MAX" not in it)
    text = MACROS + "".join(f"#define {name} (7)\n" for name in NAMES.split())
    assert_agrees(
        f"{text}#if {held}\n{EVERYDAY[language]}\n#endif\n",
        language=language,
        scalars={"how_by": 2.0, "lift": 0.5},
        launch={"threads": [32], "block": [32]},
        arrays={"in": {"shape": [32]}, "out": {"shape": [32]}},
    )
