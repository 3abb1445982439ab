"""A stage is what a site does for one cell, with its loads as distances from that cell.

    next[y][x] = now[y - 1][x] + now[y][min(x + 1, cols - 1)]

writes the field `next`, and reads `now` at the distances -1 to 0 in y and 0 to 1 in x.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.effects import assigned, is_invariant, variables_in, written_arrays
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.polynomial import Interval, Polynomial
from tilewright.analysis.indices.sizes import is_settled
from tilewright.analysis.work import runs_of, sites
from tilewright.ir.build import all_of, integer, sides_of
from tilewright.ir.walk import contains, expressions, loops_in, nodes_of
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.places import Place, Update, loads_in, map_accesses
from tilewright.transforms.programs.overlap.stencils.cells import Cells, CellSets
from tilewright.transforms.programs.overlap.stencils.distances import distance_of
from tilewright.transforms.programs.overlap.stencils.layouts import Layout
from tilewright.transforms.programs.overlap.stencils.owners import Space
from tilewright.transforms.simplify.propagation import folded, without_dead_code

DISTANCE = "distance"  # the index of a stage's load is this call, on the member and the distances
EDGE_DEPTH = 4  # a stage that stays within so many cells of an edge is confined to it

Box = tuple[Interval, ...]  # outermost axis first


class Field(NamedTuple):
    """One number for each cell."""

    array: str
    member: int


class UnboundedRead(Illegal):
    def __init__(self, array: str, place: Place) -> None:
        super().__init__(f"{place.line} reads `{array}` at no bounded distance from its own cell")
        self.array = array


class Work(NamedTuple):
    """Roughly, for one cell."""

    operations: float
    loads_in_line: float  # of neighbours along the outermost axis
    far_loads: float  # of other neighbours, and from global memory
    element_bytes: int


@dataclass
class Stage:
    """In `body`, the index of a store to a field is its member."""

    site: str
    body: ir.Body = ()
    reach: dict[Field, Box] = field(default_factory=dict)
    reads: dict[Field, Cells] = field(default_factory=dict)  # at least
    may_write: dict[Field, Cells] = field(default_factory=dict)
    must_write: dict[Field, Cells] = field(default_factory=dict)
    replaced: set[Field] = field(default_factory=set)  # at every cell
    writes_aside: bool = False
    # The axes on which a load goes round the ends, each with the refusal if tiles can't follow it.
    wrapped: dict[int, UnboundedRead] = field(default_factory=dict)
    # For each axis, how far from the first and from the last cell it gets, if that is near.
    confined: tuple[tuple[int | None, int | None], ...] = ()

    @cached_property
    def is_harmless(self) -> bool:
        """Whether it may run on any values, as none steers an address, a loop or a division."""
        data = assigned(self.body).keys()
        written = {field.array for field in self.may_write}
        if contains(self.body, ir.While) or not written_arrays(self.body) <= written:
            return False
        steering = [it for loop in loops_in(self.body) for it in (loop.count, loop.proceed)]
        for load, place in loads_in(self.body, Facts()):
            if not (isinstance(load.index, ir.Call) and load.index.function == DISTANCE):
                steering += (load.index, *place.tests)
        if any(map(_may_trap, expressions(self.body))):
            return False
        return all(is_invariant(expr, data) for expr in steering)

    @cached_property
    def work(self) -> Work:
        operations, loads = 0.0, dict[ir.Load, float]()
        for site in sites(self.body):
            operations += site.operations * (not isinstance(site.statement, ir.If))
            found = (node for node in nodes_of(site.statement) if isinstance(node, ir.Load))
            loads |= dict.fromkeys(found, runs_of(site.around))
        in_line = far = 0.0
        for load, runs in loads.items():
            match load.index:
                case ir.Call(function, (_, first, *others)) if function == DISTANCE:
                    is_in_line = all(it == integer(0) for it in others)
                    if not is_in_line or first != integer(0):
                        in_line += runs * (is_in_line and bool(others))
                        far += runs * (not is_in_line or not others)
                case _ if variables_in(load.index):
                    far += runs
        return Work(operations, in_line, far, max((it.type.size for it in loads), default=4))


def _may_trap(node: ir.Expr) -> bool:
    if isinstance(node, ir.Binary) and node.op in ("/", "%") and is_integer(node):
        return not is_settled(node.right)
    return isinstance(node, ir.Address)


def hull(one: Box | None, other: Box) -> Box:
    pairs = zip(one or other, other, strict=True)
    return tuple((min(a[0], b[0]), max(a[1], b[1])) for a, b in pairs)


def stage_of(
    site: ir.Kernel, body: ir.Body, space: Space, layouts: Mapping[str, Layout], sets: CellSets
) -> Stage:
    """`body` is one of `by_owner`. `space` may be the interior, where edge tests fold away."""
    stage, own = Stage(site.name), {buffer.name for buffer in site.buffers}
    everywhere = sets.within(space.extents) & sets.where(space.limits)
    active = sets.none

    def cells_at(place: Place) -> Cells:
        return sets.passing(all_of(place.tests)) & everywhere

    def on_load(load: ir.Load, place: Place) -> ir.Expr:
        if not (layout := layouts.get(load.array)):
            return load
        if not (found := layout.cell_of(load.index, place.facts, space.typical)):
            raise UnboundedRead(load.array, place)
        each = (distance_of(one, n, space, place.facts) for n, one in enumerate(found[0]))
        if len(distances := list(filter(None, each))) < len(space.axes):
            raise UnboundedRead(load.array, place)
        box = tuple(distance.bounds for distance in distances)
        wrapped = {n for n, distance in enumerate(distances) if distance.wraps}
        stage.wrapped |= dict.fromkeys(wrapped, UnboundedRead(load.array, place))
        read = Field(load.array, found[1])
        is_stored = read in stage.may_write or load.array in written_arrays(place.loops)
        if is_stored and all(a <= 0 <= b for a, b in box) and any(a < b for a, b in box):
            raise Illegal(f"{place.line} may read what it has just stored in `{load.array}`")
        stage.reach[read] = hull(stage.reach.get(read), box)
        cells = sets.shifted(cells_at(place), box, wrapped) & sets.within(layout.extents)
        stage.reads[read] = (stage.reads.get(read, sets.none) | cells).coalesce()
        values = (distance.value for distance in distances)
        index = ir.Call(DISTANCE, (integer(read.member), *values), ir.Scalar.I32)
        return replace(load, index=index)

    def on_update(stmt: Update, place: Place) -> ir.Stmt:
        nonlocal active
        if stmt.array in own:
            return stmt
        active |= (cells := cells_at(place))
        if not (layout := layouts.get(stmt.array)):
            stage.writes_aside = True
            if isinstance(stmt, ir.Atomic) and stmt.scope == "block":
                return replace(stmt, scope="device")  # The blocks are no longer the author's.
            return stmt
        form = place.facts.polynomial(stmt.index)
        written = Field(stmt.array, form.constant % layout.members)
        if (form - written.member).content % layout.members:
            raise Illegal(f"{place.line} writes no one member of `{stmt.array}`")
        stage.may_write[written] = (stage.may_write.get(written, sets.none) | cells).coalesce()
        return replace(stmt, index=integer(written.member))

    body = without_dead_code(folded(body, space.facts))
    stage.body = map_accesses(body, space.facts, on_load, on_update)
    for written in stage.may_write:
        stage.must_write[written] = _surely_written(stage.body, written, sets) & everywhere
        if everywhere.is_subset(stage.must_write[written]):
            stage.replaced.add(written)
    for axis, extent in zip(map(Polynomial.of, space.axes), space.extents, strict=True):
        stage.confined += ((_depth(active, axis, sets), _depth(active, extent - 1 - axis, sets)),)
    return stage


def _depth(cells: Cells, distance: Polynomial, sets: CellSets) -> int | None:
    if not cells.is_subset(sets.where([-distance + EDGE_DEPTH - 1])):
        return None
    return next(n for n in range(EDGE_DEPTH) if cells.is_subset(sets.where([-distance + n])))


def _surely_written(body: ir.Body, written: Field, sets: CellSets) -> Cells:
    found = sets.none
    for stmt in body:
        if isinstance(stmt, ir.Store) and stmt.array == written.array:
            if stmt.index == integer(written.member):
                return sets.anywhere
        elif isinstance(stmt, ir.If):
            sides = [(_surely_written(side, written, sets), test) for side, test in sides_of(stmt)]
            found |= sides[0][0] & sides[1][0]
            for cells, test in sides:
                found |= cells & sets.passing(test, surely=True)
    return found.coalesce()
