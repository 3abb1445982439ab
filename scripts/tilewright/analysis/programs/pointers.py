"""Which arrays a program's pointers may name at each launch, for any sizes.

    now = u; next = spare; while (...) { step<<<...>>>(now, next); swap(now, next); }

Here `step` sees two states, and in neither do `now` and `next` name the same array.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tilewright import ir
from tilewright.diagnostics import KernelError
from tilewright.ir.walk import statements

MOST_STATES = 4096
State = frozenset[tuple[str, str]]  # each pointer, with the array that it names


@dataclass(frozen=True)
class Pointers:
    """The states in which one statement may run."""

    states: frozenset[State] = frozenset({State()})

    def arrays(self, name: str) -> set[str]:
        """The parameters and allocations for which `name` may stand."""
        return {dict(state).get(name, name) for state in self.states}

    def may_alias(self, one: str, other: str) -> bool:
        named = map(dict, self.states)
        return any(state.get(one, one) == state.get(other, other) for state in named)


def launches_in(body: ir.Body) -> Iterator[ir.LaunchKernel]:
    return (stmt for stmt in statements(body) if isinstance(stmt, ir.LaunchKernel))


def pointers_at(body: ir.Body) -> dict[int, Pointers]:
    """By the `id` of each statement of a body without jumps."""
    seen: dict[int, set[State]] = defaultdict(set)

    def after(block: ir.Body, states: set[State]) -> set[State]:
        for stmt in block:
            seen[id(stmt)] |= states
            if isinstance(stmt, ir.Point):
                states = {_pointed(state, stmt) for state in states}
            elif isinstance(stmt, ir.If):
                states = after(stmt.then, states) | after(stmt.otherwise, states)
            elif isinstance(stmt, ir.While | ir.For):
                new = states
                while new := after(stmt.body, new) - states:
                    states = _within_limit(states | new, stmt)
                seen[id(stmt)] |= states
            _within_limit(states, stmt)
        return states

    after(body, {State()})
    return {key: Pointers(frozenset(states)) for key, states in seen.items()}


def _pointed(state: State, stmt: ir.Point) -> State:
    named = dict(state)
    return State((named | {stmt.pointer: named.get(stmt.array, stmt.array)}).items())


def _within_limit(states: set[State], stmt: ir.Stmt) -> set[State]:
    if len(states) > MOST_STATES:
        cause = f"the program's pointers can be arranged in more than {MOST_STATES:,} ways"
        raise KernelError(f"{stmt.position}: {cause}")
    return states


def array_types(program: ir.Kernel) -> dict[str, ir.Scalar]:
    """Of its parameters, allocations and pointers."""
    found = {p.name: p.type for p in program.parameters if p.is_array}
    for stmt in statements(program.body):
        if isinstance(stmt, ir.Allocate | ir.Point):
            found[stmt.pointer if isinstance(stmt, ir.Point) else stmt.array] = stmt.type
    return found


def allocations_in(body: ir.Body) -> dict[str, ir.Allocate]:
    return {stmt.array: stmt for stmt in statements(body) if isinstance(stmt, ir.Allocate)}


def on_host(body: ir.Body, arrays: Iterable[str]) -> bool:
    allocations = allocations_in(body)
    return any(name in allocations and allocations[name].on_host for name in arrays)
