"""Green contexts, against a stand-in for the driver that keeps the documented rules."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from tilewright.backends.cuda.partition import CudaPartition

driver = pytest.importorskip("cuda.bindings.driver")
OK = driver.CUresult.CUDA_SUCCESS
INVALID = driver.CUresult.CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION


def resource(ids, split=None, is_remainder=False):
    sm = SimpleNamespace(smCount=len(ids))
    return SimpleNamespace(ids=set(ids), sm=sm, split=split, is_remainder=is_remainder)


class Driver:
    """As on Hopper, clusters leave fewer groups than the count would allow."""

    def __init__(self):
        self.contexts, self.streams = [], {}
        self.joins_remainder = True

    def cuDeviceGet(self, ordinal):
        return OK, ordinal

    def cuDeviceGetDevResource(self, device, kind):
        assert kind == driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM
        return OK, resource(range(114))

    def cuDevSmResourceSplitByCount(self, groups, whole, flags, least):
        assert whole.split is None, "a split's output can't be split again"
        size, split = -(-least // 8) * 8, object()
        made = min(groups, 104 // size)
        found = [resource(range(n * size, (n + 1) * size), split) for n in range(made)]
        unfilled = [resource([])] * (groups - made)
        return OK, found + unfilled, made, resource(range(made * size, 114), split, True)

    def cuDevResourceGenerateDesc(self, resources, count):
        is_mixed = len({one.split for one in resources}) > 1
        if is_mixed or (resources[-1].is_remainder and not self.joins_remainder):
            return INVALID, None
        return OK, set().union(*(one.ids for one in resources[:count]))

    def cuGreenCtxCreate(self, description, device, flags):
        assert flags == driver.CUgreenCtxCreate_flags.CU_GREEN_CTX_DEFAULT_STREAM
        self.contexts.append(description)
        return OK, description

    def cuGreenCtxStreamCreate(self, context, flags, priority):
        assert flags == driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        self.streams[handle := max(self.streams, default=0) + 1] = context
        return OK, driver.CUstream(handle)

    def cuStreamDestroy(self, stream):
        del self.streams[int(stream)]
        return (OK,)

    def cuGreenCtxDestroy(self, context):
        assert all(context is not other for other in self.streams.values())
        self.contexts.remove(context)
        return (OK,)


@pytest.fixture
def green(gpu_double, monkeypatch):
    double = Driver()

    for name in (name for name in vars(Driver) if name.startswith("cu")):
        monkeypatch.setattr(driver, name, getattr(double, name))
    return double


def used_by(partition, slots, double):
    import cupy

    def note():
        seen.append(double.streams.get(cupy.cuda.get_current_stream().ptr, set(range(114))))

    seen = []
    with closing(partition.lane(slots)) as lane:
        lane.run(note)
    return seen[0]


@pytest.mark.parametrize(("joins", "last"), [(True, 18), (False, 8)])
def test_a_lane_launches_on_its_slots_and_leaves_nothing_behind(green, joins, last):
    green.joins_remainder = joins
    partition = CudaPartition([8])
    assert (partition.sizes, partition.obstacle) == ((*[8] * 12, last), "")
    assert used_by(partition, (1, 2), green) == set(range(8, 24))
    assert used_by(partition, (0, 12), green) == {*range(8), *range(96, 96 + last)}
    assert len(used_by(partition, range(13), green)) == 114
    assert not green.contexts and not green.streams


@pytest.mark.parametrize("slots", [[0], range(13)])
def test_a_kernels_own_thread_touches_no_other_gpu(green, slots):
    import cupy
    from libcuda_double import planted

    planted().models *= 2
    cupy.cuda.Device(1).use()
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(used_by, CudaPartition([8]), slots, green).result()
    assert planted().contexts == {1}


def lacking(*_):
    raise RuntimeError('Function "cuDeviceGetDevResource" not found')


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("cuDeviceGetDevResource", lacking),
        ("cuGreenCtxCreate", lambda *_: (driver.CUresult.CUDA_ERROR_NOT_SUPPORTED, None)),
    ],
)
def test_a_driver_without_them_leaves_the_whole_gpu(green, monkeypatch, name, function):
    monkeypatch.setattr(driver, name, function)
    partition = CudaPartition([8])
    assert partition.sizes == (114,)
    assert name in partition.obstacle and "green contexts" in partition.obstacle
    assert len(used_by(partition, [0], green)) == 114
