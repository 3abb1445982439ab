"""Measures a winner's roofs in turns with the winner, in the worker that timed it."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tilewright.backends.cpu.roofline.roofs import Roofs, loops_for
from tilewright.backends.cpu.roofline.work import Work, work_of
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.host.runner import CpuStopwatch
from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner, in_order
from tilewright.measure.locks import cpu_device, timing_on
from tilewright.measure.sampling import Sampler
from tilewright.records.results import Roofline
from tilewright.verify.demand import Footprint

_BRIEF_MS = 0.05  # Only a call this short may be quickest with the other cores left asleep.
_GOOD_ROUNDS, _MOST_SECONDS = 4, 1.5
_AS_FAST = 1.05
_TURN_SECONDS, _TURN_SAMPLES, _EMPTY_CALLS = 0.01, 50, 2000
_LEAST_BYTES, _MOST_BYTES = 256 << 20, 2 << 30
_BYTES_PER_CORE = 16 << 20  # Where each group of cores has an L3, they report only their own.


def measure_roofline(
    winner: Binary, best_ms: float, runner: Runner, cpu: CpuTarget
) -> Roofline | None:
    if not (work := work_of(winner, runner, cpu)):
        return None
    loops = loops_for(work.footprint, cpu, runner.reference.cache / "libraries")
    teams = {cpu.cores, 1} if best_ms < _BRIEF_MS else {cpu.cores}
    options = [Roofs(loops, threads, cpu.vector_bytes) for threads in teams]
    with ExitStack() as stack:
        for roofs in options:
            roofs.add_arithmetic(work.arithmetic, winner.image)
            stack.enter_context(roofs.streaming(work.footprint))
        stack.enter_context(timing_on(runner.device))
        _sample_in_turns(options, runner.sampler(winner), best_ms)
        call_ms = _empty_call_ms(winner, loops, runner)
    best = min(options, key=lambda roofs: roofs.start + max(roofs.arithmetic, roofs.memory))
    return _roofline(work, best, call_ms, cpu)


def _sample_in_turns(options: Sequence[Roofs], winner: Sampler, best_ms: float) -> None:
    """A roof from a slow spell would be too low, so the winner must show its speed beside it."""
    good, end = 0, time.monotonic() + _MOST_SECONDS
    while good < _GOOD_ROUNDS:
        turn_end = time.monotonic() + _TURN_SECONDS
        samples = [winner()]
        while len(samples) < _TURN_SAMPLES and time.monotonic() < turn_end:
            samples.append(winner())
        good += min(samples) <= _AS_FAST * best_ms
        for roofs in options:
            roofs.sample()
        if time.monotonic() > end:
            return


def _empty_call_ms(winner: Binary, loops: Path, runner: Runner) -> float:
    """With the winner's arguments, and on the clock that timed it."""
    empty = replace(winner, emitted=replace(winner.emitted, entry="tw_nothing"), image=loops)
    call = runner.bind(empty, in_order(runner.problem, runner.stopwatch.arrays))
    sample = CpuStopwatch({}, ()).sampler(call)
    return min(sample() for _ in range(_EMPTY_CALLS))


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
    roofs = Roofs(loops_for(footprint, cpu, cache), cpu.cores, cpu.vector_bytes)
    with roofs.streaming(footprint), timing_on(cpu_device()):
        roofs.sample()
        roofs.sample()
    return size / roofs.memory / 1e9
