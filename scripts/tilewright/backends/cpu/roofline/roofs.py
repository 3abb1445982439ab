"""The least time in which some cores do a winner's arithmetic, and stream its bytes.

Each figure is the best of the samples so far, so more sampling can only raise a roof.
"""

import ctypes
import weakref
from collections.abc import Callable
from ctypes import c_double, c_long, c_void_p
from functools import partial
from math import gcd, inf
from pathlib import Path

from tilewright.backends.cpu.roofline.instructions import Operation, Routine
from tilewright.backends.cpu.roofline.instrument import Arithmetic
from tilewright.backends.cpu.target import CpuTarget
from tilewright.verify.demand import Footprint
from tilewright.workers.cxx import build_library

UNITS = "multiply", "add", "both", "divide", "root"
# The units that each kind of instruction occupies. "both" is all that multiply or add.
_OCCUPIES = {
    **dict.fromkeys(("fused", "multiply"), ("multiply", "both")),
    "add": ("add", "both"),
    "divide": ("divide",),
    "root": ("root",),
    "estimate": (),
}
_LINE_BYTES = 64
_MIX_LINES, _LEAST_STEP_LINES, _PARTS = 24, 4, 4
_SAMPLE_BYTES = 32 << 20  # A short pass is repeated, so that starting the threads is no part of it.
_SAMPLE_STEPS = {"divide": 1 << 17, "root": 1 << 17}
_QUICK_STEPS, _CALLS = 1 << 21, 1 << 14
_ARGUMENTS = 0.3, 1.3  # A routine has a quick path for one or the other.
_WARMING_SECONDS = 0.002  # for each way to stream, which must first fill the caches in its own way


def mix_of(footprint: Footprint) -> tuple[int, int, int]:
    """The lines that a step reads, writes and updates. Doubt goes to reading, as the quickest."""
    size = max(footprint.size, 1)
    writes, updates = (
        int(_MIX_LINES * part / size + 0.25) for part in (footprint.written, footprint.updated)
    )
    reads = _MIX_LINES - writes - updates
    common = gcd(reads, writes, updates)
    times = -(-_LEAST_STEP_LINES * common // _MIX_LINES)
    return reads // common * times, writes // common * times, updates // common * times


def loops_for(footprint: Footprint, cpu: CpuTarget, cache: Path) -> Path:
    names = "READS", "WRITES", "UPDATES", "VECTOR_BYTES"
    values = *mix_of(footprint), cpu.vector_bytes
    defines = (f"-D{name}={value}" for name, value in zip(names, values, strict=True))
    return build_library(
        [Path(__file__).with_name("loops.cpp")], [*cpu.flags(True), *defines], cache
    )


class Best:
    """The fewest seconds for each unit of work, over several ways to do it."""

    def __init__(self, amount: float, *ways: Callable[[], float], seconds: float = 0) -> None:
        self._amount, self._ways, self._seconds = amount, ways, seconds
        self.each = inf

    def sample(self) -> None:
        for way in self._ways:
            times = [way()]
            while sum(times) < self._seconds:
                times.append(way())
            self.each = min(self.each, min(times) / self._amount)


class Roofs:
    """Of `threads` cores. Times are in seconds, and exist once `sample` has been called."""

    def __init__(self, loops: Path, threads: int, vector_bytes: int, footprint: Footprint) -> None:
        self.threads, self._vector_bytes = threads, vector_bytes
        self._loops = library = ctypes.CDLL(str(loops))
        for name in ("tw_start", "tw_arithmetic", "tw_calls", "tw_stream"):
            getattr(library, name).restype = c_double
        library.tw_allocate.restype = c_void_p
        self._start = Best(1, partial(library.tw_start, threads), seconds=1e-4 * (threads > 1))
        self._rates: dict[tuple[str, int] | Routine, Best] = {}
        self._loads: dict[str, dict[tuple[str, int] | Routine, int]] = {}  # by what they queue for
        self._stream, self._size = self._streaming(footprint), footprint.size

    def set_arithmetic(self, arithmetic: Arithmetic, winner: Path) -> None:
        """The samples of the units that it shares with any earlier arithmetic are kept."""
        self._loads = {}
        for what, count in arithmetic.items():
            if isinstance(what, Operation):
                for unit in _OCCUPIES[what.kind]:
                    self._add_to_unit(unit, what.element_bytes, count)
            else:
                self._add_routine(what, count, ctypes.CDLL(str(winner)))

    def _add_to_unit(self, unit: str, size: int, count: int) -> None:
        steps = _SAMPLE_STEPS.get(unit, _QUICK_STEPS)
        loop = partial(
            self._loops.tw_arithmetic, self.threads, UNITS.index(unit), size, c_long(steps)
        )
        self._rates.setdefault(
            (unit, size), Best(self.threads * steps * self._vector_bytes / size, loop)
        )
        load = self._loads.setdefault("divide" if unit == "root" else unit, {})
        load[unit, size] = load.get((unit, size), 0) + count

    def _add_routine(self, routine: Routine, count: int, winner: ctypes.CDLL) -> None:
        call = partial(self._loops.tw_calls, self.threads, winner[routine.symbol], *routine[1:])
        ways = (partial(call, c_double(argument), c_long(_CALLS)) for argument in _ARGUMENTS)
        self._rates.setdefault(routine, Best(self.threads * _CALLS * routine.lanes, *ways))
        self._loads.setdefault("routines", {})[routine] = count

    def _streaming(self, footprint: Footprint) -> Best:
        """Holds as much memory as the footprint has, so that it stays in the same cache."""
        reads, writes, updates = mix_of(footprint)
        round_bytes = self.threads * _PARTS * (reads + writes + updates) * _LINE_BYTES
        rounds = max(footprint.size // round_bytes, 1)
        steps, passes = c_long(rounds * _PARTS), -(-_SAMPLE_BYTES // (rounds * round_bytes))
        memory = c_void_p(self._loops.tw_allocate(self.threads, steps))
        ways = (
            partial(self._loops.tw_stream, self.threads, memory, steps, way, c_long(passes))
            for way in range(12 if writes else 6)
        )
        weakref.finalize(self, self._loops.tw_free, memory)
        return Best(passes * rounds * round_bytes, *ways, seconds=_WARMING_SECONDS)

    def sample(self) -> None:
        for best in (self._start, *self._rates.values(), self._stream):
            best.sample()

    @property
    def start(self) -> float:
        """To wake the threads, and to wait for the last."""
        return self._start.each if self.threads > 1 else 0.0

    @property
    def arithmetic(self) -> float:
        """The units work side by side, so the busiest sets the time."""
        times = (
            sum(count * self._rates[what].each for what, count in load.items())
            for load in self._loads.values()
        )
        return max(times, default=0.0)

    @property
    def memory(self) -> float:
        return self._size * self._stream.each
