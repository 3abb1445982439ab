"""Several devices, each with a real worker process. Here cores are the devices."""

import fcntl
import tempfile
import threading
from collections import defaultdict
from dataclasses import replace

import pytest
from bench_kit import open_bench, variant
from project import PLANTED_TIMES
from tilewright.backends import describe_target
from tilewright.backends.cuda.device.launch import gpu_device
from tilewright.measure import locks
from tilewright.records.measurements import Measurement
from tilewright.tune.evaluate import device_calls
from tilewright.tune.evaluate.anchors import slow_places, warning_of
from tilewright.tune.evaluate.bench import Shard
from tilewright.tune.evaluate.device_worker import DeviceWorker
from tilewright.workers.devices import Device, WrongNode

# Each run notes its core at its start and end. The first ones wait until both cores have come.
WITNESS = r"""
    int sched_getcpu(), getpid(), usleep(unsigned), access(const char*, int), close(int);
    int open(const char*, int, ...), mkdir(const char*, unsigned), dprintf(int, const char*, ...);
    int log = open("FOLDER/log", 02001), core = sched_getcpu(), planted_ms = 5;
    dprintf(log, "NAME %d %d\n", core, getpid());
    mkdir(core == FIRST ? "FOLDER/first" : "FOLDER/second", 0700);
    while (access("FOLDER/first", 0) || access("FOLDER/second", 0)) usleep(1000);
    usleep(5000);
    dprintf(log, "NAME %d %d\n", sched_getcpu(), getpid());
    close(log);
"""


@pytest.fixture(autouse=True)
def own_locks(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_two_cores_time_at_once_and_each_variant_runs_on_one(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PLANTED_TIMES)
    target = describe_target("cpu", 1)
    devices = target.devices(cores=2)
    if len(devices) < 2:
        pytest.skip("it takes two cores that a process can be pinned to")
    (tmp_path / "log").touch()
    text = WITNESS.replace("FOLDER", str(tmp_path)).replace("FIRST", str(devices[0].cores[0]))
    with open_bench(tmp_path, target, devices) as bench:
        names = [f"v{number}" for number in range(6)]
        edits = {name: ("/* first */", text.replace("NAME", name)) for name in names}
        candidates = [variant(bench, name, edit=edit) for name, edit in edits.items()]
        candidates.insert(3, variant(bench, "crash"))
        shard = Shard(anchor=variant(bench, "right"))
        rows = [row for _, row in bench.sweep(candidates, shard=shard)]
    statuses = sorted((row.variant, row.status) for row in rows)
    assert statuses == [("crash", "crash"), *((name, "ok") for name in names)]

    runs = defaultdict(list)
    for name, core, process in map(str.split, (tmp_path / "log").read_text().splitlines()):
        runs[int(core)].append((name, process))
    assert len(runs) == 2
    for device in devices:
        notes = runs[device.cores[0]]
        assert notes[::2] == notes[1::2]  # No run starts on a core before the last has ended.
        here = [row for row in rows if row.place == device.place and row.status == "ok"]
        assert {name for name, _ in notes} == {row.variant for row in here}
        assert {(row.anchor_ms, row.median_ms) for row in here} == {(1, 5)}


def test_only_visible_gpus_of_the_targets_model_are_used(gpu_double, monkeypatch, tmp_path):
    from libcuda_double import planted

    planted().models = [gpu_double.device, "Another", gpu_double.device]

    def shown():
        return [each.environment["CUDA_VISIBLE_DEVICES"] for each in gpu_double.devices(1)]

    assert shown() == ["0", "2"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,1, GPU-8932f937,-1,0")
    assert shown() == ["5", "GPU-8932f937"]
    with pytest.raises(WrongNode, match="planned for A third"):
        replace(gpu_double, device="A third").devices(1)


def test_two_gpus_share_a_sweep_and_each_variant_runs_on_one(gpu_double, monkeypatch, tmp_path):
    checked, check = [], DeviceWorker.check

    def noting(on_device, attempt, seconds):
        checked.append((attempt.row.variant, on_device.device.place))
        both.wait()
        return check(on_device, attempt, seconds)

    both = threading.Barrier(2, timeout=300)
    monkeypatch.setattr(DeviceWorker, "check", noting)
    devices = [Device(f"gpu {name}", {"CUDA_VISIBLE_DEVICES": name}) for name in "01"]
    with open_bench(tmp_path, gpu_double, devices) as bench:
        candidates = [variant(bench, "right"), variant(bench, "right", shared_bytes=16)]
        candidates[1] = replace(candidates[1], name="roomy")
        rows = list(bench.try_candidates(candidates))
    assert [row.status for row in rows] == ["ok", "ok"]
    assert sorted(checked) == [(row.variant, row.place) for row in rows]
    assert {row.place for row in rows} == {device.place for device in devices}


def test_another_job_cannot_have_a_gpu_while_it_is_timed(gpu_double, monkeypatch, tmp_path):
    def sample():
        # As a second job would, which may know this GPU by another number.
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
        with locks._open(gpu_device()) as held, pytest.raises(BlockingIOError):
            fcntl.flock(held, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return 1000.0

    with open_bench(tmp_path, gpu_double) as bench:
        runner = gpu_double.runner(bench.reference)
    monkeypatch.setattr(device_calls, "_runner", runner, raising=False)
    monkeypatch.setattr(runner, "sampler", lambda _: sample)
    assert device_calls.time_binary(None, None).median_ms == 1000
    assert set(*device_calls.time_interleaved([None], 0).result) == {1000}


def test_a_place_whose_anchor_is_slow_is_named():
    anchors = {"a": [1.0, 1.1, 9.0], "b": [1.2], "c gpu 1": [2.2, 2.2], "d": [None]}
    rows = [
        Measurement("v", "device", "ok", place=place, anchor_ms=ms)
        for place, times in anchors.items()
        for ms in times
    ]
    assert slow_places(rows) == {"c gpu 1": pytest.approx(2)}
    assert "c gpu 1 (2.00x)" in warning_of(rows)
    assert not warning_of(rows[:4])
