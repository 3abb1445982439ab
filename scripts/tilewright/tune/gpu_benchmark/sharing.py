"""Measures a group that shares the GPU, with the ladder, the model and the launcher of `colocate`.

There is no planner here. So the ladder has only the variants that were best alone, and the plans
are found by trying every choice of shares on the model.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

from tilewright.backends.interface.compiler import Binary
from tilewright.colocate import timing
from tilewright.colocate.arrangements import arrangements_of, choose
from tilewright.colocate.exhaustive import plans_by_enumeration
from tilewright.colocate.ladder import CARRIED, Ladder, Times
from tilewright.colocate.session import FAILURES, run_together
from tilewright.colocate.shares import bandwidth_taken
from tilewright.diagnostics import KernelError
from tilewright.problem.spec import SharingSpec
from tilewright.records.gpu_benchmark import KernelResult, SharingResult
from tilewright.records.sharing import IN_TURN, ShareRow
from tilewright.schedule.variants import Variant
from tilewright.tune.gpu_benchmark import on_device
from tilewright.tune.gpu_benchmark.on_device import Subject
from tilewright.tune.gpu_benchmark.sweep import SET_UP_SECONDS, Sweep

Result = TypeVar("Result")
Stored = Mapping[str, Mapping[str, Binary]]  # by kernel and variant


def measure_group(
    group: SharingSpec, sweeps: Mapping[str, Sweep], results: Mapping[str, KernelResult], key: str
) -> list[SharingResult]:
    """A row for each arrangement. Raises `UserError`, or one of `FAILURES`."""
    ladders = {name: _ladder(sweeps[name], results[name].variant) for name in group.kernels}
    stored = {
        name: {row.variant: sweeps[name].binary(sweeps[name].variants[row.variant]) for row in rows}
        for name, rows in ladders.items()
    }
    fastest_ms = {name: results[name].best_ms or 0.0 for name in group.kernels}
    session = _Session([sweeps[name] for name in group.kernels], stored, fastest_ms)
    planned = arrangements_of(group, "cuda", ladders, session.sizes, plans_by_enumeration)
    arrangements = run_together(session, planned, 0.0)
    chosen = choose(group, arrangements)
    in_turn = next(one[0].total for one in arrangements if one[0].arrangement == IN_TURN)
    # Kernels in turn can't add up to more, and the launcher's own cost must not flatter a plan.
    baseline = max(in_turn or 0.0, sum(group.weights.values()) / len(group.kernels))
    return [
        SharingResult(
            group.name,
            one[0].device,
            key,
            one[0].arrangement,
            chosen=one is chosen,
            variants=tuple(str(row.variant) for row in one),
            shares=tuple(row.share or 0 for row in one),
            throughputs=tuple(row.throughput for row in one if row.throughput is not None),
            predicted_total=one[0].predicted_total,
            total=one[0].total,
            total_low=one[0].total_low,
            total_high=one[0].total_high,
            over_in_turn=one[0].total and one[0].total / baseline,
            message=one[0].message or session.obstacle,
        )
        for one in arrangements
    ]


def _ladder(sweep: Sweep, winner: str) -> list[ShareRow]:
    """The rows of the variants that win on a share."""
    session, target = _Session([sweep], {}, {}), sweep.machine.target

    def time(variants: Sequence[Variant], count: int) -> Times:
        times = {}
        for name in (variant.name for variant in variants):
            binary = sweep.binary(sweep.variants[name])
            try:
                times[name] = session.call(timing.time_alone, binary, count, None)
            except FAILURES as error:
                raise KernelError(f"`{name}` fails on {count} slot(s): {error}") from None
        return times

    names = dict.fromkeys([winner, *(one.name for one in sweep.ranking("plain", "warps"))])
    ladder = Ladder(len(session.sizes), lambda _: [], time)
    winners = ladder.climb([Variant(name, None, (), {}, 0.0) for name in names][:CARRIED], 0, 0)
    shares, moved = list(accumulate(session.sizes)), sweep.kernel.outlines[0].inputs.bytes
    return [
        ShareRow(
            variant=name,
            device=target.device,
            slots=count,
            share=share,
            median_ms=(ms := ladder.table[count][name]),
            bandwidth=bandwidth_taken(target, share, moved, ms, target.memory_gb_per_s),
            tuned_share=shares[rung - 1],
            is_solo_winner=name == winner,
        )
        for count, share in enumerate(shares, 1)
        for name, rung in winners.items()
    ]


class _Session:
    """As `colocate.session.Session`, on the benchmark's own worker and by its deadline."""

    def __init__(
        self, sweeps: Sequence[Sweep], stored: Stored, fastest_ms: Mapping[str, float]
    ) -> None:
        self._machine, self._patience = sweeps[0].machine, sum(one.patience for one in sweeps)
        job = _set_up, [sweep.subject() for sweep in sweeps], stored, fastest_ms
        self._set_up = partial(self._machine.call, *job, seconds=SET_UP_SECONDS)
        self.sizes, self.obstacle = self._set_up()

    def call(self, function: Callable[..., Result], *arguments: Any, run_ms: float = 0) -> Result:
        try:
            return self._machine.call(function, *arguments, seconds=self._patience)
        except FAILURES:
            self._machine.free_gpu()  # Wrong code may have written anywhere.
            self._set_up()
            raise


def _set_up(
    subjects: Sequence[Subject], stored: Stored, fastest_ms: Mapping[str, float]
) -> tuple[tuple[int, ...], str]:
    on_device.prepare(*subjects)
    workloads = dict(on_device.loaded)
    slots = timing.use(workloads, subjects[0].target)
    calls = {
        kernel: {name: workloads[kernel].bind(binary) for name, binary in binaries.items()}
        for kernel, binaries in stored.items()
    }
    timing.use_calls(calls, fastest_ms)
    return slots
