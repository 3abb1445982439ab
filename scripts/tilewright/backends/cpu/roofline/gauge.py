"""A finalist's work, and its roofs, which are sampled between the rounds of the finals.

A virtual machine's limits can halve from one second to the next, so no other time would do.
"""

from dataclasses import replace
from pathlib import Path
from statistics import median

from tilewright.backends.cpu.roofline.roofs import Roofs, loops_for
from tilewright.backends.cpu.roofline.work import Work, work_of
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.host.runner import CpuStopwatch
from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner, in_order
from tilewright.measure.locks import cpu_device, timing_on
from tilewright.measure.sampling import one_turn
from tilewright.records.results import Roofline
from tilewright.verify.demand import Footprint

_BRIEF_MS = 0.05  # Only a call this short may be quickest with the other cores left asleep.
_FULL_SAMPLES = 7  # at first, and then one in so many rounds
_LEAST_BYTES, _MOST_BYTES = 256 << 20, 2 << 30
_BYTES_PER_CORE = 16 << 20  # Where each group of cores has an L3, they report only their own.


class CpuGauge:
    """`ms` is about what the finalist takes."""

    def __init__(self, finalist: Binary, ms: float, runner: Runner, cpu: CpuTarget) -> None:
        self._finalist, self._runner, self._cpu = finalist, runner, cpu
        self._work = work = work_of(finalist, runner, cpu)
        loops = loops_for(work.footprint, cpu, runner.reference.cache / "libraries")
        teams = {cpu.cores, 1} if ms < _BRIEF_MS else {cpu.cores}
        self._options = [
            Roofs(loops, threads, cpu.vector_bytes, work.footprint) for threads in teams
        ]
        for roofs in self._options:
            roofs.set_arithmetic(work.arithmetic, finalist.image)
        # It has the finalist's arguments, and is timed by the same clock.
        empty = replace(
            finalist, emitted=replace(finalist.emitted, entry="tw_nothing"), image=loops
        )
        call = runner.bind(empty, in_order(runner.problem, runner.stopwatch.arrays))
        self._empty_call = CpuStopwatch({}, ()).sampler(call)
        self._calls_ms: list[float] = []

    def sample(self) -> None:
        """The empty call takes a turn as the finalist does, and so is slowed when that is."""
        rounds = len(self._calls_ms)
        self._calls_ms.append(min(one_turn(self._empty_call)))
        if rounds < _FULL_SAMPLES or rounds % _FULL_SAMPLES == 0:
            self._sample_roofs()

    def _sample_roofs(self) -> None:
        for roofs in self._options:
            roofs.sample()

    def roofline(self, winner: Binary) -> Roofline:
        """The winner is the finalist, or else the baseline, which touches the same data."""
        work = self._work
        if winner != self._finalist:
            work = replace(work_of(winner, self._runner, self._cpu), footprint=work.footprint)
            for roofs in self._options:
                roofs.set_arithmetic(work.arithmetic, winner.image)
            with timing_on(self._runner.device):
                self._sample_roofs()
        best = min(self._options, key=lambda it: it.start + max(it.arithmetic, it.memory))
        return _roofline(work, best, median(self._calls_ms), self._cpu)


def _roofline(work: Work, roofs: Roofs, call_ms: float, cpu: CpuTarget) -> Roofline:
    single, double, size = work.operations(4), work.operations(8), work.footprint.size
    capacities = {
        "L1": roofs.threads * cpu.l1_bytes,
        "L2": roofs.threads * cpu.l2_bytes,
        "L3": cpu.l3_bytes,
    }
    return Roofline(
        operations=single + double,
        precision="float64" if double > single else "float32",
        bytes=work.footprint.moved,
        counted=work.counted,
        peak_gflops=(single + double) / roofs.arithmetic / 1e9 if roofs.arithmetic else 0.0,
        memory_gb_per_s=work.footprint.moved / roofs.memory / 1e9 if roofs.memory else 0.0,
        roofs_measured=True,
        working_set_bytes=size,
        written_bytes=work.footprint.written + work.footprint.updated,
        level=next((level for level, room in capacities.items() if size <= room), "memory"),
        call_ms=call_ms + 1e3 * roofs.start,
        source="machine code" if work.is_own else "text",
    ).with_limit()


def copy_gb_per_s(cpu: CpuTarget, cache: Path) -> float:
    """Bytes read plus bytes written, of data that no cache holds. It runs in a worker."""
    size = min(max(_LEAST_BYTES, 4 * cpu.l3_bytes, cpu.cores * _BYTES_PER_CORE), _MOST_BYTES)
    footprint = Footprint(read=size // 2, written=size // 2, updated=0)
    roofs = Roofs(loops_for(footprint, cpu, cache), cpu.cores, cpu.vector_bytes, footprint)
    with timing_on(cpu_device()):
        roofs.sample()
        roofs.sample()
    return size / roofs.memory / 1e9
