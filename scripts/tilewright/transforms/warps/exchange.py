"""Turns scattered additions into messages, which the warp that keeps an element gathers.

    for r { total[a[r]] -= q;  total[b[r]] += 2 * q }
becomes
    for r { buffer[slot[r]] = q }
and, a round later,
    for k { for e < count[k] { total[k] += factor[k][e] * buffer[source[k][e]] } }

Rounds fill the two halves of the buffer in turn, so one barrier a round is enough.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tilewright.analysis.effects import assigned, variables_in
from tilewright.ir import Assign, Binary, Body, Expr, For, If, Load, Scalar, Stmt, Store, Unary, Var
from tilewright.ir.build import scalar_of, zero
from tilewright.ir.evaluate import Values
from tilewright.transforms.errors import Illegal
from tilewright.transforms.warps.dataflow.graph import Graph, Stage, Task
from tilewright.transforms.warps.dataflow.static import Rows, starts_of
from tilewright.transforms.warps.dataflow.sums import added_by
from tilewright.transforms.warps.indices import plus, small, spaced

_LONG_LIST = 6  # Lists that average this many entries are gathered four at a time, not two.
_ZERO_SLOT = 0  # the slot that holds a zero, to pad lists with

# By round and element, each term's slot and factor.
_Lists = dict[tuple[int, int], list[tuple[int, float]]]


@dataclass(frozen=True)
class _Terms:
    """The additions that one statement makes."""

    array: str
    trips: Values
    elements: Values
    offsets: Values  # of the message, among those of its trip
    factors: Values


def messages_per_trip(graph: Graph, task: Task) -> int:
    return _Sender(graph, task, "", "").width


def exchanged(graph: Graph, stage: Stage, slots: int) -> Stage:
    types = {graph.arrays[array].type for task in stage.tasks for array in task.scattered}
    if not types:
        return stage
    if len(types) > 1:
        raise Illegal("one stage scatters sums of several types")
    (type,) = types
    widths = [messages_per_trip(graph, task) for task in stage.tasks]
    total = sum(task.count * width for task, width in zip(stage.tasks, widths, strict=True))
    half = total if total <= slots else max(slots // 2, *widths)
    buffer = graph.new_array("messages", type, 1 + min(total, 2 * half))
    once = graph.names.variable("once", Scalar.I32)
    tasks = [Task(buffer, once, 1, (Store(buffer, small(_ZERO_SLOT), zero(type)),))]
    lists: dict[str, _Lists] = defaultdict(lambda: defaultdict(list))
    places = _Places(half)
    for task, width in zip(stage.tasks, widths, strict=True):
        if not task.scattered:
            tasks.append(task)
            continue
        rounds, firsts = zip(*(places.take(width) for _ in range(task.count)), strict=True)
        table = graph.new_table("first_slot", np.array(firsts, np.int32))
        sender = _Sender(graph, task, buffer, table)
        tasks.append(replace(task, body=sender.body, scattered=frozenset(), rounds=rounds))
        for terms in sender.terms:
            columns = (terms.trips, terms.elements, terms.offsets, terms.factors)
            for trip, element, offset, factor in zip(*(c.tolist() for c in columns), strict=True):
                if 0 <= element < graph.size(terms.array):
                    entry = (firsts[trip] + offset, factor)
                    lists[terms.array][rounds[trip] + 1, element].append(entry)
    tasks += [_gathering(graph, array, buffer, entries) for array, entries in lists.items()]
    return replace(stage, tasks=tuple(tasks))


class _Places:
    """Hands out the slots of one half of the buffer after the other."""

    def __init__(self, half: int) -> None:
        self.half, self.round, self.taken = half, 0, 0

    def take(self, width: int) -> tuple[int, int]:
        if self.taken + width > self.half:
            self.round, self.taken = self.round + 1, 0
        self.taken += width
        return self.round, 1 + self.round % 2 * self.half + self.taken - width


class _Sender:
    """Rewrites a task to send messages, and notes the terms that they stand for."""

    def __init__(self, graph: Graph, task: Task, buffer: str, first_slots: str) -> None:
        self.task, self.buffer = task, buffer
        self.first = Load(first_slots, task.counter, Scalar.I32)
        self.width = 0
        self.terms: list[_Terms] = []
        self.sent: dict[Expr, Expr] = {}  # the offsets of variables that have not changed since
        self.early: list[Stmt] = []
        self.changing: set[str] = set()
        body: list[Stmt] = []
        for stmt in task.body:
            self.changing = set(assigned((stmt,)))
            self.sent = {v: at for v, at in self.sent.items() if not self.changes(v)}
            new = self.block((stmt,), graph.rows(task), [])
            body += [*self.early, *new]
            self.early = []
        self.body = tuple(body)

    def changes(self, expr: Expr) -> bool:
        return not self.changing.isdisjoint(variables_in(expr))

    def block(self, body: Body, rows: Rows, loops: list[tuple[Var, int]]) -> Body:
        return tuple(new for stmt in body for new in self.statement(stmt, rows, loops))

    def statement(self, stmt: Stmt, rows: Rows, loops: list[tuple[Var, int]]) -> Iterator[Stmt]:
        match stmt:
            case Store(array) if array in self.task.scattered and (term := added_by(stmt)):
                yield from self.send(stmt, term, rows, loops)
            case If(condition, then, otherwise):
                then = self.block(then, rows.where(condition), loops)
                otherwise = self.block(otherwise, rows.where(condition, False), loops)
                if then or otherwise:
                    yield replace(stmt, then=then, otherwise=otherwise)
            case For() if rows.enters(stmt):
                longest = int(rows.counts(stmt).max(initial=0))
                inner = self.block(stmt.body, rows.inside(stmt), [*loops, (stmt.counter, longest)])
                if inner:
                    yield replace(stmt, body=inner)
            case _:
                yield stmt

    def send(
        self, store: Store, term: Expr, rows: Rows, loops: list[tuple[Var, int]]
    ) -> Iterator[Stmt]:
        sign, factors = _factors(term)
        fixed = [factor for factor in factors if rows.knows(factor)]
        varying = [factor for factor in factors if factor not in fixed] or [fixed.pop()]
        message = reduce(lambda left, right: Binary("*", left, right), varying)
        if isinstance(message, Var) and not self.changes(message):
            if message not in self.sent:
                self.sent[message] = self.reserve([])
                self.early.append(Store(self.buffer, plus(self.first, self.sent[message]), message))
            offset = self.sent[message]
        else:
            offset = self.reserve(loops)
            yield Store(self.buffer, plus(self.first, offset), message)
        scale = np.prod([np.full(len(rows), float(sign)), *map(rows.values, fixed)], axis=0)
        columns = (rows.trips, rows.values(store.index), rows.values(offset), scale)
        self.terms.append(_Terms(store.array, *(column[rows.reached] for column in columns)))

    def reserve(self, loops: list[tuple[Var, int]]) -> Expr:
        offset, size = small(0), 1
        for counter, longest in loops:
            offset, size = spaced(offset, longest, counter), size * longest
        self.width += size
        return plus(offset, self.width - size)


def _factors(term: Expr) -> tuple[int, list[Expr]]:
    match term:
        case Unary("-", operand):
            sign, factors = _factors(operand)
            return -sign, factors
        case Binary("*", left, right):
            first, second = _factors(left), _factors(right)
            return first[0] * second[0], first[1] + second[1]
    return 1, [term]


def _gathering(graph: Graph, array: str, buffer: str, lists: _Lists) -> Task:
    type, names = scalar_of(graph.arrays[array].type), graph.names
    keys = sorted(lists)
    width = 4 if sum(map(len, lists.values())) >= _LONG_LIST * len(lists) else 2
    padded = [lists[key] + [(_ZERO_SLOT, 1.0)] * (-len(lists[key]) % width) for key in keys]
    counts = np.array([len(entries) // width for entries in padded], np.int32)
    slots, factors = zip(*(entry for entries in padded for entry in entries), strict=True)
    sources = graph.new_table("sources", np.array(slots, np.int32))
    scales = graph.new_table("factors", np.array(factors, type.value))
    trip, group = names.variable("list", Scalar.I32), names.variable("group", Scalar.I32)
    total = names.variable(f"{array}_total", type)
    row = plus(graph.looked_up("starts", starts_of(counts).tolist(), trip), group)
    additions = []
    for place in range(width):
        index = spaced(row, width, place)
        message: Expr = Load(buffer, graph.entry(sources, index), type)
        if any(factor != 1 for factor in factors):
            message = Binary("*", graph.entry(scales, index), message)
        additions.append(Assign(total, Binary("+", total, message)))
    element = graph.looked_up("elements", [element for _, element in keys], trip)
    body = (
        Assign(total, Load(array, element, type)),
        For(group, graph.looked_up("counts", counts.tolist(), trip), tuple(additions), unroll=0),
        Store(array, element, total),
    )
    rounds = tuple(number for number, _ in keys)
    return Task(f"gather_{array}", trip, len(keys), body, rounds=rounds)
