"""Finds a group's launches in the host code, and what stands between and after them.

A loop may choose its launches or its pointers, as in `if (t % 2) f(a, b); else f(b, a);`. Its trips
are then taken to go as the first ones do at the configured scalars, and the host tests that before
each fused launch.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from tilewright import ir
from tilewright.analysis.effects import arrays_in, read_arrays, touched_arrays, written_arrays
from tilewright.analysis.programs.pointers import launches_in
from tilewright.analysis.programs.trace import Number, value_of
from tilewright.ir.build import sides_of
from tilewright.ir.walk import contains, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.order import following, path_to
from tilewright.transforms.programs.common.places import line_of
from tilewright.transforms.programs.common.uses import linked

Roots = Mapping[str, str]  # for a pointer that has moved, the name that its array had at the start


@dataclass(frozen=True)
class Run:
    statements: ir.Body  # from the first launch to the last, or all of the loop's body
    loop: ir.While | None  # if it repeats nothing but these
    later: ir.Body  # whatever else may run after them
    repeats: bool  # in a loop other than `loop`
    _values: dict[str, Number] = field(default_factory=dict)  # a guess, after the `_taken` trips
    _taken: list[ir.Body] = field(default_factory=list)

    @cached_property
    def launches(self) -> list[ir.LaunchKernel]:
        return list(launches_in(self.statements))

    @cached_property
    def branches(self) -> bool:
        return any(map(_is_choice, self.statements))

    def trip(self, number: int) -> ir.Body:
        """A branch is replaced by an empty one with the test that it passed, and by that side."""
        while self.branches and len(self._taken) <= number:
            self._taken.append(tuple(_followed(self.statements, self._values)))
        return self._taken[number] if self.branches else self.statements

    def trips(self, depth: int) -> Iterator[tuple[int, ir.Stmt, Roots]]:
        """Each statement of so many trips, with the pointers as they are after it."""
        roots: dict[str, str] = {}
        for trip in range(depth):
            for stmt in self.trip(trip):
                if isinstance(stmt, ir.Point):
                    roots = roots | {stmt.pointer: roots.get(stmt.array, stmt.array)}
                yield trip, stmt, roots

    def family(self, name: str) -> frozenset[str]:
        """The names with which it trades arrays."""
        return frozenset(linked(self.statements, name))


def run_of(
    program: ir.Kernel, scalars: Mapping[str, Number], sites: Sequence[str], depth: int
) -> Run:
    if not (first := next((it for it in launches_in(program.body) if _name(it) == sites[0]), None)):
        raise Illegal(f"the program has no launch of `{sites[0]}`")
    path = path_to(program.body, first)
    obstacle = f"`{sites[0]}` is not launched in a loop"
    if loops := [n for n, (block, at) in enumerate(path) if isinstance(block[at], ir.While)]:
        block, at = path[loops[-1]]
        loop = block[at]
        assert isinstance(loop, ir.While)
        if not (obstacle := _why_no_trips(loop, sites)):
            values = dict(scalars)
            for stmt in takewhile(lambda it: it is not loop, statements(program.body)):
                _note(stmt, values)
            return Run(loop.body, loop, following(path[: loops[-1] + 1]), len(loops) > 1, values)
    if depth > 1:
        raise Illegal(obstacle)
    block, at = path[-1]
    places = [n for n, stmt in enumerate(block) if _name(stmt) in sites]
    own = block[at : places[-1] + 1]
    if [*filter(None, map(_name, own))] != list(sites):
        raise Illegal(f"{', '.join(f'`{site}`' for site in sites)} are not launched in a row")
    if obstacle := _obstacle(own, may_choose=False):
        raise Illegal(obstacle)
    return Run(own, None, following(path, len(own)), bool(loops))


def _name(stmt: ir.Stmt) -> str:
    return stmt.kernel.name if isinstance(stmt, ir.LaunchKernel) else ""


def _is_choice(stmt: ir.Stmt) -> bool:
    return isinstance(stmt, ir.If) and contains((stmt,), ir.LaunchKernel | ir.Point)


def _note(stmt: ir.Stmt, values: dict[str, Number]) -> None:
    if isinstance(stmt, ir.Assign):
        values[stmt.target.name] = value_of(stmt.value, values)


def _followed(body: ir.Body, values: dict[str, Number]) -> Iterator[ir.Stmt]:
    for stmt in body:
        if isinstance(stmt, ir.If) and contains((stmt,), ir.Assign | ir.LaunchKernel | ir.Point):
            side, test = sides_of(stmt)[not value_of(stmt.condition, values)]
            if _is_choice(stmt):
                yield from (ir.If(test, ()), *_followed(side, values))
                continue
            list(_followed(side, values))
        _note(stmt, values)
        yield stmt


def _why_no_trips(loop: ir.While, sites: Sequence[str]) -> str:
    if (names := [launch.kernel.name for launch in launches_in(loop.body)]) != list(sites):
        return f"the loop at {line_of(loop)} launches {', '.join(f'`{name}`' for name in names)}"
    if managing := [it for it in statements(loop.body) if isinstance(it, ir.Allocate | ir.Free)]:
        return f"each trip allocates or frees memory, at {line_of(managing[0])}"
    if arrays_in(loop.condition):
        return f"memory decides when the loop at {line_of(loop)} ends"
    return _obstacle(loop.body, may_choose=True)


def _obstacle(own: ir.Body, *, may_choose: bool) -> str:
    """Scalars are worked out before the fused launch, so they may not need its results."""
    moved = {stmt.pointer for stmt in statements(own) if isinstance(stmt, ir.Point)}
    unsettled, pending = written_arrays(own) | moved, list(own)
    for place, stmt in enumerate(pending):
        if isinstance(stmt, ir.Allocate) and stmt.array in touched_arrays(own[:place]):
            return f"`{stmt.array}` is allocated anew at {line_of(stmt)}"
        if isinstance(stmt, ir.LaunchKernel | ir.Point | ir.Allocate | ir.Free):
            continue
        if may_choose and isinstance(stmt, ir.If) and _is_choice(stmt):
            pending += (replace(stmt, then=(), otherwise=()), *stmt.then, *stmt.otherwise)
        elif contains((stmt,), ir.HostOnly | ir.Store | ir.Report):
            return f"the host has other work between the launches, at {line_of(stmt)}"
        elif needed := read_arrays((stmt,)) & unsettled:
            return f"the host reads `{min(needed)}` between the launches, at {line_of(stmt)}"
    return ""
