"""The reference takes the branches that the target's compiler would, whatever macros it has."""

import numpy as np
import pytest
from originals import shared_cache
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.usertext.original import NVRTC_OPTIONS, Original
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Launch


def original_of(folder, text, entry="k", **settings):
    (folder / "k.cu").write_text(text)
    return Original(folder / "k.cu", entry, "cuda", **settings)


def outputs(original, count, threads=1, **scalars):
    kernel = compile_kernel(
        original.text(), original.kernel_expression, shared_cache(), watched=True
    )
    out = np.zeros(count, np.int32)
    kernel.launch(Launch((1, 1, 1), (threads, 1, 1), 0), {"out": out, **scalars})
    return out.tolist()


def cubin(text, name, architecture="sm_90"):
    pytest.importorskip("cuda.bindings")
    return compile_cubin(text, name, architecture, True, NVRTC_OPTIONS).image


def test_the_host_and_nvrtc_are_told_the_targets_architecture(tmp_path):
    text = """
    #if defined(__AVX__) || defined(__SANITIZE_THREAD__) || __CUDACC_VER_MAJOR__ < 11
    #define MARK 0
    #else
    #define MARK (0x5a5a0000 + __CUDA_ARCH__)
    #endif
    __global__ void k(int* out) { *out = MARK; }
    """
    original = original_of(tmp_path, text, architecture=860)
    assert outputs(original, 1) == [0x5A5A0000 + 860]
    image = cubin(original.text(), "k", "sm_90")
    assert (0x5A5A0000 + 860).to_bytes(4, "little") in image


def test_macros_of_any_name_leave_the_kernels_callers_alone(tmp_path):
    text = """
    #ifndef NULL
    #define NULL 0
    #endif
    #define Type 1
    #define unsigned long
    struct Box { int low, high; };
    template <class U> __global__ void __launch_bounds__(B) k(U* out, Box box) {
        *out = x + y + z + A + N + Type + box.high;
    }
    template <class U> __global__ void __launch_bounds__(B) plain(U* out) { *out = x; }
    """
    define = {"T": "int", "B": "32", "x": "2", "y": "3", "z": "4", "A": "5", "N": "6"}
    define |= {"First": "]", "Pointer": "]"}
    original = original_of(tmp_path, text, "k<T>", define=define)
    parsed = parse_kernel(original.source, "k<T>", define=define)
    original = original_of(tmp_path, text, "k<T>", define=define, adapter=parsed.adapter)
    assert outputs(original, 1, box_high=np.int32(100)) == [121]
    assert cubin(original.text(), original.kernel_expression)
    exported = original_of(tmp_path, text, "plain<T>", define=define).as_written()
    assert cubin(f"{exported}__device__ int* B = NULL;", "plain<T>")


@pytest.mark.parametrize(("define", "want"), [({}, [1, 0]), ({"TOGETHER": "1"}, [1, 2])])
def test_only_the_branch_that_is_taken_makes_memory_shared_or_names_a_type(tmp_path, define, want):
    text = """
    #ifdef TOGETHER
    #define PLACE volatile __shared__
    typedef unsigned long long uint64_t;
    #else
    #define PLACE
    #endif
    #define MEMORY PLACE
    __global__ void k(int* out) {
        MEMORY int seen[2];
        uint64_t t = threadIdx.x;
    #if !defined(TOGETHER) && defined(PLACE)
        seen[0] = seen[1] = 0;
    #endif
        seen[t] = 2 - t;
        __syncthreads();
        out[t] = t ? seen[0] : seen[0] - 1;
    }
    """
    assert outputs(original_of(tmp_path, text, define=define), 2, threads=2) == want


def test_headers_that_a_macro_names_or_a_condition_asks_about(tmp_path):
    (tmp_path / "model_b.h").write_text("#define GAIN 7\n")
    (tmp_path / "unused.h").write_text("\n" * 30)
    text = """#define QUOTED(name) #name
    #define HEADER(letter) QUOTED(model_##letter.h)
    #include HEADER(b)
    #if __has_include("model_b.h") && __has_include(<cuda_fp16.h>) && !__has_include(<unused.h>)
    #define FOUND 1
    #else
    #include "unused.h"
    #endif
    __global__ void k(int* out) { out[0] = GAIN; out[1] = FOUND; out[2] = __LINE__; }
    """
    original = original_of(tmp_path, text)
    assert outputs(original, 3) == [7, 1, 9]


def test_a_header_in_angles_is_found_beside_its_includer_as_by_the_parser(tmp_path):
    (tmp_path / "body.cu").write_text("__global__ void k(int* out) { *out = 4; }")
    original = original_of(tmp_path, "#include <body.cu>")
    assert parse_kernel(original.source).entry == "k" and outputs(original, 1) == [4]


def test_a_header_that_only_looks_guarded_is_read_each_time(tmp_path):
    (tmp_path / "add.h").write_text(
        "#ifndef STEP\n#define STEP 1\n#endif\n#if STEP\n*out += STEP;\n#undef STEP\n#endif\n"
    )
    text = '__global__ void k(int* out) {\n#include "add.h"\n#define STEP 10\n#include "add.h"\n}'
    assert outputs(original_of(tmp_path, text), 1) == [11]
