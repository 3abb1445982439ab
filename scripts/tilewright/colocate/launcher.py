"""Runs kernels side by side as their plan says, and shares out again when one comes or goes."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from pathlib import Path
from threading import Lock
from typing import Any

from tilewright.backends import divisible_class
from tilewright.backends.interface.divisible import Lane, Partition
from tilewright.colocate.shares import lay_out
from tilewright.colocate.turns import Turns
from tilewright.diagnostics import ConfigError
from tilewright.export.call import TunedKernel
from tilewright.export.loading import load_best
from tilewright.export.staleness import refuse_outdated
from tilewright.problem.expressions import nearest
from tilewright.records.layout import TargetFiles
from tilewright.records.sharing import (
    IN_TURN,
    OUT_OF_DATE,
    TOGETHER,
    MemberRow,
    ShareRow,
    arrangements_path,
    ladder_path,
    outdated_kernels,
    plan_path,
    stored_variants,
)
from tilewright.records.tables import read_provenance, read_table

Variants = Mapping[str, Mapping[str, Callable[..., None]]]  # by kernel and variant

_EVERYONE = ""  # owns the one lane of kernels that run in turn


@dataclass(frozen=True)
class Seat:
    variant: str
    slots: tuple[int, ...]


class SharedDevice:
    """Each kernel joins, from a thread of its own, for as long as it has work."""

    def __init__(
        self,
        plan: Sequence[MemberRow],
        ladders: Mapping[str, Sequence[ShareRow]],
        loaded: Variants,
        partition: Partition,
    ) -> None:
        self._plan = {row.kernel: Seat(str(row.variant), row.slots) for row in plan}
        self._ladders, self._loaded, self._partition = ladders, loaded, partition
        self._turns = Turns() if plan[0].arrangement == IN_TURN else None
        self._lanes: dict[str, tuple[tuple[int, ...], Lane]] = {}
        self._joining, self._calling = Lock(), {kernel: Lock() for kernel in self._plan}
        self.seats: Mapping[str, Seat] = {}  # of the kernels that have joined

    @contextmanager
    def join(self, kernel: str) -> Iterator[Callable[..., None]]:
        """Gives the kernel as a function of the original's arguments, which waits for its end."""
        if kernel not in self._plan:
            raise ValueError(f"the plan has no kernel `{kernel}`. {nearest(kernel, self._plan)}")
        with self._joining:
            if kernel in self.seats:
                raise ValueError(f"`{kernel}` has joined already")
            self.seats = self._seat({*self.seats, kernel})
        try:
            yield partial(self._call, kernel)
        finally:
            with self._calling[kernel], self._joining:
                self.seats = self._seat(self.seats.keys() - {kernel})
                self._close_lane(kernel)
                if not self.seats:
                    self._close_lane(_EVERYONE)

    def _call(self, kernel: str, /, *arguments: Any, **globals: Any) -> None:
        with self._calling[kernel]:
            if not (seat := self.seats.get(kernel)):
                raise ValueError(f"`{kernel}` is called after it has left")
            call = partial(self._loaded[kernel][seat.variant], *arguments, **globals)
            if self._turns is None:
                self._lane(kernel, seat.slots).run(call)
                return
            with self._turns.turn(kernel):
                self._lane(_EVERYONE, seat.slots).run(call)

    def _lane(self, owner: str, slots: tuple[int, ...]) -> Lane:
        if owner in self._lanes and self._lanes[owner][0] != slots:
            self._close_lane(owner)
        if owner not in self._lanes:
            self._lanes[owner] = slots, self._partition.lane(slots)
        return self._lanes[owner][1]

    def _close_lane(self, owner: str) -> None:
        if owner in self._lanes:
            self._lanes.pop(owner)[1].close()

    def _seat(self, present: Collection[str]) -> dict[str, Seat]:
        """Free slots go to those present, in proportion to their planned shares."""
        planned = {kernel: seat for kernel, seat in self._plan.items() if kernel in present}
        if len(planned) in (0, len(self._plan)):
            return planned
        slots = len(self._partition.sizes)
        counts = {kernel: len(seat.slots) for kernel, seat in planned.items()}
        while sum(counts.values()) < slots:
            counts[min(counts, key=lambda k: (counts[k] + 0.5) / len(planned[k].slots))] += 1
        seats = {}
        for kernel, own in zip(counts, lay_out(list(counts.values()), slots), strict=True):
            is_as_planned = len(own) == len(planned[kernel].slots) and len(planned) > 1
            fastest = None if is_as_planned else self._fastest(kernel, len(own))
            seats[kernel] = Seat(fastest or planned[kernel].variant, own)
        return seats

    def _fastest(self, kernel: str, count: int) -> str | None:
        rows = [row for row in self._ladders.get(kernel, ()) if row.slots == count]
        return min(rows, key=lambda row: row.ms or inf).variant if rows else None


