"""Runs the index arithmetic of a loop nest on a fixed sample of its iterations, for estimates.

No array is touched. Each loop's counter takes a random value in each sample, but a short loop is
written out. What depends on data is unknown, and a branch on it is taken half the time.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from tilewright import ir
from tilewright.analysis.accesses import Kind
from tilewright.analysis.effects import assigned, variables_in
from tilewright.analysis.frequency import DATA_BRANCH_FREQUENCY
from tilewright.analysis.work import UNKNOWN_TRIPS, operations_in
from tilewright.diagnostics import Position
from tilewright.ir.build import conjuncts
from tilewright.ir.evaluate import Values, evaluate, is_static
from tilewright.ir.walk import bodies_of, expressions_of, operands

SAMPLES = 96
AT_EDGES = 32  # of those. They find what only the first or last row does, and count for little.
EDGE_WEIGHT = 1e-4
WRITTEN_OUT = 27  # trips of the short loops around a statement, together
LONG_LOOP = 16


@dataclass(frozen=True)
class Touch:
    """One access."""

    array: str
    kind: Kind
    size: int  # of an element
    addresses: Values | None  # by sample; None if data decides them
    active: Values  # the samples that make it
    count: float  # in the whole launch
    distinct: float  # elements, at most
    strides: Mapping[str, float]  # along the axes
    walks: bool  # it moves with a long serial loop
    position: Position | None


@dataclass
class Sample:
    size: int
    counts: dict[str, int]  # of the axes, which are the outermost parallel loops
    counters: dict[str, Values]
    touches: list[Touch] = field(default_factory=list)
    operations: float = 0.0


@dataclass(frozen=True)
class _Place:
    weights: Values  # how many runs of the statement each sample stands for
    trips: Mapping[str, float]  # of the loops around it
    copies: int = 1


def sample_of(nest: ir.Kernel, lengths: Mapping[str, int]) -> Sample:
    walk = _Walk(nest, lengths)
    weights = np.where(np.arange(SAMPLES) < AT_EDGES, EDGE_WEIGHT, 1.0)
    weights = np.tile(weights, walk.sample.size // SAMPLES)
    walk.block(nest.body, _Place(weights / weights.sum(), {}))
    return walk.sample


def _axes(body: ir.Body) -> Iterator[ir.For]:
    for stmt in body:
        if isinstance(stmt, ir.If):
            yield from _axes(stmt.then)
        elif isinstance(stmt, ir.For) and stmt.binding.is_parallel and stmt.fixed_trips:
            yield stmt
            inner = [it for it in stmt.body if bodies_of(it)]
            yield from _axes(tuple(inner)) if len(inner) == 1 else ()
            return


class _Walk:
    """The samples are repeated for each axis, one step further along it, to give strides."""

    def __init__(self, nest: ir.Kernel, lengths: Mapping[str, int]) -> None:
        self.lengths, self.random = lengths, np.random.default_rng(0)
        counts = {loop.counter.name: max(loop.fixed_trips or 1, 1) for loop in _axes(nest.body)}
        self.sample = Sample(SAMPLES * (len(counts) + 1), counts, {})
        for number, (axis, count) in enumerate(counts.items(), 1):
            counter = self.drawn(count)
            own = counter[number * SAMPLES : (number + 1) * SAMPLES]
            own[:] = np.where(own + 1 < count, own + 1, np.maximum(own - 1, 0))
            self.sample.counters[axis] = counter
        self.values: dict[str, Values] = {}
        self.sources: dict[str, set[str]] = {}  # the counters on which each value depends
        self.tables = {it.name: np.array(it.values) for it in nest.buffers if it.values}

    def drawn(self, count: Values | int) -> Values:
        shares = self.random.random(SAMPLES)
        shares[:AT_EDGES] = self.random.choice([0.0, 0.5, 1 - 1e-12], AT_EDGES)
        return (np.tile(shares, self.sample.size // SAMPLES) * count).astype(np.int64)

    def value(self, expr: ir.Expr) -> Values | None:
        if not is_static(expr, self.values, self.tables):
            return None
        return np.broadcast_to(evaluate(expr, self.values, self.tables), self.sample.size)

    def counters_in(self, expr: ir.Expr) -> set[str]:
        return set[str]().union(*(self.sources.get(name, ()) for name in variables_in(expr)))

    def forget(self, body: ir.Body) -> None:
        for name in assigned(body):
            self.values.pop(name, None)

    def block(self, body: ir.Body, place: _Place) -> None:
        for stmt in body if place.weights.any() else ():
            for expr in expressions_of(stmt):
                self.loads(expr, place, stmt)
            if isinstance(stmt, ir.Assign | ir.Store | ir.Atomic):
                self.sample.operations += operations_in(stmt.value) * place.weights.sum()
            match stmt:
                case ir.Assign(target, value):
                    self.assign(target.name, value, place)
                case ir.Store(array, index, value):
                    self.touch(ir.Load(array, index, _scalar(value)), "store", place, stmt)
                case ir.Atomic(_, array, index, value):
                    self.touch(ir.Load(array, index, _scalar(value)), "atomic", place, stmt)
                    self.forget((stmt,))
                case ir.If(condition, then, otherwise):
                    taken, left = self.sides(condition, place)
                    self.block(then, taken)
                    self.block(otherwise, left)
                case ir.For():
                    self.loop(stmt, place)
                case ir.While(_, inner):
                    self.block(inner, replace(place, weights=place.weights * UNKNOWN_TRIPS))
                case _:
                    self.forget((stmt,))
                    for inner in bodies_of(stmt):
                        self.block(inner, place)

    def assign(self, name: str, expr: ir.Expr, place: _Place) -> None:
        self.sources[name] = self.counters_in(expr)
        if _scalar(expr).is_float or (value := self.value(expr)) is None:
            self.values.pop(name, None)
        else:
            self.values[name] = np.where(place.weights > 0, value, self.values.get(name, value))

    def sides(self, condition: ir.Expr, place: _Place) -> tuple[_Place, _Place]:
        share = np.ones(self.sample.size)
        for value in map(self.value, conjuncts(condition)):
            share = share * (DATA_BRANCH_FREQUENCY if value is None else value)
        taken = place.weights * share
        return replace(place, weights=taken), replace(place, weights=place.weights - taken)

    def loop(self, loop: ir.For, place: _Place) -> None:
        name, fixed = loop.counter.name, loop.fixed_trips
        if fixed and not loop.binding.is_parallel and fixed * place.copies <= WRITTEN_OUT:
            for trip in range(fixed):
                self.values[name], self.sources[name] = np.full(self.sample.size, trip), set()
                self.block(loop.body, replace(place, copies=place.copies * fixed))
            return
        known = self.value(loop.count)
        count = UNKNOWN_TRIPS if known is None else np.maximum(known, 0)
        self.values[name] = self.sample.counters.get(name, self.drawn(count))
        self.sources[name] = {name}
        trips = {**place.trips, name: float(np.mean(count))}
        self.block(loop.body, _Place(place.weights * count, trips, place.copies))

    def loads(self, expr: ir.Expr, place: _Place, stmt: ir.Stmt) -> None:
        if isinstance(expr, ir.Load):
            self.touch(expr, "load", place, stmt)
        places = [place] * len(parts := operands(expr))
        if isinstance(expr, ir.Select):
            places[1:] = self.sides(expr.condition, place)
        for part, own in zip(parts, places, strict=True):
            self.loads(part, own, stmt)

    def touch(self, element: ir.Load, kind: Kind, place: _Place, stmt: ir.Stmt) -> None:
        if element.array not in self.lengths or not (active := place.weights > 0).any():
            return
        count, moving = float(place.weights.sum()), self.counters_in(element.index)
        distinct, strides = count, {}
        if (addresses := self.value(element.index)) is not None:
            addresses = addresses.astype(np.float64)
            distinct = min(count, prod(place.trips.get(name, 1) for name in moving))
            base, *stepped = addresses.reshape(-1, SAMPLES)
            steps = np.sort(np.abs(np.array(stepped).reshape(-1, SAMPLES) - base))[:, SAMPLES // 2]
            strides = {a: float(it) for a, it in zip(self.sample.counts, steps, strict=True) if it}
        walks = any(place.trips.get(n, 1) >= LONG_LOOP for n in moving - self.sample.counts.keys())
        figures = count, max(distinct, 1), strides, walks, stmt.position
        size = element.type.size
        self.sample.touches.append(Touch(element.array, kind, size, addresses, active, *figures))


def _scalar(expr: ir.Expr) -> ir.Scalar:
    assert isinstance(expr.type, ir.Scalar)
    return expr.type
