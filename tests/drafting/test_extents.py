import pytest
from kernels import parse_text
from tilewright.drafting.extents import Extents

IDS = "int x = blockIdx.x * blockDim.x + threadIdx.x;"
IDS_2D = IDS + "int y = threadIdx.y + blockDim.y * blockIdx.y;"
RANK = "(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x"


def extents_of(body):
    return Extents(
        parse_text(f"__global__ void k(float* a, int* b, int M, int N, int K) {{ {body} }}")
    )


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        (IDS + "if (x < N) a[x] = 0;", "N"),
        (IDS + "if (x > N) return; a[x] = 0;", "N + 1"),
        (IDS + "if (N > x) a[x] = a[x + 2];", "N + 2"),
        (IDS + "if (x < N) a[N - 1 - x] = 0;", "N"),
        (IDS + "if (x < N) a[3 * x + 2] = 0;", "N, 3"),
        (IDS + "if (x < N) ((float4*)a)[x].w = 0;", "N, 4"),
        (IDS + "if (x < N) for (int k = K - 1; k >= 0; k--) a[k * N + x] = 0;", "K, N"),
        (IDS + "if (x < N) for (int k = 0; k <= x; k++) a[x * N + k] = 0;", "N, N"),
        (
            IDS + "if (x < N) { float* row = a + x * K; for (int k = 0; k < K; k++) row[k] = 0; }",
            "N, K",
        ),
        (IDS + "if (x < M * N) a[x % N * M + x / N] = 0;", "N, M"),
        (IDS + "if (x < N) a[max(min(x + 1, N - 1), 0)] = 0;", "N"),
        (IDS + "if (x < N) a[b[x] & 63] = 0;", "64"),
        (IDS + "if (x < N && b[x] > 0) { int j = b[x]; if (j < K) a[j] = 0; }", "K"),
        (IDS + "for (; x < N; x += gridDim.x * blockDim.x) a[x] = 0;", "N"),
        (IDS + "if (x < N) b[x] = 0; a[blockIdx.x] = 0;", "(N + 255) / 256"),
        (IDS + "a[x] = 0;", "threads_x"),
        (IDS + "if (blockIdx.x < M) a[x + threadIdx.x] = 0;", "256 * M + 255"),
        (
            IDS_2D + "if (x >= N || y >= M) return; a[(y + 2) * (N + 2) + x + 2] = 0;",
            "M + 2, N + 2",
        ),
        (IDS + "if (x < N) a[b[x]] = 0;", None),
        (IDS + "if (x < N) a[x] = 0; if (x < M) a[x] = 1;", None),
        (IDS + "if (x < N) { if (b[x]) x *= K; a[x] = 0; }", None),
    ],
)
def test_shapes(body, shape):
    found = extents_of(body).shapes.get("a")
    assert (found and ", ".join(found)) == shape


@pytest.mark.parametrize(
    ("body", "unit", "counts", "block"),
    [
        (IDS_2D + "if (x < N && y < M) a[y * N + x] = 0;", "threads", ["N", "M"], (16, 16)),
        (IDS + "if (x > 0 && x < N - 1) a[x] = 0;", "threads", ["N"], (256,)),
        ("int x = blockIdx.x * 64 + threadIdx.x; if (x < N) a[x] = 0;", "threads", ["N"], (64,)),
        ("if (blockIdx.x < M) a[blockIdx.x] = 0;", "blocks", ["M"], (256,)),
        (IDS + f"if (x < N) a[x] = {RANK};", "threads", ["N"], (256,)),
        (
            "__shared__ float t[4][32]; t[threadIdx.y][threadIdx.x] = 0;",
            "blocks",
            ["blocks_x", "blocks_y"],
            (32, 4),
        ),
    ],
)
def test_launches(body, unit, counts, block):
    extents = extents_of(body)
    assert [extents.count_text(axis, unit) for axis in extents.axes] == counts
    assert extents.block == block
