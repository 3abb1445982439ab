"""Round ticks, and where a value lies on the page's own charts.

Unlike a matplotlib figure, those charts keep their text readable at any width, and cost no time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil, floor, log, log10


@dataclass(frozen=True)
class LogAxis:
    ticks: Sequence[float]

    @staticmethod
    def around(*values: float) -> "LogAxis":
        return LogAxis(log_ticks(min(values), max(values)))

    def x(self, value: float) -> str:
        return f"{100 * self._fraction(value):.2f}%"

    def y(self, value: float) -> str:
        return f"{100 * (1 - self._fraction(value)):.2f}%"

    def _fraction(self, value: float) -> float:
        return log(value / self.ticks[0]) / log(self.ticks[-1] / self.ticks[0])


@dataclass(frozen=True)
class CountAxis:
    count: int

    @property
    def ticks(self) -> list[int]:
        """At most five round numbers from 1 to `count`."""
        steps = (mantissa * 10**power for power in range(12) for mantissa in (1, 2, 5))
        step = next(step for step in steps if self.count <= 5 * step)
        return list(range(step, self.count + 1, step))

    def x(self, number: int) -> str:
        return f"{100 * number / (self.count + 1):.2f}%"


def log_ticks(low: float, high: float) -> list[float]:
    """A few round numbers that enclose `low` and `high` with a margin."""
    low, high = low / 1.1, high * 1.1
    first, last = floor(log10(low)), ceil(log10(high))
    span = log10(high / low)
    mantissas = (1, 2, 5) if span < 1.4 else (1, 3) if span < 2.5 else (1,)
    stride = ceil((last - first) / 6)
    exponents = range(first, last + stride, stride)
    ticks = [float(f"{mantissa}e{power}") for power, mantissa in product(exponents, mantissas)]
    start = max((tick for tick in ticks if tick <= low), default=ticks[0])
    end = min((tick for tick in ticks if tick >= high), default=ticks[-1])
    return [tick for tick in ticks if start <= tick <= end]


def short(tick: float) -> str:
    """A round number in few letters, as 30k."""
    for letter, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if tick >= size:
            return f"{tick / size:g}{letter}"
    return f"{tick:g}"
