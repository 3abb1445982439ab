"""How long a GPU takes for some work, when arithmetic, memory and its latency overlap.

Cycles are those of one multiprocessor, summed over the grid. The constants come from published
descriptions of the hardware. None is calibrated on a GPU.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import hypot

from tilewright.analysis.survey import Survey
from tilewright.analysis.uniformity import varies
from tilewright.analysis.work import operations_in, runs_of
from tilewright.backends.cuda.target import CudaTarget
from tilewright.ir import WARP_SIZE, Assign, Expr, Load, Store
from tilewright.ir.walk import operands

SCHEDULERS = 4
LAUNCH_MS = 0.003
BLOCK_MS = 0.6e-6  # to start a block, which a GPU does one at a time
MEMORY_EFFICIENCY = 0.9  # what a plain copy reaches
MEMORY_LATENCY, L2_LATENCY, L1_LATENCY = 800, 400, 60  # cycles
NEVER_HIDDEN = 0.05  # of the work on the load and store units
L2_BYTES_PER_CYCLE = 28
BARRIER_LATENCY, BARRIER_ISSUE = 40, 2  # a block's cycles, and a warp's
THREAD_START = 24  # instructions


@dataclass(frozen=True)
class Effort:
    """What some accesses take."""

    instructions: float = 0  # of warps
    wavefronts: float = 0  # turns of the first-level cache and shared memory
    l2_bytes: float = 0

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(
            self.instructions + other.instructions,
            self.wavefronts + other.wavefronts,
            self.l2_bytes + other.l2_bytes,
        )

    def __mul__(self, times: float) -> "Effort":
        return Effort(self.instructions * times, self.wavefronts * times, self.l2_bytes * times)


@dataclass(frozen=True)
class Grid:
    blocks: int
    threads: int
    resident: int
    copies: int  # independent instruction streams in a thread
    in_flight: float  # bytes that a thread asks for before it waits

    @property
    def warps(self) -> int:
        return self.blocks * -(-self.threads // WARP_SIZE)


class Roof:
    """`ms` is the time that no placement changes."""

    def __init__(self, survey: Survey, target: CudaTarget, grid: Grid, operations: float) -> None:
        """`operations` are one thread's."""
        self.grid = grid
        turns = -(-grid.blocks // target.multiprocessors)
        self.active = min(grid.resident, turns)
        self.ms_per_cycle = turns / grid.blocks / (target.clock_ghz * 1e6)
        # Warps and their independent instructions hide latency together.
        self._active_warps = self.active * grid.threads / WARP_SIZE
        streams = self._active_warps * min(grid.copies, 32)
        lanes = target.float64_lanes if survey.widest_bytes == 8 else target.float32_lanes
        cycles = operations * WARP_SIZE / lanes + (THREAD_START + grid.copies) / SCHEDULERS
        self.cycles = grid.warps * cycles * (1 + 12 / streams)
        bytes_per_ms = target.memory_gb_per_s * 1e6 * MEMORY_EFFICIENCY
        needed = bytes_per_ms * MEMORY_LATENCY / (target.clock_ghz * 1e6)
        threads = min(grid.blocks, grid.resident * target.multiprocessors) * grid.threads
        starved = overlapped(1, needed / (threads * max(grid.in_flight, 4)))
        # Memory idles while the first and the last blocks run, and while few warps compute.
        ragged = 1 + 0.2 * self.active / turns + 0.5 / self._active_warps
        self._memory_ms = _compulsory_bytes(survey) / bytes_per_ms * starved * ragged
        self._busy_ms = self._with(0)
        self.ms = LAUNCH_MS + self._busy_ms

    def _with(self, cycles: float) -> float:
        arithmetic = (self.cycles + cycles) * self.ms_per_cycle
        return overlapped(arithmetic, self._memory_ms, self.grid.blocks * BLOCK_MS)

    def added_by(self, effort: Effort) -> float:
        """Work on another unit costs little until it comes near the time of all the rest."""
        cycles = hypot(effort.wavefronts, effort.l2_bytes / L2_BYTES_PER_CYCLE)
        issued = self._with(effort.instructions / SCHEDULERS)
        exposed = NEVER_HIDDEN * (effort.wavefronts + effort.instructions) * self.ms_per_cycle
        return hypot(issued, cycles * self.ms_per_cycle) - self._busy_ms + exposed

    def waiting(self, latency: float) -> float:
        """What is added if each warp waits `latency` cycles in all. Other warps fill in."""
        own = self.cycles / self.grid.warps
        alone = SCHEDULERS * own / self._active_warps
        idle = overlapped(own, alone + latency / self._active_warps) - overlapped(own, alone)
        return self._with(idle * self.grid.warps) - self._busy_ms

    def stalled(self, latency: float, barriers: float) -> float:
        """What is added if each block waits `latency` cycles in all. Other blocks fill in."""
        own = self.cycles / self.grid.blocks
        waiting = latency + barriers * BARRIER_LATENCY
        idle = overlapped(own, (own + waiting) / self.active) - overlapped(own, own / self.active)
        cycles = idle * self.grid.blocks + barriers * BARRIER_ISSUE * self.grid.warps
        return self._with(cycles) - self._busy_ms


def overlapped(*times: float) -> float:
    """A little more than the longest."""
    return float(sum(time**3 for time in times) ** (1 / 3))


def operations_by_axes(survey: Survey) -> dict[frozenset[str], float]:
    """A work-item's arithmetic, by the axes along which it differs. Copies share the rest."""
    found: dict[frozenset[str], float] = defaultdict(float)
    everywhere = frozenset(survey.axes)

    def visit(expr: Expr, runs: float) -> None:
        axes = frozenset(axis for axis in survey.axes if varies(expr, survey.varying[axis]))
        if axes != everywhere:
            found[axes] += runs * operations_in(expr)
        elif not isinstance(expr, Load):
            for operand in operands(expr):
                visit(operand, runs)

    for site in survey.sites:
        if isinstance(site.statement, Assign | Store):
            visit(site.statement.value, runs_of(site.around))
    return {**found, everywhere: max(survey.operations - sum(found.values()), 1)}


def _compulsory_bytes(survey: Survey) -> int:
    moved = {(a.array, a.kind == "load"): a.type.size for a in survey.accesses}
    return sum(survey.problem.sizes.get(array, 0) * size for (array, _), size in moved.items())
