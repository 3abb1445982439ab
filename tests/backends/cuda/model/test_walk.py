"""A kernel shows a number by running that many double additions, which nothing else uses."""

import random

import numpy as np
import pytest
from sampling import array, built, work
from tilewright.backends.cuda.model.call import Call
from tilewright.backends.cuda.model.counters import Count
from tilewright.backends.cuda.model.sample.walk import UNKNOWN_TRIPS, NoSample
from tilewright.backends.cuda.model.work import work_of
from tilewright.backends.cuda.target import architectures
from tilewright.ir import Launch

SHOW = """
#define ROLLED _Pragma("unroll 1")
#define ONE asm volatile("add.f64 %0, %0, %0;" : "+d"(shown));
"""
NUMBERS = (
    SHOW
    + """
__constant__ int table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
__constant__ int given[2];
__device__ short steps[4] = {10, 20, -30, 40};
__global__ void k(double* out, const short* in, int a, int b, long long c, float x) {
  double shown = *out;
  unsigned n = a / b + 3 * (a % 7) + (unsigned)a / 10 + min(a, b) + abs(a) + (a >> (b & 7));
  n = n * 31 + (c * a >> 20) + c / b + (c < a) + ((a ^ b) & ~(a << 3) | 64) + (signed char)a;
  n = n * 31 + __popc(a) + __clz(b) + __umulhi(a, b) + __byte_perm(a, b, 0x5140) + max(a + 5, b);
  n = n * 31 + table[a & 7] + given[1] + in[b & 3] + steps[a & 3]
     + (int)floorf(x * 8) + (x > 1 ? 7 : b);
  n += blockDim.x + 2 * gridDim.x + (a > 0 && b > 900 || c > 0 ? 11 : a);
  ROLLED for (unsigned i = 0; i < n % 100003; i++) ONE
  *out = shown;
}"""
)
LOOPS = (
    SHOW
    + """
__device__ __noinline__ double called(double shown, int n) {
  ROLLED for (int i = 0; i < n; i++) ONE
  return shown;
}
__global__ void k(double* out, const int* in, int mode, int n) {
  __shared__ int lengths[32];
  double shown = *out;
  int t = threadIdx.x, id = blockIdx.x * blockDim.x + t;
  switch (mode) {
    case 0: for (int i = 0; i < n; i++) ONE break;
    case 1: ROLLED for (int i = 0; i < n; i++) ROLLED for (int j = 0; j < 300; j += 3) ONE break;
    case 2: ROLLED for (int i = 0; i < n; i++) ROLLED for (int j = 0; j < i; j++) ONE break;
    case 3: ROLLED for (int s = 1; s < n; s *= 2) ONE break;
    case 4: ROLLED for (long long i = id; i < n; i += gridDim.x * blockDim.x) ONE break;
    case 5: if (t & 1) shown = called(shown, n); else ROLLED for (int i = n; i; i--) ONE break;
    case 6: ROLLED for (int i = 0; i < in[t]; i++) ONE break;
    case 7: ROLLED for (int i = 0; in[i & 1] >= 0; i = in[i]) ONE break;
    case 8: if (id < n) shown = called(shown, 10); break;
    case 9:
      lengths[t] = n + t;
      __syncthreads();
      shown = called(shown, __shfl_sync(~0u, lengths[31 - t], 4));
      break;
    case 10: shown = called(shown, __dp4a(n, in[0], 1)); break;
  }
  out[id] = shown;
}"""
)


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def quotient(a, b):
    return abs(a) // b * (-1 if a < 0 else 1)


