"""Times kernels on shares, alone and side by side. All of this runs inside a worker process."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from math import ceil
from pathlib import Path
from threading import Barrier, Event
from typing import Any, Protocol

import numpy as np

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.divisible import Divisible, Partition
from tilewright.backends.interface.runner import in_order, updated_in_place
from tilewright.colocate.launcher import SharedDevice, Variants, load_variants
from tilewright.colocate.shares import even_slots
from tilewright.export.loading import load_flat
from tilewright.measure.locks import timing_on
from tilewright.measure.sampling import time_until_stable
from tilewright.records.sharing import TOGETHER, MemberRow
from tilewright.verify.check import Verdict
from tilewright.verify.inputs import Arguments
from tilewright.verify.original.reference import Reference

_BATCH_MS = 1.0  # Shorter calls are made several at a time, so that Python's part doesn't count.
_WINDOW_SECONDS = 0.1
_LEAST_CALLS = 3  # of each kernel in a window


class Workload(Protocol):
    """A kernel's arrays on the device, to be run on again and again and then judged."""

    @property
    def in_place(self) -> Collection[str]: ...

    @property
    def arguments(self) -> Sequence[Any]: ...

    def bind(self, binary: Binary) -> Callable[[], None]: ...

    def reset(self) -> None:
        """Puts back every output, so that code which writes nothing is wrong."""

    def restore(self) -> None:
        """Puts back what a call reads and writes, so that every call does the same work."""

    def judge(self) -> Verdict:
        """Compares what the last call left with what the original leaves."""

    def alone(self) -> AbstractContextManager[None]:
        """Keeps other timings off the device, and turns its faults into crashes."""


class _RunnersWorkload:
    def __init__(self, reference: Reference, machine: Divisible) -> None:
        self.runner = runner = machine.runner(reference)
        case, problem = runner.checker.case, reference.problem
        self._arrays = {name: runner.to_device(values) for name, values in case.inputs.items()}
        self._before = {name: runner.to_device(case.inputs[name]) for name in case.outputs}
        self.in_place = updated_in_place(problem) & case.outputs.keys()
        self.arguments = in_order(problem, self._arrays)

    def bind(self, binary: Binary) -> Callable[[], None]:
        return self.runner.bind(binary, self.arguments)

    def reset(self) -> None:
        for name, before in self._before.items():
            self.runner.copy(self._arrays[name], before)

    def restore(self) -> None:
        for name in self.in_place:
            self.runner.copy(self._arrays[name], self._before[name])

    def judge(self) -> Verdict:
        def fetch(_: Arguments) -> None:
            for name, array in self._arrays.items():
                self.runner.checker.arrays[name][...] = self.runner.to_host(array)

        with self.runner.watching():
            return self.runner.checker.check(fetch)

    @contextmanager
    def alone(self) -> Iterator[None]:
        with timing_on(self.runner.device), self.runner.watching():
            yield


class WrongResult(Exception):
    pass


_partition: Partition
_workloads: Mapping[str, Workload]
_loaded: Variants
_batches: dict[str, int]  # calls at a time, by kernel


def set_up(references: Mapping[str, Reference], machine: Divisible) -> tuple[tuple[int, ...], str]:
    """A worker's first call. Gives the slots' sizes, and why there is only one, if so."""
    return use({name: _RunnersWorkload(one, machine) for name, one in references.items()}, machine)


def use(workloads: Mapping[str, Workload], machine: Divisible) -> tuple[tuple[int, ...], str]:
    """As `set_up`, with workloads that are made already."""
    global _partition, _workloads
    _workloads, _partition = workloads, machine.partition(even_slots(machine))
    return _partition.sizes, _partition.obstacle


