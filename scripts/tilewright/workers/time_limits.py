"""Time limits that count processor time, so that a busy machine fails nothing.

Behind each stands a generous limit on the clock, for what never gets a processor.
"""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

from tilewright.workers.errors import Timeout

WATCH_SECONDS = 0.1

_LONGEST_TICK = 2.0  # A longer one means that the job was suspended.
_LONGEST_PERIOD = 1.0  # between two looks at the processes, each of which disturbs a timing
_CLOCK_FACTOR, _CLOCK_SECONDS = 30, 300.0
_WAITS_FOR_THE_MACHINE = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP, psutil.STATUS_STOPPED)


def clock_limit(seconds: float) -> float:
    return _CLOCK_FACTOR * seconds + _CLOCK_SECONDS


class Allowance:
    """The time that a process may use, with its descendants.

    Only the busiest thread is charged, so more cores and threads that spin cost no more. Time in
    which all sleep is charged too, as they then wait for a GPU or for each other.
    """

    def __init__(self, pid: int, seconds: float) -> None:
        self._pid, self._seconds = pid, seconds
        self.on_the_clock = self._uncharged = self._charged = 0.0
        self._last_tick = time.monotonic()
        self._totals: dict[int, float] = {}

    def tick(self, counts: bool = True) -> None:
        """`counts` says whether the time since the last tick does."""
        now = time.monotonic()
        passed, self._last_tick = min(now - self._last_tick, _LONGEST_TICK) * counts, now
        self.on_the_clock += passed
        self._uncharged += passed

    def require_time_left(self) -> None:
        """Raises `Timeout`."""
        if self._uncharged >= min(_LONGEST_PERIOD, self._seconds / 10):
            totals, is_awake = _processor_seconds(self._pid)
            used = max((totals[n] - self._totals.get(n, 0.0) for n in totals), default=0.0)
            self._charged += min(used, self._uncharged) if is_awake else self._uncharged
            self._totals, self._uncharged = totals, 0.0
        if self._charged > self._seconds:
            raise Timeout(f"stopped after {self._seconds:.3g} s")
        if self.on_the_clock > clock_limit(self._seconds):
            raise Timeout(f"stopped after {self.on_the_clock:.0f} s on the clock")


def _processor_seconds(pid: int) -> tuple[dict[int, float], bool]:
    """Of each thread, and under `-pid` of each process's finished children. And is any awake?"""
    totals, is_awake = {}, False
    try:
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            times = process.cpu_times()
            totals[-process.pid] = times.children_user + times.children_system
            for thread in process.threads():
                totals[thread.id] = thread.user_time + thread.system_time
                is_awake = is_awake or psutil.Process(thread.id).status() in _WAITS_FOR_THE_MACHINE
    except psutil.Error:  # One of them has just ended.
        is_awake = True
    return totals, is_awake


def run_within(
    arguments: Sequence[str], seconds: float, environment: Mapping[str, str] = {}
) -> tuple[int, bytes]:
    """A tool's status and all its output. Raises `Timeout`.

    The tool gets a process group, so that its helpers can be stopped with it.
    """
    with subprocess.Popen(
        arguments,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
        env=os.environ | dict(environment),
    ) as tool:
        allowance = Allowance(tool.pid, seconds)
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output, _ = tool.communicate(timeout=WATCH_SECONDS)
                    return tool.returncode, output
                allowance.tick()
                allowance.require_time_left()
        finally:
            if tool.poll() is None:
                os.killpg(tool.pid, signal.SIGKILL)
