"""The launch and timing code, on the CuPy double and on a real GPU where there is one."""

import numpy as np
import pytest
from tilewright.backends import describe_target
from tilewright.backends.cuda.device.guarded import GuardedCopy
from tilewright.backends.cuda.device.launch import GpuKernel, faults_as_crashes
from tilewright.backends.cuda.device.timer import GpuStopwatch
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.workers.errors import Crash

ONE_THREAD = Launch((1, 1, 1), (1, 1, 1))
OUT = Parameter("out", Scalar.F64, is_array=True)


def load(target, body, declarations="", parameters=()):
    text = f"__global__ void k(double* out{declarations}) {{ {body} }}"
    return GpuKernel(compile_cubin(text, "k", target.architecture, True), [OUT, *parameters])


def run(kernel, *scalars, launch=ONE_THREAD):
    out = np.zeros(4)
    copy = GuardedCopy(out)
    kernel.bind([copy.array, *scalars], launch)()
    copy.copy_back()
    return out.tolist() if copy.guards_intact() else "out of bounds"


def test_a_present_gpu_is_the_cuda_target(gpu):
    assert describe_target("cuda", 1) == describe_target(f"cuda:{gpu.architecture}", 1) == gpu
    assert gpu.present
    assert 0.5 < gpu.clock_ghz < 4
    assert 50 < gpu.memory_gb_per_s < 20_000


def test_a_present_gpu_is_queried_and_not_looked_up(gpu_double):
    assert (gpu_double.multiprocessors, round(gpu_double.memory_gb_per_s)) == (114, 3352)
    assert not describe_target("cuda:sm_80", 1).present


def test_python_numbers_are_cast_to_the_declared_types(gpu):
    types = Scalar.F32, Scalar.U32, Scalar.U64, Scalar.BOOL
    kernel = load(
        gpu,
        "out[0] = x; out[1] = n; out[2] = big >> 60; out[3] = flag;",
        ", float x, unsigned n, size_t big, bool flag",
        [Parameter(type.name, type) for type in types],
    )
    assert run(kernel, 3, 2**32 - 1, 2**64 - 1, 1) == [3, 2**32 - 1, 15, 1]


def test_kernels_of_one_name_are_not_mistaken_for_each_other(gpu):
    assert [run(load(gpu, f"out[0] = {value};"))[0] for value in (1, 2)] == [1, 2]


def test_an_empty_grid_runs_nothing(gpu):
    assert run(load(gpu, "out[0] = 1;"), launch=Launch((0, 1, 1), (1, 1, 1))) == [0] * 4


def test_shared_memory_at_the_limit_launches_and_a_byte_more_does_not(gpu):
    last = gpu.shared_per_block - 1
    body = f"extern __shared__ char s[]; s[{last}] = 5; __syncthreads(); out[0] = s[{last}];"
    kernel = load(gpu, body)
    assert run(kernel, launch=Launch((1, 1, 1), (1, 1, 1), last + 1))[0] == 5
    with pytest.raises(Crash, match="INVALID_VALUE"), faults_as_crashes():
        run(kernel, launch=Launch((1, 1, 1), (1, 1, 1), last + 2))


@pytest.mark.parametrize("index", [-1, 4])
def test_a_write_beside_an_array_is_seen(gpu, index):
    assert run(load(gpu, f"out[{index}] = 1;")) == "out of bounds"


def test_a_guarded_array_is_aligned_as_by_cuda_malloc(gpu):
    copies = [GuardedCopy(np.ones(size, np.uint8)) for size in (1, 17, 300)]
    assert [copy.array.data.ptr % 256 for copy in copies] == [0, 0, 0]


def test_an_array_updated_in_place_is_restored_before_each_sample(gpu):
    stopwatch = GpuStopwatch(gpu, {"out": np.ones(4)}, in_place=["out"])
    out = stopwatch.arrays["out"]
    sample = stopwatch.sampler(load(gpu, "out[0] *= 2;").bind([out], ONE_THREAD))
    assert all(sample() > 0 for _ in range(3))
    assert out.get().tolist() == [2, 1, 1, 1]


def test_only_the_kernel_is_between_the_events(gpu_double):
    from cupy._context import log

    stopwatch = GpuStopwatch(gpu_double, {"out": np.ones(4)}, in_place=["out"])
    log.clear()
    stopwatch.sampler(load(gpu_double, "").bind([stopwatch.arrays["out"]], ONE_THREAD))()
    assert log == ["copy", "memset", "hold", "event", "_Z1kPd", "event"]


def test_a_fault_spoils_every_later_call(gpu_double):
    sound = load(gpu_double, "out[0] = 1;")
    for kernel in (load(gpu_double, "out[1ll << 40] = 1;"), sound):
        with pytest.raises(Crash, match="IllegalAddress"), faults_as_crashes():
            run(kernel)
