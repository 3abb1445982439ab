"""The launches that a program makes at its configured scalars. It serves estimates, not proofs.

No array is touched. Where a loaded value decides a branch, both sides are taken, and a loop that
tests for convergence is taken to run `UNKNOWN_TRIPS` times at most.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from math import ceil

from tilewright import ir
from tilewright.analysis.effects import assigned, variables_in
from tilewright.analysis.programs.pointers import launches_in
from tilewright.ir.build import conjuncts
from tilewright.ir.evaluate import evaluate, is_static
from tilewright.ir.walk import contains, expressions_of, nodes_of, rewrite

UNKNOWN_TRIPS = 32
MOST_TRIPS = 4096  # of all loops together; the rest is taken to be more of the same
FEWEST_TRIPS = 128  # that an outermost loop is followed for all the same
Number = int | float


@dataclass(frozen=True)
class Event:
    """One launch."""

    site: str  # its kernel's name
    values: Mapping[str, Number]  # of the host's variables
    pointers: Mapping[str, str]  # the array that each names
    after_host_access: bool  # the host has needed an array since the launch before
    weight: float = (
        1.0  # the launches that it stands for, where its loop was not followed to the end
    )


@dataclass(frozen=True)
class Trace:
    events: list[Event] = field(default_factory=list)
    untaken: dict[str, Event] = field(default_factory=dict)  # by site, if its branch were taken


@dataclass
class _State:
    values: dict[str, Number]
    pointers: dict[str, str] = field(default_factory=dict)
    guessed: set[str] = field(default_factory=set)
    is_taken: bool = True

    def copy(self) -> "_State":
        return _State(dict(self.values), dict(self.pointers), set(self.guessed), self.is_taken)


def trace_of(program: ir.Kernel, scalars: Mapping[str, Number]) -> Trace:
    """For a program in normal form."""
    walk = _Walk()
    walk.block(program.body, _State(dict(scalars)))
    return walk.trace


def value_of(expr: ir.Expr, values: Mapping[str, Number]) -> Number:
    """What the host's variables don't decide is taken to be 1."""
    if (plain := _plain_value(expr, values)) is not None:
        return plain

    def known(node: ir.Expr) -> ir.Expr:
        if isinstance(node, ir.Size):
            return ir.Const(node.example, node.type)
        if isinstance(node, ir.Call) and node.function in _ROUNDINGS:
            return _rounded(node, values)
        assert isinstance(node.type, ir.Scalar)
        return node if is_static(node, values.keys(), set()) else ir.Const(1, node.type)

    number: Number = evaluate(rewrite(expr, known), values, {}).item()
    return number


def _plain_value(expr: ir.Expr, values: Mapping[str, Number]) -> int | None:
    """A short cut for the integers that most host code consists of, where nothing wraps."""
    match expr:
        case ir.Const(value):
            found: Number | None = value
        case ir.Var(name):
            found = values.get(name)
        case ir.Cast(operand):
            found = _plain_value(operand, values)
        case ir.Binary(op, left, right) if op in _PLAIN:
            a, b = _plain_value(left, values), _plain_value(right, values)
            if a is None or b is None or (op in "/%" and (a < 0 or b <= 0)):
                return None
            found = _PLAIN[op](a, b)
        case _:
            return None
    return found if isinstance(found, int) and found in _range_of(expr.type) else None


@cache
def _range_of(type: ir.Scalar) -> range:
    if type is ir.Scalar.BOOL:
        return range(2)
    return range(type.limits[0], type.limits[1] + 1) if type.is_integer else range(0)


_PLAIN: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"/": operator.floordiv, "%": operator.mod, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_ROUNDINGS = {"ceil": -1, "floor": 1}


def _rounded(call: ir.Call, values: Mapping[str, Number]) -> ir.Const:
    sign = _ROUNDINGS[call.function]
    assert isinstance(call.type, ir.Scalar)
    return ir.Const(sign * (sign * value_of(call.arguments[0], values) // 1), call.type)


def _trips_left(loop: ir.While, before: Mapping[str, Number], now: Mapping[str, Number]) -> int:
    """If the sides of its test go on closing in as they did in the last trip."""
    found = []
    for test in conjuncts(loop.condition):
        if isinstance(test, ir.Binary) and test.op in ("<", "<=", ">", ">=", "!="):
            was, gap = (
                abs(value_of(test.left, values) - value_of(test.right, values))
                for values in (before, now)
            )
            if was > gap:
                found.append(ceil(gap / (was - gap)) + (test.op in ("<=", ">=")))
    return min(found, default=0)


class _Walk:
    def __init__(self) -> None:
        self.trace, self.seen = Trace(), set[str]()
        self.trips, self.depth, self.has_accessed = 0, 0, False
        self.loading: dict[int, bool] = {}  # by the `id` of a statement

    def block(self, body: ir.Body, state: _State) -> None:
        for stmt in body:
            if (loads := self.loading.get(id(stmt))) is None:
                loads = any(isinstance(node, ir.Load) for node in nodes_of(stmt))
                self.loading[id(stmt)] = loads
            self.has_accessed |= loads or isinstance(stmt, ir.Store | ir.Memcpy | ir.Memset)
            match stmt:
                case ir.Assign(target, value):
                    is_guess = loads or not state.guessed.isdisjoint(variables_in(value))
                    state.values[target.name] = value_of(value, state.values)
                    (state.guessed.add if is_guess else state.guessed.discard)(target.name)
                case ir.Point(pointer, array):
                    state.pointers[pointer] = state.pointers.get(array, array)
                case ir.LaunchKernel(kernel):
                    self.launch(kernel.name, state)
                case ir.If():
                    self.branch(stmt, state)
                case ir.While():
                    self.loop(stmt, state)

    def launch(self, site: str, state: _State) -> None:
        event = Event(site, dict(state.values), dict(state.pointers), self.has_accessed)
        if state.is_taken:
            self.trace.events.append(event)
            self.has_accessed = False
        else:
            self.trace.untaken.setdefault(site, event)
        self.seen.add(site)

    def decided(self, stmt: ir.If | ir.While, state: _State) -> bool | None:
        (condition,) = expressions_of(stmt)
        tests = conjuncts(condition)
        known = [t for t in tests if is_static(t, state.values.keys() - state.guessed, set())]
        if not all(value_of(test, state.values) for test in known):
            return False
        return True if len(known) == len(tests) else None

    def branch(self, stmt: ir.If, state: _State) -> None:
        if (is_true := self.decided(stmt, state)) is None:
            self.block(stmt.then + stmt.otherwise, state)
            state.guessed |= assigned((stmt,)).keys()
            return
        self.suppose(stmt.otherwise if is_true else stmt.then, state)
        self.block(stmt.then if is_true else stmt.otherwise, state)

    def loop(self, stmt: ir.While, state: _State) -> None:
        if not contains(stmt.body, ir.LaunchKernel | ir.Point) and contains(stmt.body, ir.Store):
            state.guessed |= assigned(stmt.body).keys()
            self.has_accessed = True
            return
        trips, first, before = 0, len(self.trace.events), state.values
        fewest = 2 if self.depth or not state.is_taken else FEWEST_TRIPS
        self.depth += 1
        while (goes_on := self.decided(stmt, state)) is not False:
            is_enough = self.trips >= MOST_TRIPS or not state.is_taken
            if trips >= UNKNOWN_TRIPS and goes_on is None:
                break
            if trips >= fewest and is_enough:
                more = 1 + _trips_left(stmt, before, state.values) / trips
                made = self.trace.events[first:]
                self.trace.events[first:] = (replace(it, weight=it.weight * more) for it in made)
                break
            before = dict(state.values)
            self.block(stmt.body, state)
            trips, self.trips = trips + 1, self.trips + 1
        self.depth -= 1
        self.suppose(stmt.body, state)

    def suppose(self, body: ir.Body, state: _State) -> None:
        if any(launch.kernel.name not in self.seen for launch in launches_in(body)):
            self.block(body, replace(state.copy(), is_taken=False))
