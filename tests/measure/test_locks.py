import os
import subprocess
import sys
import tempfile
import threading

import pytest
from tilewright.measure import locks
from tilewright.measure.locks import give_way, timing_on
from tilewright.tune.evaluate.candidates import Candidate, emit
from tilewright.workers.worker import Worker

HOLDER = """
import sys
from tilewright.measure.locks import timing_on
with timing_on("gpu 7"):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def own_locks(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def time_on(device):
    with timing_on(device):
        pass


def started(work, *arguments):
    thread = threading.Thread(target=work, args=arguments)
    thread.start()
    return thread


@pytest.mark.parametrize(
    ("work", "device", "waits"),
    [
        (time_on, "a", True),
        (give_way, "a", True),
        (time_on, ["b", "a"], True),
        (time_on, "b", False),
    ],
)
def test_a_timing_makes_others_wait_for_its_device(work, device, waits):
    with timing_on("a"):
        second = started(work, device)
        second.join(0.1 if waits else 60)
        assert second.is_alive() == waits
    second.join(60)
    assert not second.is_alive()


def test_work_that_is_no_timing_holds_nobody_up():
    def build(_):
        timing = started(time_on, locks.cpu_device())
        timing.join(60)
        return timing.is_alive()

    assert emit(Candidate("slow", build), None) is False


def test_a_worker_that_waits_says_in_the_terminal_whose_lock_it_is(tmp_path, capfd):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        Worker() as worker,
        subprocess.Popen([sys.executable, "-c", HOLDER], cwd=tmp_path, **pipes) as holder,
    ):
        holder.stdout.readline()
        waiter = started(lambda: worker.call(give_way, "gpu 7", seconds=60))
        said = ""
        for _ in range(600):
            waiter.join(0.1)
            if said := capfd.readouterr().out:
                break
        assert waiter.is_alive()
        holder.stdin.close()
        waiter.join()
    assert "waiting for the lock on gpu 7" in said
    assert f"process {holder.pid}, in {os.path.realpath(tmp_path)}" in said
