import os
import subprocess
import sys
import threading
import time

import psutil
import pytest
import worker_jobs
from tilewright.diagnostics import KernelError
from tilewright.workers.errors import Crash, Timeout
from tilewright.workers.pool import WorkerPool
from tilewright.workers.worker import Worker
from tilewright.workers.worker_loop import tell


@pytest.fixture
def worker():
    with Worker(cores=2, memory_bytes=100 << 20) as worker:
        yield worker


def pid(worker):
    return worker.call(os.getpid, seconds=60)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("job", "seconds", "error", "cause"),
    [
        ((worker_jobs.segfault,), 60, Crash, "Segmentation fault.*last words"),
        ((os._exit, 3), 60, Crash, "status 3"),
        ((worker_jobs.report_spoilt_context,), 60, Crash, "illegal address"),
        ((worker_jobs.hoard, 150 << 20), 60, Crash, "more than 100 MiB"),
        ((bytearray, 1 << 60), 60, Crash, "out of memory"),
        ((time.sleep, 60), 0.2, Timeout, "after 0.2 s"),
        ((worker_jobs.spin,), 0.2, Timeout, "after 0.2 s"),
        ((os.system, "while :; do :; done"), 0.2, Timeout, "after 0.2 s"),
    ],
)
def test_after_a_failure_the_next_call_has_a_fresh_process(worker, job, seconds, error, cause):
    first = pid(worker)
    with pytest.raises(error, match=cause):
        worker.call(*job, seconds=seconds)
    assert not psutil.pid_exists(first)
    assert pid(worker) != first


def test_an_ordinary_exception_keeps_the_process(worker):
    first = pid(worker)
    with pytest.raises(ValueError, match="invalid literal"):
        worker.call(int, "x", seconds=60)
    assert pid(worker) == first
    assert str(worker.call(KernelError, "a user's error", seconds=60)) == "a user's error"


def test_waiting_for_a_device_is_not_a_hang(worker):
    assert worker.call(worker_jobs.queue, 1.0, seconds=0.5) == "served"


def test_time_without_a_processor_is_not_a_hang(worker):
    process = psutil.Process(pid(worker))
    pause = [threading.Timer(0.05, process.suspend), threading.Timer(1.5, process.resume)]
    for timer in pause:
        timer.start()
    worker.call(worker_jobs.spin, 0.2, seconds=0.6)
    for timer in pause:
        timer.join()


def test_what_a_worker_tells_reaches_the_terminal_once(worker, capfd):
    for _ in range(2):
        worker.call(tell, "waiting for the test's device", seconds=60)
    assert capfd.readouterr().out == "waiting for the test's device\n"


def test_openmp_has_the_granted_cores_and_blas_has_one(worker):
    names = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"
    assert [worker.call(os.getenv, name, seconds=60) for name in names] == ["2", "1"]


def test_a_hung_worker_dies_with_its_killed_owner(tmp_path):
    note = tmp_path / "pid"
    script = (
        "import pathlib, sys, worker_jobs; from tilewright.workers.worker import Worker;"
        "Worker().call(worker_jobs.hang_in_c, pathlib.Path(sys.argv[1]), seconds=600)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script, note], env=environment) as owner:
        try:
            eventually(lambda: note.exists() and note.read_text())
            orphan = psutil.Process(int(note.read_text()))
        finally:
            owner.kill()

    def gone():
        try:
            return orphan.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(gone)


def test_a_pool_gives_results_in_order():
    pool = WorkerPool(2, 1 << 30)
    try:
        results = pool.map(lambda worker, n: worker.call(pow, n, 2, seconds=60), range(6))
        assert list(results) == [0, 1, 4, 9, 16, 25]
    finally:
        pool.close()
