"""Keeps a job's cores and devices busy: each takes the next piece of work when it is free.

    candidates -> build, on every core -> ready -> run, on every device -> finished

Work is handed out only between two results, after the caller has stored the first. So a job that
is killed has at most one unrecorded variant on each device.
"""

import heapq
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.candidates import Candidate

_TURN_SECONDS = 15.0  # Cores idle at the end of each turn, and no variant is timed during it.
_TURN_SHARE = 2 / 3  # of the time that is left, at most
_READY_PER_CORE = 64
_GRACE_SECONDS = 1.0  # for a variant that is built, as that was the dear part


@dataclass(frozen=True)
class Deadline:
    """No build starts after `time`, by `time.monotonic`, except for the first `spared`."""

    time: float = math.inf
    spared: int = 0

    def allows(self, place: int, grace: float = 0.0) -> bool:
        return place < self.spared or time.monotonic() < self.time + grace


@dataclass(frozen=True)
class Executors:
    cores: int
    build: Callable[[Candidate], Future[Attempt]]
    devices: Sequence[Callable[[Attempt], Future[Attempt]]]  # none where building is all
    takes_turns: bool  # The devices are the cores, and no compiler may run beside a timing.
    warm_up: Callable[[], None] = lambda: None  # readies the devices, on a core that is left idle


class Dispatch:
    def __init__(
        self, executors: Executors, candidates: Iterable[Candidate], deadline: Deadline
    ) -> None:
        self._executors, self._deadline = executors, deadline
        self._waiting = enumerate(candidates)
        self._building: dict[Future[Attempt], int] = {}
        self._ready: list[tuple[int, Attempt]] = []  # a heap
        self._running: dict[Future[Attempt], tuple[int, int]] = {}  # with the device's number
        self._turn_end = 0.0
        self._held_up = 0.0  # seconds past the deadline for which compilers kept the devices idle

    def finished(self) -> Iterator[tuple[int, Attempt]]:
        """Each attempt with its candidate's place, as it ends. One with no binary is not run."""
        try:
            while busy := self._hand_out():
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    attempt = future.result()
                    if future in self._building and self._executors.takes_turns:
                        self._held_up = max(time.monotonic() - self._deadline.time, 0.0)
                    if future in self._running:
                        yield self._running.pop(future)[0], attempt
                    elif attempt.ok and attempt.binary and self._executors.devices:
                        heapq.heappush(self._ready, (self._building.pop(future), attempt))
                    else:
                        yield self._building.pop(future), attempt
        except GeneratorExit:  # The caller may want the devices for something else.
            wait([*self._building, *self._running])
            raise

    def _hand_out(self) -> list[Future[Attempt]]:
        is_held_up = self._executors.takes_turns and self._building
        if self._ready and not is_held_up and not self._may_run_next():
            self._ready.clear()
        self._start_builds()
        if not (self._executors.takes_turns and self._building):
            self._start_runs()
        elif self._ready and len(self._building) < self._executors.cores:
            self._executors.warm_up()
        return [*self._building, *self._running]

    def _may_run_next(self) -> bool:
        return self._deadline.allows(self._ready[0][0], self._held_up + _GRACE_SECONDS)

    def _start_builds(self) -> None:
        cores, now = self._executors.cores, time.monotonic()
        if not (self._building or self._ready or self._running):
            self._turn_end = now + min(_TURN_SECONDS, (self._deadline.time - now) * _TURN_SHARE)
        elif self._executors.takes_turns and now >= self._turn_end:
            return
        while len(self._building) < cores and len(self._ready) < _READY_PER_CORE * cores:
            place, candidate = next(self._waiting, (0, None))
            if candidate is None or not self._deadline.allows(place):
                self._waiting = enumerate(())
                return
            self._building[self._executors.build(candidate)] = place

    def _start_runs(self) -> None:
        taken = {device for _, device in self._running.values()}
        for device, run in enumerate(self._executors.devices):
            if device not in taken and self._ready and self._may_run_next():
                place, attempt = heapq.heappop(self._ready)
                self._running[run(attempt)] = place, device
                self._turn_end = 0.0
