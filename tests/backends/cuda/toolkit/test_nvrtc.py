import pytest
from tilewright.backends.cuda.target import architectures
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.emulator.usertext.original import NVRTC_OPTIONS, Original
from tilewright.workers.errors import CompileError

pytest.importorskip("cuda.bindings")

TWO_KERNELS = """
namespace n { template <int N> __global__ void staged(float* a) {
    __shared__ float tile[N];
    tile[threadIdx.x] = a[0]; __syncthreads(); a[1] = tile[3] * a[2] + a[3];
} }
extern "C" __global__ void __launch_bounds__(1024, 2) crowded(volatile float* a) {
    float held[80];
    #pragma unroll
    for (int i = 0; i < 80; ++i) held[i] = a[i];
    #pragma unroll
    for (int i = 0; i < 80; ++i) a[i] = held[79 - i];
}
"""


def test_each_kernel_of_a_text_has_its_own_resources():
    staged = compile_cubin(TWO_KERNELS, "n::staged<100>", "sm_90", relaxed=True)
    crowded = compile_cubin(TWO_KERNELS, "crowded", "sm_90", relaxed=True)
    assert staged.image.startswith(b"\x7fELF")
    assert (staged.shared_bytes, staged.spill_bytes, staged.stack_bytes) == (400, 0, 0)
    assert (crowded.symbol, crowded.shared_bytes, crowded.registers) == ("crowded", 0, 32)
    assert min(crowded.spill_bytes, crowded.stack_bytes) >= 4 * (80 - 32)


def test_strict_math_changes_the_code():
    images = [compile_cubin(TWO_KERNELS, "n::staged<9>", "sm_90", r).image for r in (1, 1, 0)]
    assert images[0] == images[1] != images[2]


@pytest.mark.parametrize("name", [name for name in architectures() if name != "sm_70"])
def test_every_described_architecture_compiles(name):
    """But for the one that needs the `cuda12` extra."""
    assert compile_cubin("__global__ void k(int* a) { *a = 1; }", "k", name, True).registers


def test_an_error_gives_the_log():
    with pytest.raises(CompileError, match='"nowhere" is undefined'):
        compile_cubin("__global__ void k() { nowhere(); }", "k", "sm_90", relaxed=True)


@pytest.mark.parametrize(
    ("header", "statement", "with_toolkit"),
    [
        ("cuda_fp16.h", "*a = __half2float(__hmul(__float2half(*a), __float2half(2)));", False),
        ("cuda_bf16.h", "*a = __bfloat162float(__float2bfloat16(*a));", False),
        ("cooperative_groups.h", "*a = cooperative_groups::coalesced_threads().size();", True),
        (
            "mma.h",
            "using namespace nvcuda::wmma; fragment<accumulator, 16, 16, 16, float> c;"
            "fill_fragment(c, 1); store_matrix_sync(a, c, 16, mem_row_major);",
            True,
        ),
    ],
)
def test_an_original_finds_the_toolkits_headers(header, statement, with_toolkit, tmp_path):
    source = tmp_path / "k.cu"
    source.write_text(f"#include <{header}>\n__global__ void k(float* a) {{ {statement} }}\n")
    text = Original(source, "k", "cuda", with_toolkit=with_toolkit).text()
    assert compile_cubin(text, "k", "sm_90", True, NVRTC_OPTIONS).registers
