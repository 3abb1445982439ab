import pytest
from kernels import parse_text
from tilewright.analysis.blocks import ignores_blocks

PLACE = "blockIdx.x * blockDim.x + threadIdx.x"


def ignores(body):
    return ignores_blocks(parse_text(f"__global__ void k(long* x, int n) {{ {body} }}"))


@pytest.mark.parametrize(
    "body",
    [
        f"x[{PLACE}] = 1;",
        "int t = threadIdx.x, b = blockIdx.x, w = blockDim.x; x[t + 1 + w * b] = 1;",
        "x[(size_t)blockIdx.y * blockDim.y + threadIdx.y] = 1;",
        f"for (int i = {PLACE}; i < n; i += gridDim.x * blockDim.x) x[i] = i;",
        f"long i = {PLACE}; x[i * n + i % 3] = 1;",
    ],
)
def test_a_kernel_that_sees_only_the_whole_grid(body):
    assert ignores(body)


@pytest.mark.parametrize(
    "body",
    [
        "x[blockIdx.x * 256 + threadIdx.x] = 1;",
        "x[blockIdx.x * blockDim.y + threadIdx.x] = 1;",
        "x[2 * blockIdx.x * blockDim.x + threadIdx.x] = 1;",
        f"x[{PLACE}] = threadIdx.x;",
        f"x[{PLACE}] = gridDim.x;",
        f"if (blockDim.x == 32) x[{PLACE}] = 1;",
        f"x[{PLACE}] = (float)blockIdx.x;",
        "int t = threadIdx.x; if (n) t = 0; x[blockIdx.x * blockDim.x + t] = 1;",
        "unsigned char t = threadIdx.x; x[blockIdx.x * blockDim.x + t] = 1;",
        "x[(size_t)(threadIdx.x - 1) + (size_t)blockIdx.x * blockDim.x] = 1;",
        f"__syncthreads(); x[{PLACE}] = 1;",
    ],
)
def test_a_kernel_that_can_tell_its_blocks(body):
    assert not ignores(body)
