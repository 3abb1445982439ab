from dataclasses import replace

import numpy as np
import pytest
from sampling import array, work
from tilewright.backends.cuda.model.counters import Count
from tilewright.backends.cuda.model.hardware import device_named, device_names, multiprocessor_of
from tilewright.backends.cuda.model.prediction import predicted_ms
from tilewright.backends.cuda.model.sample.requests import request
from tilewright.backends.cuda.model.traffic import memory_bytes
from tilewright.backends.cuda.target import architectures

HOPPER = architectures()["sm_90"]
ACCESSES = """
__global__ void k(float4* out, const float4* in, int mode, int n) {
  __shared__ float tile[2048];
  int t = threadIdx.x, id = blockIdx.x * blockDim.x + t;
  const float* words = (const float*)in;
  float a = t, b = n, c = 2, d = 3;
  if (mode == 0) { out[id] = in[id]; return; }
  if (mode == 1) a = words[id * n];
  if (mode == 2) for (int i = 0; i < 1000; i++) a += ((volatile float*)tile)[t * n & 2047];
  if (mode == 3) for (int i = 0; i < n; i++) a += words[(size_t)id * n + i];
  if (mode == 4)
    for (int i = 0; i < n; i++) a = a * a + 1, b = b * b + 1, c = c * c + 1, d = d * d + 1;
  if (a + b + c + d == 0.1f) tile[t] = out[0].x = 1;
}"""


def launched(mode, n=1, grid=1 << 16, block=256):
    return work(ACCESSES, array(1 << 28), array(1 << 28), mode, n, grid=grid, block=block)


def test_a_copy_runs_near_the_memorys_speed():
    copy = launched(0)
    assert memory_bytes(copy, HOPPER) == (pytest.approx(2 << 28), 0)
    assert 0.65 < (2 << 28) / predicted_ms(copy, HOPPER) / 1e6 / HOPPER.memory_gb_per_s < 0.95


def test_arithmetic_runs_near_the_peak():
    peak = HOPPER.multiprocessors * HOPPER.float32_lanes * HOPPER.clock_ghz * 1e6
    assert 0.7 < 4 * 4096 * 2**24 / predicted_ms(launched(4, 4096), HOPPER) / peak < 1


def test_a_grid_takes_as_long_as_its_busiest_multiprocessor():
    few, one_each, one_more = (
        predicted_ms(launched(4, 10**6, grid, 1024), HOPPER) for grid in (3, 132, 133)
    )
    assert few == pytest.approx(one_each)
    assert one_more == pytest.approx(2 * one_each, rel=0.15)


@pytest.mark.parametrize(("stride", "sectors"), [(0, 1), (1, 4), (2, 8), (4, 16), (64, 32)])
def test_a_stride_wastes_sectors(stride, sectors):
    assert launched(1, stride, grid=128).total(Count.SECTORS) == pytest.approx(sectors * 128 * 8)


def test_bank_conflicts_cost_time():
    clean, padded, clashing = (launched(2, stride) for stride in (1, 33, 32))
    wavefronts = [it.total(Count.SHARED_WAVEFRONTS) / 2**19 for it in (clean, padded, clashing)]
    assert wavefronts == pytest.approx([1000, 1000, 32000])
    assert predicted_ms(clashing, HOPPER) > 10 * predicted_ms(padded, HOPPER)


def test_a_row_that_a_thread_walks_is_fetched_once_through_l1():
    rows = launched(3, 4096, grid=64)
    assert rows.total(Count.L2_READS) == pytest.approx(64 * 256 * 4096 / 8, rel=0.02)


def test_data_that_all_blocks_share_comes_from_memory_once():
    assert sum(memory_bytes(launched(1, 0), HOPPER)) < 1 << 29
    slower = replace(HOPPER, memory_gb_per_s=HOPPER.memory_gb_per_s / 2)
    assert predicted_ms(launched(0), slower) > 1.7 * predicted_ms(launched(0), HOPPER)


@pytest.mark.parametrize(
    ("size", "elements", "wavefronts"),
    [
        (4, np.zeros(32), 1),
        (4, np.arange(32) * 2, 2),
        (1, np.arange(32), 1),
        (8, np.arange(32), 2),
        (8, np.arange(32) // 2, 1),
        (16, np.arange(32), 4),
        (16, np.zeros(32), 2),
        (16, np.arange(32) * 8, 32),
    ],
)
def test_wide_accesses_take_more_wavefronts(size, elements, wavefronts):
    addresses = elements.astype(np.int64) * size
    assert request(addresses, np.ones(32, bool), size).wavefronts == wavefronts


def test_gpus_are_found_by_their_drivers_names():
    assert device_named("NVIDIA GeForce RTX 2080 Ti").multiprocessors == 68
    assert device_named("RTX_2080").multiprocessors == 46
    assert device_named("a100").architecture == "sm_80"
    assert device_named("AMD Instinct MI250X") is device_named("") is None
    for target in map(device_named, device_names()):
        assert multiprocessor_of(target).shared_kib[-1] << 10 == target.shared_per_multiprocessor
