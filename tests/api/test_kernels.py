"""Untuned calls, as a CuPy or a PyOpenCL program makes them."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import tilewright

SAXPY = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""


class Tensor:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def ramp(count, dtype=np.float32):
    return np.arange(count).astype(dtype)


def test_one_pick_serves_any_size_and_any_launch_that_covers_it(picks):
    saxpy = tilewright.Kernel(SAXPY, "saxpy")
    for n, blocks, width in [
        (1000, 4, 256),
        (1, 1, 1),
        (70_001, 10_001, 7),
        (0, 1, 32),
        (9, 50, 3),
    ]:
        y = np.ones(n + 5, np.float32)
        saxpy((blocks,), (width,), (np.float32(2), ramp(n), y, np.int64(n)))
        assert (y[:n] == 1 + 2 * ramp(n)).all() and (y[n:] == 1).all()
        assert (saxpy.last_path, saxpy.last_code) == ("tuned", "first pick")
    assert picks == ["first"]


def test_a_repeated_call_sees_a_launch_that_was_changed_in_place():
    class Axes:
        blocks = 1

        def __iter__(self):
            yield self.blocks

    saxpy, grid, y = tilewright.Kernel(SAXPY, "saxpy"), Axes(), np.zeros(64, np.float32)
    saxpy(grid, 64, arguments := (1.0, ramp(64), y, 64))
    grid.blocks = -1
    with pytest.raises(ValueError, match="`grid` has -1"):
        saxpy(grid, 64, arguments)


def test_a_launch_of_more_threads_than_32_bits_can_count_does_not_wrap():
    text = """__global__ void count(float* out, long long n) {
        size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
        if ((long long)i < n) out[i] += 1;
    }"""
    count, out = tilewright.Kernel(text), np.zeros(1000, np.float32)
    for blocks in (2**22, 2**22 + 1):
        count(blocks, 1024, (out, 1000))
    assert (out == 2).all()


def test_a_repeated_call_sees_new_floats_and_still_refuses_wrong_arguments():
    saxpy, x, y = tilewright.Kernel(SAXPY, "saxpy"), ramp(64), np.zeros(64, np.float32)
    for a in (1.0, 2, np.float32(4)):
        saxpy((1,), (64,), (a, x, y, 64))
    saxpy([1], [64], [8, Tensor(x), Tensor(y), 64])
    pickle.loads(pickle.dumps(saxpy))(1, 64, (16, x, y, 64))
    assert (y == 31 * x).all()
    frozen = y.view()
    frozen.flags.writeable = False
    for arguments, error, words in [
        ((1, x.view(np.int32), y, 64), TypeError, "`x` must have dtype float32"),
        ((1, x, frozen, 64), ValueError, "`y` is read-only"),
        ((1, x[::2], y, 32), ValueError, "`x` must be C-contiguous"),
        (("1", x, y, 64), TypeError, "`a` must be a number"),
        ((1, x, y, 64, 0), TypeError, "takes 4 arguments, but got 5"),
        ((1, x, y, 2**31), ValueError, "`n` is 2147483648"),
    ]:
        with pytest.raises(error, match=words):
            saxpy((1,), (64,), arguments)
    assert (y == 31 * x).all()


def test_a_launch_that_covers_a_part_or_arrays_that_overlap_do_what_the_original_does(picks):
    saxpy, y = tilewright.Kernel(SAXPY, "saxpy"), np.zeros(100, np.float32)
    saxpy((4,), (32,), (0, ramp(100), y, 100))
    picks.clear()
    saxpy((3,), (11,), (1, ramp(100), y, 100))
    assert (y[:33] == ramp(33)).all() and not y[33:].any()
    saxpy((4,), (32,), (1, y, y, 100))
    assert (y[:33] == 2 * ramp(33)).all() and saxpy.last_path == "general"
    assert picks == ["general"]


def test_an_array_that_is_too_short_is_refused_with_the_line_that_overruns_it():
    saxpy, y = tilewright.Kernel(SAXPY, "saxpy"), np.zeros(5000, np.float32)
    with pytest.raises(ValueError, match=r"(?s)`x`.*saxpy\.cu:4|saxpy\.cu:4.*`x`"):
        saxpy((20,), (256,), (1, ramp(4999), y, 5000))
    assert not y.any()


def test_neither_an_idle_first_call_nor_too_little_shared_memory_spoils_later_ones():
    text = """__global__ void flip(float* x, int n) {
        extern __shared__ float row[];
        if (n == 0) return;
        for (int i = threadIdx.x; i < n; i += blockDim.x) row[i] = x[i];
        __syncthreads();
        for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = row[n - 1 - i];
    }"""
    flip = tilewright.Kernel(text)
    for n in (0, 100, 40):
        flip(1, 32, (x := ramp(100), n), shared_mem=4 * n)
        assert (x[:n] == ramp(n)[::-1]).all()
    assert flip.last_path == "tuned"
    with pytest.raises(tilewright.KernelError, match="shared_mem"):
        flip(1, 32, (x, 41), shared_mem=160)


def test_a_new_process_finds_the_pick_without_the_compiler():
    tilewright.Kernel(SAXPY, "saxpy")((1,), (8,), (1, ramp(8), ramp(8), 8))
    program = f"""
