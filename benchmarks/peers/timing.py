"""Checks a kernel's contenders, and then times them in turns."""

import pickle
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tilewright.workers.worker import Worker

from peers.contenders import Call, ask, move_in
from peers.entrants import Entrant, entrants_of
from peers.rows import ROUNDS, TURN_SECONDS, Sizes, Status, Timing
from peers.workload import Arrays, Workload

_LIMIT_SECONDS = 600
_ENOUGH_MS = 1000  # A slow contender sits out the later rounds.


@dataclass
class _Runner:
    """An entrant at one set of sizes. After a failure it does nothing more."""

    entrant: Entrant
    worker: Worker
    status: Status = "ok"
    detail: str = ""
    times: list[float] = field(default_factory=list)

    def check(self, call: Path, judge: Callable[[Arrays], list[str]]) -> None:
        if self.entrant.remedy:
            self.status, self.detail = "missing", self.entrant.remedy
        if not self.worker.running:
            self._call(move_in, self.entrant.contender)
        if (outputs := self._call(ask, "start", call)) and (wrong := judge(outputs)):
            self.status, self.detail = "wrong", f"{', '.join(wrong)} differs from the answer"

    def settle(self) -> None:
        self.detail = self._call(ask, "settle") or self.detail

    def take_turn(self) -> None:
        if sum(self.times) < _ENOUGH_MS:
            self.times += self._call(ask, "times", TURN_SECONDS) or []

    def timing(self, kernel: str, sizes: Sizes) -> Timing:
        times = (min(self.times), statistics.median(self.times)) if self.status == "ok" else ()
        return Timing(kernel, sizes, self.entrant.name, self.status, self.detail, *times)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            if self.status == "ok":
                return self.worker.call(function, *arguments, seconds=_LIMIT_SECONDS)
        except Exception as error:  # Other people's runtimes raise what they like.
            self.status, self.detail = "failed", str(error)
        return None


def time_contenders(
    workload: Workload, results: Path, pocl: Path | None, cores: int
) -> Iterator[Timing]:
    cases: dict[Sizes, Workload] = {"tuned": workload}
    if other := workload.other_sizes():
        cases["other"] = workload.resized(other)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        entrants = list(entrants_of(workload, results, pocl, cores, scratch))
        workers = [stack.enter_context(Worker(cores, it.environment)) for it in entrants]
        with ThreadPoolExecutor(cores) as pool:
            files = [scratch / f"{sizes}.pickle" for sizes in cases]
            judges = list(pool.map(_write_call, cases.values(), files))
            for sizes, file, judge in zip(cases, files, judges, strict=True):
                runners = list(map(_Runner, entrants, workers))
                for checking in [pool.submit(it.check, file, judge) for it in runners]:
                    checking.result()
                _race(runners)
                yield from (runner.timing(workload.name, sizes) for runner in runners)


def _write_call(workload: Workload, file: Path) -> Callable[[Arrays], list[str]]:
    """Gives the judge of that call's outputs."""
    arguments = workload.arguments()
    expected, block = workload.expected(arguments), workload.inputs.problem.launch.block
    with file.open("wb") as stream:
        pickle.dump(Call(arguments, tuple(expected), tuple(workload.threads()), block), stream, 5)
    return workload.judge(expected)


def _race(runners: list[_Runner]) -> None:
    for runner in runners:
        runner.settle()
    for _ in range(ROUNDS):
        for runner in runners:
            runner.take_turn()