def time_alone(binary: Binary, count: int, best_ms: float | None) -> float:
    """On the first `count` slots, for the one kernel that was set up."""
    (workload,) = _workloads.values()
    with _device_alone():
        call = workload.bind(binary)
        with closing(_partition.lane(range(count))) as lane:

            def sample(repeats: int) -> float:
                if workload.in_place:
                    lane.run(workload.restore)
                start = time.perf_counter()
                lane.run(partial(_repeat, call, repeats))
                return (time.perf_counter() - start) * 1000

            workload.reset()
            repeats = _repeats(workload, min(sample(1), sample(1)))
            timing = time_until_stable(partial(sample, repeats), best_ms and best_ms * repeats)
    _require_right(_workloads)
    return timing.median_ms / repeats


def load(results: Path, target: str) -> None:
    """The stored variants, built as the launcher will build them."""
    ladders, stored = load_variants(results, list(_workloads), target, load_flat)
    calls = {
        kernel: {name: partial(call, *_workloads[kernel].arguments) for name, call in own.items()}
        for kernel, own in stored.items()
    }
    use_calls(calls, {k: min(row.ms for row in rows if row.ms) for k, rows in ladders.items()})


def use_calls(calls: Variants, fastest_ms: Mapping[str, float]) -> None:
    """As `load`, with calls that are bound to their workload's arguments."""
    global _loaded, _batches
    _batches = {kernel: _repeats(_workloads[kernel], ms) for kernel, ms in fastest_ms.items()}
    _loaded = {
        kernel: {name: partial(_batch, kernel, call) for name, call in variants.items()}
        for kernel, variants in calls.items()
    }


def rates(arrangement: Sequence[MemberRow]) -> list[float]:
    """Each kernel's calls a second while all run, through the launcher. Checks their results."""
    kernels = [row.kernel for row in arrangement]
    device = SharedDevice(arrangement, {}, _loaded, _partition)
    with _device_alone(), ExitStack() as stack:
        calls = [stack.enter_context(device.join(kernel)) for kernel in kernels]
        for call in calls:
            call()  # makes its lane
        for kernel in kernels:
            _workloads[kernel].reset()
        found = _race(calls)
    _require_right({kernel: _workloads[kernel] for kernel in kernels})
    return [rate * _batches[kernel] for kernel, rate in zip(kernels, found, strict=True)]


def solo_rates(together: Sequence[MemberRow]) -> list[float]:
    assert together[0].arrangement == TOGETHER
    return [rates([row])[0] for row in together]


def _race(calls: Sequence[Callable[[], None]]) -> list[float]:
    """Counts only while all are running, with the part of a call that the window's end cuts."""
    ends: list[list[float]] = [[] for _ in calls]
    ready, stop = Barrier(len(calls) + 1), Event()

    def keep_calling(call: Callable[[], None], ended: list[float]) -> None:
        ready.wait()
        try:
            while not stop.is_set():
                call()
                ended.append(time.perf_counter())
        finally:
            stop.set()

    with ThreadPoolExecutor(len(calls)) as threads:
        running = threads.map(keep_calling, calls, ends)
        start = time.perf_counter()
        ready.wait()
        while not stop.wait(_WINDOW_SECONDS) and min(map(len, ends)) < _LEAST_CALLS:
            pass
        end = time.perf_counter()
        stop.set()
        list(running)
    done = (np.interp(end, [start, *ended], range(len(ended) + 1)) for ended in ends)
    return [float(count / (end - start)) for count in done]


def _batch(kernel: str, call: Callable[[], None]) -> None:
    _workloads[kernel].restore()
    _repeat(call, _batches[kernel])


def _repeats(workload: Workload, ms: float) -> int:
    return 1 if workload.in_place else ceil(_BATCH_MS / ms)


def _repeat(call: Callable[[], None], times: int) -> None:
    for _ in range(times):
        call()


def _require_right(workloads: Mapping[str, Workload]) -> None:
    for kernel, workload in workloads.items():
        if not (verdict := workload.judge()).ok:
            raise WrongResult(f"`{kernel}` is wrong {verdict.message}")


def _device_alone() -> AbstractContextManager[None]:
    return next(iter(_workloads.values())).alone()
