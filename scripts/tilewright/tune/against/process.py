"""The process in which the user's function runs, as a worker that has a device sees it.

There it has threads of its own for BLAS and OpenMP, and can't spoil a variant's memory or its
mode of rounding. Each side waits for its threads to sleep before the other is timed.
"""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

from tilewright.emulator.memory import Array
from tilewright.ir import Parameter, Problem
from tilewright.measure.busy import wait_for_own_threads
from tilewright.measure.sampling import Sampler
from tilewright.tune.against import calls
from tilewright.tune.against.function import Against
from tilewright.verify.cases import Case
from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.errors import Crash, Timeout
from tilewright.workers.worker import Worker
from tilewright.workers.worker_loop import off_the_clock

Result = TypeVar("Result")

_THREAD_COUNTS = (
    *("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"),
)


class AgainstProcess:
    """Whatever goes wrong with the function is a `KernelError`. It may run on all of `cores`."""

    def __init__(
        self, against: Against, parameters: Sequence[Parameter], cores: Sequence[int]
    ) -> None:
        self.against, self._parameters, self._cores = against, parameters, cores
        environment = dict.fromkeys(_THREAD_COUNTS, str(against.threads))
        if against.spec.language == "python":  # A pinned thread would pass its one core on.
            environment["OMP_PROC_BIND"] = "false"
        self._worker = Worker(against.threads, environment, against.memory_bytes)
        self._in_use: Sampler | None = None  # whose arrays the process has
        self.pid = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    def start(self) -> None:
        """Loads the function, unless that is done."""
        if self._worker.running:
            return
        self._in_use = None
        try:
            if sys.platform == "linux":  # before NumPy counts the cores, as ours may be pinned
                self._call(os.sched_setaffinity, 0, self._cores)
            self.pid = self._call(os.getpid)
            self._call(calls.load, self.against, self._parameters, seconds=2 * COMPILE_SECONDS)
        except Exception:
            self._worker.close()
            raise

    def check(self, case: Case) -> None:
        self.start()
        plain = replace(case, second_look=None)
        found = self._call(calls.disagreement, plain, None)
        if found and case.second_look:
            found = self._call(calls.disagreement, plain, case.second_look())
        if found:
            self._worker.close()  # Wrong code may have written anywhere.
            raise self.against.error(f"disagrees with the kernel {found[0]}", found[1])

    def sampler(self, problem: Problem, arrays: Mapping[str, Array]) -> Sampler:
        """`arrays` are whole, by name, and on the host. The function works on copies.

        Samples are taken a turn at a time and handed out one by one, as a message between two of
        them would cool the caches.
        """
        waiting: list[float] = []

        def take_arrays() -> None:
            self.start()
            if self._in_use is not sample:
                self._call(calls.use, problem, dict(arrays))
                self._in_use = sample

        def sample() -> float:
            if not waiting:
                take_arrays()
                wait_for_own_threads()
                waiting.extend(self._call(calls.take_turn))
            return waiting.pop(0)

        take_arrays()
        return sample

    def _call(self, function: Callable[..., Result], *arguments: Any, seconds: float = 0) -> Result:
        try:
            with off_the_clock():  # It has a limit of its own.
                return self._worker.call(
                    function, *arguments, seconds=seconds or self.against.seconds
                )
        except Crash as error:
            raise self.against.error(f"crashed: {error}") from None
        except Timeout as error:
            raise self.against.error(f"did not finish: it was {error}") from None
