"""Shows how a tuning is going: on one line in a terminal or a notebook, and else as a short log."""

import sys
import time
from contextlib import suppress

_LOG_SECONDS = 10


class ProgressLine:
    def __init__(self, subject: str, *, is_shown: bool) -> None:
        self._subject, self._stream = subject, sys.stderr if is_shown else None
        is_terminal = bool(self._stream and self._stream.isatty())
        self._rewrites = is_terminal or "ipykernel" in sys.modules
        self._width, self._said, self._logged = 0, "", -float("inf")

    def update(self, message: str) -> None:
        is_due = time.monotonic() - self._logged > _LOG_SECONDS
        if message != self._said and (self._rewrites or is_due):
            self._show(message, end="" if self._rewrites else "\n")

    def finish(self, message: str) -> None:
        self._show(message, end="\n")

    def _show(self, message: str, end: str) -> None:
        line = f"{self._subject}: {message}"
        text = f"\r{line.ljust(self._width)}" if self._rewrites else line
        self._width, self._said, self._logged = len(line), message, time.monotonic()
        if self._stream:
            with suppress(OSError):  # A closed pipe must not end the tuning.
                print(text, end=end, file=self._stream, flush=True)
