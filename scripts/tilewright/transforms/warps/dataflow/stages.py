"""Groups tasks that don't depend on each other into stages, in the order of the source."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce

from tilewright.analysis.effects import assigned, exposed
from tilewright.ir import Assign, Binary, Body, Expr, Load, Store
from tilewright.ir.build import integer, scalar_of, zero
from tilewright.transforms.nests import renamed
from tilewright.transforms.warps.dataflow.footprint import Footprint, footprint, footprint_of_warps
from tilewright.transforms.warps.dataflow.graph import Cell, Graph, Stage, Task
from tilewright.transforms.warps.dataflow.partition import Piece


@dataclass
class _Effects:
    reads: set[Cell] = field(default_factory=set)
    writes: set[Cell] = field(default_factory=set)
    adds: set[Cell] = field(default_factory=set)

    @staticmethod
    def of(found: Footprint) -> _Effects:
        return _Effects(*(set().union(*sets) for sets in (found.reads, found.writes, found.adds)))

    def conflicts_with(self, other: _Effects) -> bool:
        return bool(
            self.writes & (other.reads | other.writes | other.adds)
            or self.reads & (other.writes | other.adds)
            or self.adds & (other.reads | other.writes)
        )

    def include(self, other: _Effects) -> None:
        self.reads |= other.reads
        self.writes |= other.writes
        self.adds |= other.adds


def _variables(names: Iterable[str]) -> set[Cell]:
    return {(name, 0) for name in names}


def staged(graph: Graph, pieces: list[Piece], warps: int) -> list[Stage]:
    stages, of_tasks, of_repeated = [Stage()], _Effects(), _Effects()
    for piece in pieces:
        if isinstance(piece, Task):
            piece, effects = _examined(graph, piece)
            is_chain = bool(piece.rounds)
            apart = stages[-1].is_chain or (is_chain and bool(stages[-1].tasks))
            apart |= effects.conflicts_with(of_repeated)
        else:
            effects = _Effects.of(footprint_of_warps(graph, piece, 1))
            in_arrays = _Effects(set(effects.reads))
            effects.include(_Effects(_variables(exposed(piece)), _variables(assigned(piece))))
            apart = False
        if apart or effects.conflicts_with(of_tasks):
            stages.append(Stage())
            of_tasks, of_repeated = _Effects(), _Effects()
        last = stages[-1]
        if isinstance(piece, Task):
            stages[-1] = replace(last, tasks=(*last.tasks, piece), is_chain=is_chain)
            of_tasks.include(effects)
        else:
            stages[-1] = replace(last, before=last.before + piece)
            of_repeated.include(in_arrays)
    return _with_partial_sums(graph, stages, warps)


def _examined(graph: Graph, task: Task) -> tuple[Task, _Effects]:
    found = footprint(graph, task)
    if any(_levels(found)):
        task = replace(task, scattered=frozenset())
        found = footprint(graph, task)
        task = replace(task, rounds=tuple(_levels(found)))
    effects, sums = _Effects.of(found), {total.name for total in task.sums}
    effects.include(_Effects(_variables(exposed(task.body) - sums), adds=_variables(sums)))
    return task, effects


def _levels(found: Footprint) -> list[int]:
    """The first round in which each trip can run."""
    written: dict[Cell, int] = {}
    read: dict[Cell, int] = {}
    levels = []
    for reads, writes in zip(found.reads, found.writes, strict=True):
        earlier = [written.get(cell, -1) for cell in reads | writes]
        level = 1 + max([-1, *earlier, *(read.get(cell, -1) for cell in writes)])
        written |= dict.fromkeys(writes, level)
        read |= {cell: max(level, read.get(cell, 0)) for cell in reads}
        levels.append(level)
    return levels


def _with_partial_sums(graph: Graph, stages: list[Stage], warps: int) -> list[Stage]:
    """Each warp sums its own trips. In the next stage, each adds up the parts of all."""
    done: list[Stage] = []
    totals: Body = ()
    for stage in stages:
        before, after, tasks = totals + stage.before, stage.after, stage.tasks
        totals = ()
        for total in dict.fromkeys(total for task in tasks for total in task.sums):
            type = scalar_of(total.type)
            part = graph.names.variable(f"{total.name}_part", type)
            parts = graph.new_array(f"{total.name}_parts", type, warps)
            tasks = tuple(
                replace(
                    task,
                    body=renamed(task.body, {total.name: part}),
                    sums=tuple(part if old == total else old for old in task.sums),
                )
                for task in tasks
            )
            before += (Assign(part, zero(type)),)
            after += (Store(parts, graph.warp, part),)
            terms: list[Expr] = [Load(parts, integer(warp), type) for warp in range(warps)]
            totals += (Assign(total, reduce(lambda a, b: Binary("+", a, b), [total, *terms])),)
        done.append(replace(stage, before=before, tasks=tasks, after=after))
    return done
