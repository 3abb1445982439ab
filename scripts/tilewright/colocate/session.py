"""The worker in which `timing` runs, set up again after anything has gone wrong in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tilewright.backends.interface.divisible import Divisible
from tilewright.colocate import timing
from tilewright.colocate.arrangements import Arrangement, measured
from tilewright.diagnostics import KernelError
from tilewright.records.sharing import TOGETHER
from tilewright.verify.original.reference import Reference
from tilewright.workers.errors import Crash, Timeout
from tilewright.workers.worker import Worker

Result = TypeVar("Result")

FAILURES = (Crash, Timeout, timing.WrongResult)
_ROUNDS = 5
_SET_UP_SECONDS = 1200.0
_HANG_SECONDS = 60.0
_RUNS_OF_PATIENCE = 50


class Caller(Protocol):
    def call(
        self, function: Callable[..., Result], *arguments: Any, run_ms: float = 0
    ) -> Result: ...


class Session:
    """`stored` is a results folder and a target, whose stored variants are to be loaded."""

    def __init__(
        self,
        references: Mapping[str, Reference],
        machine: Divisible,
        stored: tuple[Path, str] | None = None,
    ) -> None:
        self._references, self._machine, self._stored = references, machine, stored
        cache = next(iter(references.values())).cache
        self._worker = Worker(environment={"XDG_CACHE_HOME": str(cache), "OMP_PROC_BIND": "false"})
        self.sizes, self.obstacle = self._set_up()

    def close(self) -> None:
        self._worker.close()

    def call(self, function: Callable[..., Result], *arguments: Any, run_ms: float = 0) -> Result:
        """Raises one of `FAILURES`. `run_ms` is what one run may be expected to take."""
        if not self._worker.running:
            self._set_up()
        seconds = _HANG_SECONDS + _RUNS_OF_PATIENCE * run_ms / 1000
        try:
            return self._worker.call(function, *arguments, seconds=seconds)
        except timing.WrongResult:
            self._worker.close()  # Wrong code may have written anywhere.
            raise

    def _set_up(self) -> tuple[tuple[int, ...], str]:
        call, seconds = self._worker.call, _SET_UP_SECONDS
        try:
            slots = call(timing.set_up, self._references, self._machine, seconds=seconds)
            if self._stored:
                call(timing.load, *self._stored, seconds=seconds)
        except (Crash, Timeout) as error:
            raise KernelError(f"the kernels can't be set up side by side: {error}") from None
        return slots


def run_together(
    session: Caller, arrangements: Sequence[Arrangement], run_ms: float
) -> list[Arrangement]:
    """Measures each in every round, beside the solo winners alone, so that drift touches all."""
    together = next(one for one in arrangements if one[0].arrangement == TOGETHER)
    rounds: list[list[list[float]]] = [[] for _ in arrangements]
    failures: dict[int, str] = {}
    for turn in range(_ROUNDS):
        try:
            alone = session.call(timing.solo_rates, together, run_ms=run_ms)
        except FAILURES as error:
            raise KernelError(f"a solo winner fails in the launcher: {error}") from None
        for step in range(len(arrangements)):
            if (place := (turn + step) % len(arrangements)) in failures:
                continue
            try:
                rates = session.call(timing.rates, arrangements[place], run_ms=run_ms)
                rounds[place].append([own / solo for own, solo in zip(rates, alone, strict=True)])
            except FAILURES as error:
                failures[place] = str(error)
    if len(failures) == len(arrangements):
        raise KernelError(f"every arrangement fails: {failures[0]}")
    return [
        [replace(row, status="failed", message=failures[place]) for row in one]
        if place in failures
        else measured(one, rounds[place])
        for place, one in enumerate(arrangements)
    ]
