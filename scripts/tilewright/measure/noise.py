"""Takes a timing again if it was disturbed, and says what was seen if it stays so."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from tilewright.measure.busy import Accounts, read_accounts, share_lost
from tilewright.measure.sampling import summarise

Result = TypeVar("Result")
Rounds = Sequence[Sequence[float]]  # the times of each entrant

_MOST_LOST = 0.15  # of the time
_MOST_SPREAD = 0.25  # between the quartiles of the rounds, over their median
_JITTERY_MS = 1.0  # Shorter times vary that much on an idle machine too.
_PAUSE_SECONDS = 0.2  # for a burst of other work to pass


@dataclass(frozen=True)
class Noise:
    severity: float  # 1 is the most that passes
    seen: str


@dataclass(frozen=True)
class Timed(Generic[Result]):
    result: Result
    noise: str = ""  # what was seen, if every try was disturbed


def noise_in(lost: float, rounds: Rounds) -> Noise | None:
    if lost > _MOST_LOST:
        seen = f"other work took the processor for {lost:.0%} of the time"
        return Noise(lost / _MOST_LOST, seen)
    timings = [summarise(times) for times in rounds]
    spread = max((it.spread for it in timings if it.median_ms >= _JITTERY_MS), default=0.0)
    if spread > _MOST_SPREAD:
        return Noise(spread / _MOST_SPREAD, f"the times varied by {spread:.0%} between rounds")
    return None


def watching(cores: Collection[int], *helpers: int) -> Callable[[], Accounts]:
    """`helpers` are the other processes that are timed. With no cores, only the clock is read."""
    return partial(read_accounts, cores, (os.getpid(), *helpers) if cores else ())


@dataclass
class Repeats:
    """Each timing gets up to `tries`. All their repeats together get about `seconds`."""

    tries: int
    seconds: float
    pause: Callable[[float], None] = time.sleep

    def until_quiet(
        self,
        timing: Callable[[], Result],
        accounts: Callable[[], Accounts],
        rounds_of: Callable[[Result], Rounds] = lambda _: (),
    ) -> Timed[Result]:
        """The first try that was not disturbed, or else the least disturbed."""
        disturbed: list[tuple[Noise, Result]] = []
        while True:
            before, result, after = accounts(), timing(), accounts()
            cost = after.clock - before.clock + _PAUSE_SECONDS
            self.seconds -= cost if disturbed else 0
            if not (noise := noise_in(share_lost(before, after), rounds_of(result))):
                return Timed(result)
            disturbed.append((noise, result))
            if len(disturbed) == self.tries or cost > self.seconds:
                noise, result = min(disturbed, key=lambda one: one[0].severity)
                return Timed(result, noise.seen)
            self.pause(_PAUSE_SECONDS)
