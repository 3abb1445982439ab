import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from sharing.pairs import smid_cubin, stray_shares
from tilewright.backends.cpu.target import cpu_flags
from tilewright.backends.cuda.partition import CudaPartition
from tilewright.backends.cuda.target import probe_gpu
from tilewright.colocate.launcher import Seat, SharedDevice
from tilewright.records.sharing import IN_TURN, MemberRow, ShareRow
from tilewright.workers.cores import allowed_cores
from tilewright.workers.cxx import build_library

WHERE = """
#include <sched.h>
extern "C" void where(int* visits) {
#pragma omp parallel
    __atomic_fetch_add(&visits[sched_getcpu()], 1, __ATOMIC_RELAXED);
}
"""
VISIT = """
import ctypes, sys
from tilewright.backends.cpu.partition import CpuPartition
partition, library = CpuPartition([1, 1]), ctypes.CDLL(sys.argv[1])
for slots in [1], [0], [0, 1]:
    visits = (ctypes.c_int * 4096)()
    partition.lane(slots).run(lambda: library.where(visits))
    print(sum(visits), *(core for core, count in enumerate(visits) if count))
"""


@pytest.mark.skipif(sys.platform != "linux" or len(allowed_cores()) < 2, reason="needs two cores")
@pytest.mark.parametrize("binding", ["false", "spread"])
def test_a_lane_keeps_its_threads_on_its_cores(tmp_path, binding):
    (tmp_path / "where.cpp").write_text(WHERE)
    library = build_library([tmp_path / "where.cpp"], cpu_flags(True), tmp_path)
    environment = os.environ | {"OMP_PROC_BIND": binding, "OMP_NUM_THREADS": "5"}
    output = subprocess.check_output([sys.executable, "-c", VISIT, library], env=environment)
    second, first, both = ([*map(int, line.split())] for line in output.splitlines())
    cores = allowed_cores()[:2]
    assert (first, second) == ([1, cores[0]], [1, cores[1]])
    assert both[0] == 2 and set(both[1:]) <= set(cores)


class Recorder:
    """A partition of six slots whose lanes only note their use."""

    sizes, obstacle = (1,) * 6, ""

    def __init__(self):
        self.open, self.last = [], None

    def lane(self, slots):
        def run(call):
            self.last = slots
            call()

        self.open.append(slots)
        return SimpleNamespace(run=run, close=lambda: self.open.remove(slots))


def member(kernel, slots, arrangement="plan 1"):
    fields = {"target": "cpu", "status": "measured", "arrangement": arrangement}
    return MemberRow(kernel=kernel, variant="small", slots=slots, **fields)


def test_the_launcher_shares_out_again_as_kernels_come_and_go():
    rows = [ShareRow("small", "d", n, n, 6.0 / n + 1) for n in range(1, 7)]
    rows += [ShareRow("large", "d", n, n, 9.0 / n) for n in range(1, 7)]
    programs = {name: (lambda log, name=name: log.append(name)) for name in ("small", "large")}
    plan = [member("a", (0, 1)), member("b", (2,)), member("c", (3, 4, 5))]
    partition, log = Recorder(), []
    device = SharedDevice(
        plan, dict.fromkeys("abc", rows), dict.fromkeys("abc", programs), partition
    )
    with device.join("a") as a:
        a(log)
        assert (log.pop(), partition.last) == ("large", (0, 1, 2, 3, 4, 5))
        with device.join("b") as b:
            assert device.seats == {"a": Seat("large", (0, 1, 2, 3)), "b": Seat("small", (4, 5))}
            with device.join("c"):
                a(log)
                assert (log.pop(), partition.last) == ("small", (0, 1))
        with pytest.raises(ValueError, match="has left"):
            b(log)
        assert device.seats["a"].variant == "large"
    assert not partition.open


def test_kernels_in_turn_never_run_at_once():
    inside, seen = [], []

    def kernel():
        inside.append(1)
        time.sleep(0.002)
        seen.append(len(inside))
        inside.pop()

    def work(name):
        with device.join(name) as call:
            for _ in range(15):
                call()

    plan = [member(name, tuple(range(6)), IN_TURN) for name in "abc"]
    partition = Recorder()
    device = SharedDevice(plan, {}, {name: {"small": kernel} for name in "abc"}, partition)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, "abc"))
    assert seen == [1] * 45
    assert not partition.open


def test_the_smid_probe_compiles():
    pytest.importorskip("cuda.bindings.nvrtc")
    assert smid_cubin("sm_90").registers


@pytest.mark.gpu
def test_smid_confirms_each_share():
    gpu = probe_gpu() or pytest.skip("there is no GPU")
    if obstacle := CudaPartition([8]).obstacle:
        pytest.skip(obstacle)
    assert not list(stray_shares(gpu, [(0, 1), (0, 2)]))
