"""The order of work, with threads that only note when they are busy."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tilewright.records.measurements import Measurement
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.candidates import Candidate
from tilewright.tune.evaluate.dispatch import Deadline, Dispatch, Executors

PATIENCE = 60


class Shop:
    def __init__(self, on_build=lambda _: None, on_run=lambda _: time.sleep(0.001)):
        self.on_build, self.on_run = on_build, on_run
        self.busy, self.together, self.ran, self.stored = [], set(), [], []

    def sweep(self, count, devices, takes_turns, deadline=None):
        candidates = (Candidate(str(number), None) for number in range(count))
        with ThreadPoolExecutor(16) as threads:
            runs = [partial(threads.submit, self.run, device) for device in range(devices)]
            executors = Executors(3, partial(threads.submit, self.build), runs, takes_turns)
            for place, _ in Dispatch(executors, candidates, deadline or Deadline()).finished():
                self.stored.append(place)
                assert len(self.ran) - len(self.stored) < devices
        return sorted(self.stored)

    def build(self, candidate):
        self.work("build", self.on_build, int(candidate.name))
        return Attempt(candidate, Measurement(candidate.name, "device", "ok"), binary="built")

    def run(self, device, attempt):
        self.ran.append((device, int(attempt.row.variant)))
        self.work(f"run {device}", self.on_run, int(attempt.row.variant))
        return attempt

    def work(self, kind, action, number):
        self.busy.append(kind)
        self.together.add(tuple(sorted(self.busy)))
        action(number)
        self.busy.remove(kind)


def test_every_core_builds_and_nothing_builds_beside_a_timing_on_the_same_cores():
    everyone = threading.Barrier(3, timeout=PATIENCE)
    shop = Shop(on_build=lambda number: number < 3 and everyone.wait())
    assert shop.sweep(500, devices=2, takes_turns=True) == list(range(500))
    assert sorted(number for _, number in shop.ran) == list(range(500))
    for kinds in shop.together:
        assert set(kinds) == {"build"} or ("build" not in kinds and len(set(kinds)) == len(kinds))


def test_building_goes_on_while_a_gpu_times():
    timing, built = threading.Event(), threading.Event()

    def on_build(number):
        if number:
            assert timing.wait(PATIENCE)
        if number == 9:
            built.set()

    def on_run(_):
        timing.set()
        assert built.wait(PATIENCE)

    assert Shop(on_build, on_run).sweep(10, devices=1, takes_turns=False) == list(range(10))


def test_a_slow_device_holds_back_only_its_own_variant():
    others_done = threading.Event()

    def on_run(number):
        if number == 0:
            assert others_done.wait(PATIENCE)
        if number == 19:
            others_done.set()

    shop = Shop(on_run=on_run)
    assert shop.sweep(20, devices=2, takes_turns=True) == list(range(20))
    assert [number for device, number in shop.ran if device == 0] == [0]


def test_past_the_deadline_only_the_spared_are_tried():
    for takes_turns in (True, False):
        assert Shop().sweep(50, 1, takes_turns, Deadline(time.monotonic(), spared=2)) == [0, 1]


def test_one_slow_build_does_not_cost_the_others_their_runs():
    shop = Shop(on_build=lambda number: time.sleep(1.6 * (number == 1)))
    assert shop.sweep(3, 1, True, Deadline(time.monotonic() + 0.5)) == [0, 1, 2]
