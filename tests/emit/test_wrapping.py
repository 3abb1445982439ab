import numpy as np
import pytest
from own_data import PATHS, program_of, run_on

KERNEL = """__global__ void k(const int* a, const int* table, long long* out) {
    int i = threadIdx.x, x = a[i], hash = 17;
    for (int round = 0; round < 9; round++) hash = hash * 31 + x;
    out[i] = hash;
    out[i + 64] = (i + 3) * 1103515245 / 1103515245;
    out[i + 128] = x + 1 > x;
    out[i + 192] = abs(x);
    out[i + 256] = -x < 0;
    out[i + 320] = table[(x * 40503 >> 26) + 32];
    out[i + 384] = x * 0x7fffffffffffLL - 5 < 0;
    int steps = 0;
    for (int j = x | 0x7ffffff0; j > 0; j += 3) steps++;
    out[i + 448] = steps;
}"""


@pytest.mark.parametrize("path", PATHS)
def test_signed_arithmetic_wraps_without_a_compiler_flag(path):
    x = np.random.default_rng(0).integers(-(2**31), 2**31, 64, np.int32)
    x[:3] = 2**31 - 1, -(2**31), 0
    i, hashed = np.arange(64, dtype=np.int32), np.full(64, 17, np.int32)
    for _ in range(9):
        hashed = hashed * 31 + x
    start = (x | 0x7FFFFFF0).astype(int)
    wanted = [
        hashed,
        np.trunc((i + 3) * 1103515245 / 1103515245),
        x + 1 > x,
        abs(x),
        -x < 0,
        (x * 40503 >> 26) + 32,
        x.astype(np.int64) * 0x7FFFFFFFFFFF - 5 < 0,
        np.where(start > 0, (2**31 - 1 - start) // 3 + 1, 0),
    ]
    np.testing.assert_array_equal(run_on(path, KERNEL, x, i, np.empty((8, 64), np.int64)), wanted)


def test_addresses_and_counters_stay_signed():
    text = """__global__ void k(const int* size, float* out) {
        int n = size[0], row = size[1] * n;
        for (int j = 0; j < n; j++) out[row + 2 * j - 1] = 1;
    }"""
    arrays = np.empty(2, np.int32), np.empty(8, np.float32)
    assert "(unsigned)" not in program_of(text, arrays, "general")[1].source
