"""Gives kernels the whole device in turn, each for an equal part of the time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from threading import Condition

_GRACE_SECONDS = 0.001  # A kernel that calls again within this has not left the queue.
_SLICE_SECONDS = 0.01  # how far a kernel may get ahead, so that turns are not too short


class Turns:
    def __init__(self) -> None:
        self._changed = Condition()
        self._used: dict[str, float] = {}
        self._wanted_until: dict[str, float] = {}
        self._last: str | None = None
        self._is_busy = False

    @contextmanager
    def turn(self, kernel: str) -> Iterator[None]:
        """One thread at a time may ask for each kernel."""
        with self._changed:
            if kernel not in (queue := self._queue()):  # Time spent away earns no credit.
                self._used[kernel] = min(map(self._used.__getitem__, queue), default=0.0)
            self._wanted_until[kernel] = inf
            try:
                while self._is_busy or self._next() != kernel:
                    self._changed.wait(None if self._is_busy else _GRACE_SECONDS)
            except BaseException:
                del self._wanted_until[kernel]
                raise
            self._is_busy, self._last = True, kernel
        start = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                self._used[kernel] += time.monotonic() - start
                self._wanted_until[kernel] = time.monotonic() + _GRACE_SECONDS
                self._is_busy = False
                self._changed.notify_all()

    def _queue(self) -> list[str]:
        now = time.monotonic()
        return [kernel for kernel, until in self._wanted_until.items() if until > now]

    def _next(self) -> str:
        return min(self._queue(), key=lambda k: self._used[k] - _SLICE_SECONDS * (k == self._last))