def expected(a, b, c, x, shorts):
    u = a % 2**32
    n = quotient(a, b) + 3 * (a - 7 * quotient(a, 7)) + u // 10 + min(a, b) + abs(a)
    n += a >> (b & 7)
    n = n * 31 + (c * a >> 20) + quotient(c, b) + (c < a) + ((a ^ b) & ~(a << 3) | 64)
    n += signed(a, 8)
    mixed = (u & 255) | (b & 255) << 8 | (u >> 8 & 255) << 16 | (b >> 8 & 255) << 24
    n = n * 31 + u.bit_count() + 32 - b.bit_length() + (u * b >> 32) + mixed + max(a + 5, b)
    n = n * 31 + [3, 1, 4, 1, 5, 9, 2, 6][a & 7] + 77 + shorts[b & 3] + int(x * 8 // 1)
    n += [10, 20, -30, 40][a & 3]
    n += (7 if x > 1 else b) + 32 + 2 + (11 if (a > 0 and b > 900) or c > 0 else a)
    return n % 2**32 % 100003


@pytest.mark.parametrize("architecture", ["sm_75", "sm_86", "sm_90", "sm_120"])
def test_machine_code_computes_what_its_source_does(architecture):
    rng, shorts = random.Random(architecture), [-300, 12, 7000, -1]
    arrays = array(8), array(8, np.array(shorts, np.int16))
    variables = {"given": [(4, np.int32(77).tobytes())]}
    for _ in range(6):
        a, b = rng.randint(-(10**6), 10**6), rng.randint(1, 2000)
        c, x = rng.randint(-(2**38), 2**38), rng.randint(-300, 300) / 64
        scalars = a, b, np.int64(c), np.float32(x)
        found = work(NUMBERS, *arrays, *scalars, architecture=architecture, variables=variables)
        assert not found.guessed
        assert found.total(Count.FLOAT64) == pytest.approx(expected(a, b, c, x, shorts))


def loops(mode, n, contents=(0,), **launch):
    return work(LOOPS, array(1 << 20), array(128, np.array(contents, np.int32)), mode, n, **launch)


@pytest.mark.parametrize(
    ("mode", "n", "additions"),
    [
        *((0, n, n) for n in (0, 1, 7, 50, 1_000_003)),  # unrolled, with a remainder
        (1, 5000, 500_000),
        (3, 5000, 13),
        (5, 1000, 2000),  # A warp that diverges runs both sides.
        (9, 100, 127),
    ],
)
def test_loops_are_counted_without_being_run_to_their_end(mode, n, additions):
    assert loops(mode, n).total(Count.FLOAT64) == pytest.approx(additions)


def test_a_triangle_of_loops_is_half_a_square():
    assert loops(2, 2000).total(Count.FLOAT64) == pytest.approx(2000 * 1999 / 2, rel=0.01)


def test_the_sample_stands_for_the_grid_and_its_edge():
    strided = loops(4, 1 << 30, grid=64, block=128)
    assert strided.total(Count.FLOAT64) == pytest.approx(2**30 / 32)
    ragged = loops(8, 9 * 256 + 40, grid=10, block=256)
    assert ragged.total(Count.FLOAT64) == pytest.approx(10 * (9 * 8 + 2))


def test_a_warp_loops_as_long_as_the_data_of_its_slowest_lane_says():
    assert loops(6, 0, [3, 900, 40, 0]).total(Count.FLOAT64) == pytest.approx(900)


def test_a_loop_that_no_counter_ends_gets_a_usual_length():
    assert UNKNOWN_TRIPS <= loops(7, 0, [1, 0]).total(Count.FLOAT64) <= UNKNOWN_TRIPS + 4


def test_the_result_of_an_unknown_instruction_is_made_up_and_named():
    found = loops(10, 5)
    assert found.guessed == {"IDP"}
    assert 0 < found.total(Count.FLOAT64) < 32


def test_a_listing_that_is_not_understood_gives_no_sample():
    cubin, _ = built(LOOPS, "sm_90")
    call = Call(Launch((1, 1, 1), (32, 1, 1)), [])
    with pytest.raises(NoSample, match="could not be followed"):
        work_of(cubin, ["another format"], call, architectures()["sm_90"])