import sys, numpy as np, tilewright
y = np.ones(3, "f4")
tilewright.Kernel({SAXPY!r}, "saxpy")((1,), (4,), (2, y.copy(), y, 3))
print(y.sum(), "tilewright.api.session" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "9.0 False\n"


def test_a_refused_kernel_is_named_by_its_line():
    text = '__global__ void k(int* x) {\n    x[0] = 1;\n    asm volatile("trap; foo");\n}'
    with pytest.raises(tilewright.KernelError, match=r"^k\.cu:3:") as caught:
        tilewright.Kernel(text, "k")((1,), (1,), (np.zeros(1, np.int32),))
    assert caught.value.position.line == 3


def test_opencl_with_no_guard_takes_its_size_from_the_launch_and_each_block_is_its_own(picks):
    text = """kernel void sums(global const int* x, global int* out, local int* part) {
        int own = get_local_id(0);
        part[own] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        int total = 0;
        if (own == 0) for (int i = 0; i < get_local_size(0); i++) total += part[i];
        if (own == 0) out[get_group_id(0)] = total;
    }"""
    sums = tilewright.Kernel(text, "sums")
    for groups, width in [(4, 16), (37, 16), (5, 6)]:
        x, out = ramp(groups * width, np.uint32), np.zeros(groups, np.int32)
        sums((groups,), (width,), (x, out, SimpleNamespace(size=4 * width)))
        assert (out == x.reshape(groups, width).sum(axis=1)).all() and sums.last_path == "tuned"
    assert len(picks) == 2


def test_a_file_with_options_a_halo_indices_and_a_header_that_changes(tmp_path, picks):
    (tmp_path / "include").mkdir()
    (source := tmp_path / "gather.cu").write_bytes(
        b"""\xef\xbb\xbf#include "scale.h"\r
        __global__ void gather(const float* u, const int* at, const float2* z, float* out, int n) {
            for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
                out[i] = SCALE * u[i - 2] + z[at[i]].y + BIAS;
        }"""
    )
    options = ("-DBIAS=100", "-I", tmp_path / "include", "--std=c++14", "--use_fast_math")
    for scale, n, table in [(2, 50, 7), (2, 300, 5000), (3, 50, 7)]:
        (tmp_path / "include" / "scale.h").write_text(f"#define SCALE {scale}")
        u, out, at = ramp(n + 2), np.zeros(n, np.float32), (table - 1 - ramp(n, np.int32) % 7)
        z = (1j * ramp(table)).astype(np.complex64)
        tilewright.Kernel(source, "gather", options)((2,), (32,), (u[2:], at, z, out, n))
        assert (out == scale * u[:n] + at + 100).all()
    assert len(picks) == 2


def test_a_kernel_keeps_the_text_that_its_file_had(tmp_path):
    (tmp_path / "beside.h").write_text("#define BESIDE 10")
    text = '#include "beside.h"\n__global__ void fill(int* out) { out[threadIdx.x] = BESIDE + 1; }'
    (source := tmp_path / "fill.cu").write_text(text)
    fill = tilewright.Kernel(source)
    source.write_text(text.replace("+ 1", "+ 2"))
    fill(1, 4, (out := np.zeros(4, np.int32),))
    assert list(out) == [11] * 4


def test_a_kernel_whose_result_depends_on_the_order_of_threads_runs_untuned():
    text = """__global__ void keep(const int* x, int* kept, int* count, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n && x[i] % 3 == 0) kept[atomicAdd(count, 1)] = x[i];
    }"""
    keep, kept, count = tilewright.Kernel(text), np.zeros(90, np.int32), np.zeros(1, np.int32)
    with pytest.warns(UserWarning, match="threads run in reverse"):
        keep((3,), (32,), (ramp(90, np.int32), kept, count, 90))
    assert sorted(kept[: count[0]]) == list(range(0, 90, 3)) and keep.last_path == "general"


def test_arrays_on_a_gpu_run_there_on_the_callers_stream(gpu_double, monkeypatch):
    import cupy
    from tilewright.backends.cuda.device.launch import GpuKernel

    streams, bind = [], GpuKernel.bind

    def noting(*asked):
        streams.append(cupy.cuda.get_current_stream().ptr)
        return bind(*asked)

    monkeypatch.setattr(GpuKernel, "bind", noting)
    torch = SimpleNamespace(is_tensor=lambda it: isinstance(it, Tensor), cuda=SimpleNamespace())
    torch.cuda.current_stream = lambda _: SimpleNamespace(cuda_stream=77)
    monkeypatch.setitem(sys.modules, "torch", torch)
    saxpy, x, y = (
        tilewright.Kernel(SAXPY, "saxpy"),
        cupy.asarray(ramp(300)),
        cupy.asarray(ramp(300)),
    )
    saxpy((2,), (256,), (1, x, y, 300))
    saxpy((30,), (10,), (1, x, y, 300), stream=55)
    saxpy((2,), (256,), (1, Tensor(x), Tensor(y), 300))
    assert (y.get() == 4 * ramp(300)).all() and streams == [0, 55, 77]
    with pytest.raises(TypeError, match="`x` can't be used on the GPU"):
        saxpy((2,), (256,), (1, ramp(300), y, 300))
