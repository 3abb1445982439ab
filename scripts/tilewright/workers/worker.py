"""Runs functions in another process, so that a crash or a hang costs only that process."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, Self, TypeVar

import psutil

from tilewright.workers.errors import Crash
from tilewright.workers.time_limits import WATCH_SECONDS, Allowance
from tilewright.workers.worker_loop import Reply, tell

Result = TypeVar("Result")

_LAST_WORDS_BYTES = 600


def thread_settings(cores: int) -> dict[str, str]:
    """One pinned OpenMP thread for each core, and no BLAS threads to spin beside them."""
    settings = {"OMP_NUM_THREADS": str(cores), "OMP_DYNAMIC": "false"}
    if cores > 1:
        settings |= {"OMP_PROC_BIND": "spread", "OMP_PLACES": "cores"}
    blas = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    return settings | dict.fromkeys(blas, "1")


class Worker:
    """Starts on the first call, and again after a failure. It dies with the process that owns it.

    `memory_bytes` limits its resident memory. `spent` is the last call's seconds on the clock.
    `listener` gets the lines that it tells.
    """

    def __init__(
        self, cores: int = 1, environment: Mapping[str, str] = {}, memory_bytes: int | None = None
    ) -> None:
        self._environment = thread_settings(cores) | dict(environment)
        self._memory_bytes = memory_bytes
        self._process: subprocess.Popen[bytes] | None = None
        self.spent = 0.0
        self.listener: Callable[[str], None] = tell

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        """False when the next call will start a new process."""
        return self._process is not None

    def call(self, function: Callable[..., Result], *arguments: Any, seconds: float) -> Result:
        """Calls a module's function there. Raises what it raised, or `Crash` or `Timeout`.

        `seconds` are of processor time, as `Allowance` counts it.
        """
        try:
            if self._process is None:
                self._start()
            self._output.truncate(0)
            try:
                self._connection.send((function, arguments))
            except ConnectionError:
                raise Crash(self._cause_of_death()) from None
            kind, value = self._await_reply(seconds)
            if isinstance(value, Crash):  # It lives, but its memory or GPU context is spoilt.
                raise value
        except BaseException:
            self.close()
            raise
        if kind is Reply.RAISED:
            raise value
        result: Result = value
        return result

    def kill(self) -> None:
        """Makes a call that another thread is waiting for raise `Crash` at once."""
        if process := self._process:
            _kill_with_descendants(process)

    def close(self) -> None:
        if self._process is None:
            return
        process, self._process = self._process, None
        with process, self._connection, self._output:
            _kill_with_descendants(process)

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by `close`)
        path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        loop = "from tilewright.workers.worker_loop import serve; serve()"
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-c",
                    loop,
                    str(theirs.fileno()),
                    str(sys.getrecursionlimit()),
                ],
                stdin=subprocess.PIPE,  # never written: its end tells the worker that we are gone
                stdout=subprocess.DEVNULL,  # A kernel may print from each of its threads.
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                process_group=0,  # An interrupt is for us, and must not look like a crash.
                env=os.environ | path | self._environment,
            )

    def _await_reply(self, seconds: float) -> tuple[Reply, Any]:
        """The clock runs only while the function does: not during imports, nor in a queue."""
        assert self._process is not None
        allowance, running = Allowance(self._process.pid, seconds), False
        while True:
            ready = self._connection.poll(WATCH_SECONDS)
            allowance.tick(running)
            self.spent = allowance.on_the_clock
            if not ready:
                allowance.require_time_left()
                self._check_memory()
                continue
            kind, value = self._receive()
            if kind is Reply.CLOCK:
                running = value
            elif kind is Reply.TOLD:
                self.listener(value)
            else:
                return kind, value

    def _receive(self) -> tuple[Reply, Any]:
        try:
            reply: tuple[Reply, Any] = self._connection.recv()
        except (EOFError, ConnectionError):
            raise Crash(self._cause_of_death()) from None
        return reply

    def _check_memory(self) -> None:
        if self._process is None or self._memory_bytes is None:
            return
        if psutil.Process(self._process.pid).memory_info().rss > self._memory_bytes:
            raise Crash(f"stopped for using more than {self._memory_bytes >> 20} MiB of memory")

    def _cause_of_death(self) -> str:
        assert self._process is not None
        status = self._process.wait()
        cause = f"exited with status {status}"
        if status < 0:
            cause = f"killed by signal {-status} ({signal.strsignal(-status)})"
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        last_words = self._output.read().decode(errors="replace").strip()
        return f"{cause}: {last_words}" if last_words else cause


def _kill_with_descendants(process: subprocess.Popen[bytes]) -> None:
    descendants = []
    with suppress(psutil.NoSuchProcess):
        if process.poll() is None:
            descendants = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for descendant in descendants:
        with suppress(psutil.NoSuchProcess):
            descendant.kill()
