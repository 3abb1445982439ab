"""Host functions with their launches, allocations and copies."""

import numpy as np
import pytest
from originals import shared_cache
from tilewright.emulator.executor import Mark, Schedule
from tilewright.emulator.faults import Fault
from tilewright.emulator.programs import compile_program, with_plain_launches
from tilewright.emulator.traffic import ALLOCATIONS

FAULTY = """#line 1 "faulty.cu"
__global__ void shift(const float* x, float* y, int by, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i + by];
}
void faulty(float* x, float* y, int n, int how) {
    float* own;
    cudaMalloc((void**)&own, n * sizeof(float));
    if (how == 0) shift<<<2, 32>>>(x, own, 0, n), shift<<<2, 32>>>(own, y, 1, n - 1);
    if (how == 1) shift<<<2, 32>>>(x, x, 1, n - 1);
    if (how == 2) cudaMemset(own, 0, n * 4), shift<<<2, 32>>>(own, y, 1, n);
    if (how == 3) shift<<<2, 32>>>(x, own, 0, n - 1), shift<<<2, 32>>>(own, y, 0, n);
    if (how == 4) cudaMemcpy(y + 1, x, n * 4, cudaMemcpyDeviceToDevice);
    if (how == 5) shift<<<1, dim3(64, 32)>>>(x, y, 0, n);
    if (how == 6) cudaFree(x);
    if (how == 7) exit(3);
    if (how == 8) shift<<<0, 0>>>(x, y, 1000, n);
    if (how == 9) y[0] = x[n];
    while (how == 10) shift<<<2, 32>>>(x, y, 0, n);
    cudaFree(own);
}
"""
SUMS = """
__device__ int calls;
__constant__ int factor;
template <int size> __global__ void add_up(const int* x, int* total, int n) {
    __shared__ int part[size];
    int i = blockIdx.x * size + threadIdx.x, own = threadIdx.x;
    if (own < 3) return;  // so that some threads have ended when the first one waits
    part[own] = i < n ? x[i] : 0;
    __syncthreads();
    if (own != 40) return;
    int sum = 0;
    for (int k = 3; k < size; k++) sum += part[k];
    atomicAdd(total, sum * factor), atomicAdd(&calls, 1);
}
int sums(const int* x, int* out, int n) {
    for (int step = 0; step < 3; step++) {
        int* total;
        cudaMalloc(&total, 4), cudaMemset(total, 0, 4), cudaMemcpyToSymbol(factor, &step, 4);
        add_up<64><<<(n + 63) / 64, 64>>>(x, total, n);
        cudaMemcpy(out + step, total, 4, cudaMemcpyDefault), cudaFree(total);
    }
    return cudaMemcpyFromSymbol(out + 3, calls, 4);
}
"""
IN_STEP = """#line 1 "in_step.cu"
__global__ void fold(const int* x, int* out) {
    extern __shared__ int part[];
    volatile int* v = part + threadIdx.x;
    *v = x[32 * blockIdx.x + threadIdx.x];
    for (int half = 16; half > threadIdx.x; half /= 2) *v = *v + v[half];
    if (!threadIdx.x) out[blockIdx.x] = *v;
}
void warp_sums(const int* x, int* out) { fold<<<2000, 32, 128>>>(x, out); }
"""


def run_faulty(how, **options):
    arrays = {"x": np.arange(64, dtype=np.float32), "y": np.zeros(64, np.float32)}
    program = compile_program(FAULTY, "faulty", shared_cache(), watched=True)
    return program.run(arrays | {"n": np.int32(64), "how": np.int32(how)}, **options), arrays


@pytest.mark.parametrize("watched", [False, True])
def test_launches_see_allocations_and_globals(watched):
    n = 64 * 2000 - 5  # enough for helpers to join in
    x, out = np.random.default_rng(0).integers(0, 9, n, np.int32), np.zeros(4, np.int32)
    program = compile_program(SUMS, "sums", shared_cache(), watched=watched)
    trace = program.run({"x": x, "out": out, "n": np.int32(n)})
    total = x[np.arange(n) % 64 >= 3].sum()
    assert (out.tolist(), trace.launches) == ([0, total, 2 * total, 3 * 2000], 3)


@pytest.mark.parametrize("is_rough", [False, True])
def test_lanes_keep_in_step_in_an_unwatched_run(is_rough):
    x, out = np.arange(32 * 2000, dtype=np.int32), np.zeros(2000, np.int32)
    program = compile_program(IN_STEP, "warp_sums", shared_cache(), rough_lockstep=is_rough)
    program.run({"x": x, "out": out})
    assert out.tolist() == x.reshape(-1, 32).sum(axis=1).tolist()


def test_marks_and_traffic_span_the_launches():
    trace, arrays = run_faulty(0, schedule=Schedule(counted=True))
    assert arrays["y"].tolist() == [*range(1, 64), 0]
    assert trace.all_marks == {"x": Mark.READ_FIRST, "y": Mark.WRITTEN}
    assert trace.traffic.loads[ALLOCATIONS].compulsory == 8
    assert trace.traffic.compulsory_sectors == 4 * 8


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (1, r"races on `x\[1\]`.*faulty.cu:3.*launched at faulty.cu:9"),
        (2, r"reads out of bounds at byte 256 of the allocation `own`"),
        (3, r"reads byte 252 of the allocation `own` before anything.*reaches `y`"),
        (4, r"writes out of bounds at element 64 of `y`.*faulty.cu:12, on the host"),
        (5, r"launch that no GPU takes.*block \(64, 32, 1\).*faulty.cu:13"),
        (6, r"frees what it has not allocated"),
        (7, r"calls `exit\(3\)` \(faulty.cu:15"),
        (9, r"reads out of bounds at element 64 of `x`.*faulty.cu:17, on the host"),
        (10, r"does not finish"),
    ],
)
def test_a_fault_is_named_with_its_place(how, message):
    with pytest.raises(Fault, match=message):
        run_faulty(how, schedule=Schedule(timeout_seconds=0.2 if how == 10 else 60))


def test_an_undefined_value_may_end_in_a_scratch_array():
    assert run_faulty(3, scratch=["y"])[0].launches == 2


def test_a_launch_without_blocks_does_nothing():
    assert run_faulty(8)[0].launches == 0


@pytest.mark.parametrize(
    ("before", "kernel"),
    [
        ("if (a < b) ", "k"),
        ("else ", "::k"),
        ("; ", "a::b::k<c<int>, (2 > 1)>"),
        ("if (a) ", "(k)"),
    ],
)
def test_the_kernel_of_a_launch_is_found(before, kernel):
    plain = with_plain_launches(f"{{ {before}{kernel}<<<n >> 1, f<g<int>>(2)>>>(x); }}")
    call = f"[=](auto... tw_arguments) {{ {kernel}(tw_arguments...); }}"
    assert plain == f"{{ {before}tw_host::launcher({call}, n >> 1, f<g<int>>(2))(x); }}"
