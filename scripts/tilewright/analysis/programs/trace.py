"""The launches that a program makes at its configured scalars. It serves estimates, not proofs.

No array is touched. Where a loaded value decides a branch, both sides are taken, and a loop that
tests for convergence is taken to run `UNKNOWN_TRIPS` times at most.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tilewright import ir
from tilewright.analysis.effects import assigned, variables_in
from tilewright.analysis.programs.pointers import launches_in
from tilewright.ir.build import conjuncts
from tilewright.ir.evaluate import evaluate, is_static
from tilewright.ir.walk import contains, expressions_of, nodes_of, rewrite

UNKNOWN_TRIPS = 32
MOST_TRIPS = 4096  # of all loops together; the rest is taken to be more of the same
Number = int | float


@dataclass(frozen=True)
class Event:
    """One launch."""

    site: str  # its kernel's name
    values: Mapping[str, Number]  # of the host's variables
    pointers: Mapping[str, str]  # the array that each names
    after_host_access: bool  # the host has needed an array since the launch before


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

    def known(node: ir.Expr) -> ir.Expr:
        if isinstance(node, ir.Size):
            return ir.Const(node.example, node.type)
        if isinstance(node, ir.Call) and node.function in _ROUNDINGS:
            return _rounded(node, values)
        assert isinstance(node.type, ir.Scalar)
        return node if is_static(node, values.keys(), set()) else ir.Const(1, node.type)

    number: Number = evaluate(rewrite(expr, known), values, {}).item()
    return number


_ROUNDINGS = {"ceil": -1, "floor": 1}


def _rounded(call: ir.Call, values: Mapping[str, Number]) -> ir.Const:
    sign = _ROUNDINGS[call.function]
    assert isinstance(call.type, ir.Scalar)
    return ir.Const(sign * (sign * value_of(call.arguments[0], values) // 1), call.type)


class _Walk:
    def __init__(self) -> None:
        self.trace, self.seen = Trace(), set[str]()
        self.trips, self.has_accessed = 0, False

    def block(self, body: ir.Body, state: _State) -> None:
        for stmt in body:
            loads = any(isinstance(node, ir.Load) for node in nodes_of(stmt))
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
        trips = 0
        while (goes_on := self.decided(stmt, state)) is not False:
            is_enough = self.trips >= MOST_TRIPS or not state.is_taken
            if (trips >= UNKNOWN_TRIPS and goes_on is None) or (trips > 1 and is_enough):
                break
            self.block(stmt.body, state)
            trips, self.trips = trips + 1, self.trips + 1
        self.suppose(stmt.body, state)

    def suppose(self, body: ir.Body, state: _State) -> None:
        if any(launch.kernel.name not in self.seen for launch in launches_in(body)):
            self.block(body, replace(state.copy(), is_taken=False))