def open_plan(results: Path, group: str, target: str) -> SharedDevice:
    rows = _arrangements(results, group, target)
    plan = [row for row in rows if row.chosen]
    if plan[0].status == "failed":
        raise ConfigError(f"`{group}` has no plan for `{target}`: {plan[0].message}")
    if outdated := outdated_kernels(results, group, target):
        cause = f"`{outdated[0]}` has changed since `{group}` was planned"
        raise ConfigError(cause, hint="Run Tilewright on all of the group's kernels.")
    for row in plan:
        refuse_outdated(TargetFiles(results, row.kernel, target))
    ladders, loaded = load_variants(results, [row.kernel for row in plan], target, load_best)
    if lost := [row.kernel for row in rows if row.variant not in loaded[row.kernel]]:
        cause = f"`{lost[0]}` was tuned for other shares since `{group}` was planned"
        raise ConfigError(cause, hint="Run Tilewright on all of the group's kernels.")
    sizes = tuple(read_provenance(arrangements_path(results, group, target))["slots"])
    partition = divisible_class(target).partition(sizes)
    if partition.sizes != sizes:
        cause = partition.obstacle or "this device is not the one that was planned for"
        warnings.warn(f"{cause}, so `{group}` runs unrestricted", RuntimeWarning, stacklevel=3)
        whole = tuple(range(len(partition.sizes)))
        fallback = IN_TURN if plan[0].arrangement == IN_TURN else TOGETHER
        plan = [replace(row, slots=whole) for row in rows if row.arrangement == fallback]
        ladders = {}
    return SharedDevice(plan, ladders, loaded, partition)


def load_variants(
    results: Path, kernels: Sequence[str], target: str, load: Callable[[Path], TunedKernel]
) -> tuple[dict[str, list[ShareRow]], Variants]:
    """Each kernel's stored variants: their rows, and their code, built for this device."""
    ladders, loaded = {}, {}
    for kernel in kernels:
        files = TargetFiles(results, kernel, target)
        ladders[kernel] = [r for r in read_table(ladder_path(files), ShareRow) if r.tuned_share]
        names = {row.variant for row in ladders[kernel]}
        loaded[kernel] = {name: load(stored_variants(files) / name) for name in names}
    return ladders, loaded


def _arrangements(results: Path, group: str, target: str) -> list[MemberRow]:
    groups = sorted(path.name for path in (results / "sharing").glob("*"))
    if group not in groups:
        raise ConfigError(f"{results} has no sharing plan `{group}`", hint=nearest(group, groups))
    chosen = {row.target: row for row in read_table(plan_path(results, group), MemberRow)}
    targets = sorted(chosen)
    if target not in targets:
        raise ConfigError(f"`{group}` has no plan for `{target}`", hint=nearest(target, targets))
    if (message := chosen[target].message).startswith(OUT_OF_DATE):
        raise ConfigError(f"`{group}` has no current plan for `{target}`. {message}")
    return read_table(arrangements_path(results, group, target), MemberRow)
