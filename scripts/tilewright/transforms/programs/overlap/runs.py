"""Finds a group's launches in the host code, and what stands between and after them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tilewright import ir
from tilewright.analysis.effects import (
    arrays_in,
    closure,
    read_arrays,
    touched_arrays,
    written_arrays,
)
from tilewright.analysis.programs.pointers import launches_in
from tilewright.ir.walk import bodies_of, contains, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.overlap.places import line_of

Roots = Mapping[str, str]  # for a pointer that has moved, the name that its array had at the start


@dataclass(frozen=True)
class Run:
    statements: ir.Body  # from the first launch to the last, or all of the loop's body
    loop: ir.While | None  # if it repeats nothing but these
    later: ir.Body  # whatever else may run after them
    repeats: bool  # in a loop other than `loop`

    @cached_property
    def launches(self) -> list[ir.LaunchKernel]:
        return list(launches_in(self.statements))

    @cached_property
    def points(self) -> list[ir.Point]:
        return [stmt for stmt in self.statements if isinstance(stmt, ir.Point)]

    def trips(self, depth: int) -> Iterator[tuple[int, ir.Stmt, Roots]]:
        """Each statement of so many trips, with the pointers as they are after it."""
        roots: dict[str, str] = {}
        for trip in range(depth):
            for stmt in self.statements:
                if isinstance(stmt, ir.Point):
                    roots = roots | {stmt.pointer: roots.get(stmt.array, stmt.array)}
                yield trip, stmt, roots

    def family(self, name: str) -> frozenset[str]:
        """The names with which it trades arrays."""
        pairs = [{point.pointer, point.array} for point in self.points]
        return frozenset(closure([name], lambda n: (m for it in pairs if n in it for m in it)))


def run_of(program: ir.Kernel, sites: Sequence[str], depth: int) -> Run:
    if not (found := _found(program.body, sites[0], None, (), False)):
        raise Illegal(f"the program has no launch of `{sites[0]}`")
    whole, block = found
    places = [n for n, it in enumerate(block) if _name(it) in sites]
    own = block[places[0] : places[-1] + 1]
    if [launch.kernel.name for launch in launches_in(own)] != list(sites) or len(places) < len(
        sites
    ):
        raise Illegal(f"{', '.join(f'`{site}`' for site in sites)} are not launched in a row")
    if whole.loop and not (obstacle := _why_no_trips(whole.loop, len(sites))):
        return whole
    if depth > 1:
        raise Illegal(
            obstacle if whole.loop else f"`{sites[0]}` is not launched by every trip of a loop"
        )
    if obstacle := _obstacle(own):
        raise Illegal(obstacle)
    later = whole.later + block[places[-1] + 1 :]
    repeats = whole.repeats or bool(whole.loop)
    if repeats:
        later += block[: places[0]]
    if whole.loop:
        later += (replace(whole.loop, body=()),)
    return Run(own, None, later, repeats)


def _name(stmt: ir.Stmt) -> str:
    return stmt.kernel.name if isinstance(stmt, ir.LaunchKernel) else ""


def _found(
    block: ir.Body, site: str, loop: ir.While | None, later: ir.Body, repeats: bool
) -> tuple[Run, ir.Body] | None:
    """The whole block that launches it. `repeats` tells of the loops around `loop`."""
    if site in map(_name, block):
        return Run(block, loop, later, repeats), block
    repeats |= bool(loop)
    for place, stmt in enumerate(block):
        after = later + block[place + 1 :] + block[:place] * repeats
        after += (replace(loop, body=()),) if loop else ()
        for inner in bodies_of(stmt):
            others: ir.Body = ()
            if isinstance(stmt, ir.If) and repeats:
                others = (
                    ir.If(stmt.condition, stmt.otherwise if inner is stmt.then else stmt.then),
                )
            around = stmt if isinstance(stmt, ir.While) else None
            if found := _found(inner, site, around, after + others, repeats):
                return found
    return None


def _why_no_trips(loop: ir.While, sites: int) -> str:
    if len(launches := list(launches_in(loop.body))) > sites:
        return f"the loop at {line_of(loop)} makes {len(launches)} launches, not only these"
    if managing := [it for it in loop.body if isinstance(it, ir.Allocate | ir.Free)]:
        return f"each trip allocates or frees memory, at {line_of(managing[0])}"
    if arrays_in(loop.condition):
        return f"memory decides when the loop at {line_of(loop)} ends"
    return _obstacle(loop.body)


def _obstacle(own: ir.Body) -> str:
    """Scalars are worked out before the fused launch, so they may not need its results."""
    written = written_arrays(own)
    moved = {stmt.pointer for stmt in statements(own) if isinstance(stmt, ir.Point)}
    for place, stmt in enumerate(own):
        if isinstance(stmt, ir.Allocate) and stmt.array in touched_arrays(own[:place]):
            return f"`{stmt.array}` is allocated anew at {line_of(stmt)}"
        if isinstance(stmt, ir.LaunchKernel | ir.Point | ir.Allocate | ir.Free):
            continue
        if contains((stmt,), ir.HostOnly | ir.Store | ir.Report):
            return f"the host has other work between the launches, at {line_of(stmt)}"
        # A pointer may name any array.
        if needed := read_arrays((stmt,)) and sorted(read_arrays((stmt,)) & (written | moved)):
            return f"the host reads `{needed[0]}` between the launches, at {line_of(stmt)}"
    return ""
