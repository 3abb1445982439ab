"""The sites of a run as stages over one space."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import closure, read_arrays, touched_arrays, written_arrays
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.lengths import highest
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import is_settled
from tilewright.analysis.programs.pointers import Pointers, allocations_in, array_types, pointers_at
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import expressions, statements, substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import perfect_nest
from tilewright.transforms.programs.common.places import line_of
from tilewright.transforms.programs.common.plain import apart_from
from tilewright.transforms.programs.common.uses import points_in
from tilewright.transforms.programs.normalise import names_in
from tilewright.transforms.programs.overlap.runs import Run, run_of
from tilewright.transforms.programs.overlap.stencils.cells import CellSets
from tilewright.transforms.programs.overlap.stencils.layouts import (
    Layout,
    Steps,
    layouts_of,
    steps_by_array,
)
from tilewright.transforms.programs.overlap.stencils.owners import Space, by_owner
from tilewright.transforms.programs.overlap.stencils.plain import plain_nest, program_sizes
from tilewright.transforms.programs.overlap.stencils.stages import Stage, UnboundedRead, stage_of
from tilewright.transforms.programs.sites import Site, sites_of

_AXES = {1: ("cell",), 2: ("row", "column"), 3: ("layer", "row", "column")}
_LEAST_EXTENT = 3  # Below it, a grid's edges are each other's neighbours.
_MARGINS = {1: 8, 2: 8, 3: 4}  # by rank: beyond these, most edge tests are decided
_COMMUTING = {"add", "min", "max", "and", "or", "xor"}

Stages = Mapping[str, Sequence[Stage]]  # by site


@dataclass(frozen=True)
class Version:
    """The stages for any tile, or for those in the interior."""

    space: Space
    stages: Stages

    @property
    def wrapped(self) -> dict[int, UnboundedRead]:
        stages = (stage for own in self.stages.values() for stage in own)
        return {axis: it for stage in stages for axis, it in stage.wrapped.items()}


@dataclass(frozen=True)
class Group:
    program: ir.Kernel
    problem: ir.Problem
    run: Run
    nests: Mapping[str, ir.Kernel]
    layouts: Mapping[str, Layout]  # of the arrays that tiles hold; the others stay in global memory
    sets: CellSets
    anywhere: Version
    interior: Version
    pointers: Pointers  # before the run
    why_no_depth: str  # what forbids more than one trip in a launch
    uses: dict[object, Any] = field(default_factory=dict)  # `flow` keeps what it has worked out

    @cached_property
    def rings(self) -> set[int]:
        """The axes whose ends are joined, so that a window at one end goes on at the other."""
        return {*self.anywhere.wrapped, *self.interior.wrapped}

    @cached_property
    def points(self) -> list[ir.Point]:
        return points_in(self.program.body)

    @cached_property
    def dead(self) -> set[str]:
        """The temporaries that nothing else reads after the run."""
        read = closure(
            read_arrays(self.run.later), lambda n: (p.array for p in self.points if p.pointer == n)
        )
        return {*self.problem.scratch, *allocations_in(self.program.body)} - read

    @cached_property
    def types(self) -> dict[str, ir.Scalar]:
        return array_types(self.program)


@dataclass(frozen=True)
class _Nest:
    kernel: ir.Kernel
    steps: Mapping[str, Steps]
    lengths: Mapping[str, Polynomial]  # of the arguments that it touches
    stored: set[str]
    opaque: set[str]  # touched by more than loads and stores


class Groups:
    """Analyses the runs of one program. What it learns of a site serves every run that has it."""

    def __init__(
        self, program: ir.Kernel, problem: ir.Problem, sites: Mapping[str, Site] | None = None
    ) -> None:
        self.program, self.problem = program, problem
        self.sites = sites or sites_of(program, problem)
        self._sizes, self._pointers = program_sizes(program, problem), pointers_at(program.body)
        self._nests: dict[str, _Nest] = {}
        self._sets: dict[Space, CellSets] = {}
        self._owned: dict[object, list[ir.Body]] = {}
        self._stages: dict[object, list[Stage] | Illegal] = {}
        names = names_in(program)
        self._axes = {name: names.variable(name, ir.Scalar.I32) for name in _AXES[3] + _AXES[1]}

    def nest(self, name: str) -> _Nest:
        if name not in self._nests:
            # Whether two pointers are one is asked of each trip.
            site = replace(self.sites[name], pointers=Pointers())
            axes = {axis.name for axis in self._axes.values()}
            kernel = apart_from(plain_nest(site, self._sizes), axes)
            self._nests[name] = _nest_of(site, kernel, self._sizes)
        return self._nests[name]

    def group(self, sites: Sequence[str], depth: int = 1) -> Group:
        run = run_of(self.program, self.problem.scalars, sites, depth)
        nests = {site: self.nest(site).kernel for site in sites}
        written = set[str]().union(*(run.family(it) for s in sites for it in self.nest(s).stored))
        layouts = self._layouts(run, [*map(self.nest, sites)], written)
        why_no_depth = _writes_aside(nests, written, layouts.keys(), run, self.problem.relaxed)
        space = self._space([layouts[name] for name in sorted(written) if name in layouts])
        while True:
            try:
                anywhere = self._version(nests, space, space, layouts, written)
                inner = _interior(space, layouts.values(), anywhere.stages)
                interior = self._version(nests, space, inner, layouts, written)
                _require_rings(anywhere.wrapped | interior.wrapped, space, layouts)
                break
            except UnboundedRead as refusal:
                if (array := refusal.array) in written:
                    raise Illegal(f"{refusal}, and {_writer(run, array)} writes it") from None
                layouts = {n: it for n, it in layouts.items() if n not in run.family(array)}
        pointers = self._pointers[id(run.statements[0])]
        parts = nests, layouts, self._sets[space], anywhere, interior, pointers, why_no_depth
        return Group(self.program, self.problem, run, *parts)

    def _layouts(self, run: Run, nests: Sequence[_Nest], written: Set[str]) -> dict[str, Layout]:
        lengths = {name: length for nest in nests for name, length in nest.lengths.items()}
        opaque = self.problem.absent.union(*(nest.opaque for nest in nests))
        families = [it for it in dict.fromkeys(map(run.family, lengths)) if not it & opaque]
        return layouts_of(families, [nest.steps for nest in nests], lengths, written)

    def _space(self, written: Sequence[Layout]) -> Space:
        if not written or len(written[0].extents) not in _AXES:
            raise Illegal("the launches write no grid of one to three axes")
        extents = tuple(map(highest, zip(*(layout.extents for layout in written), strict=True)))
        space = Space(tuple(self._axes[name] for name in _AXES[len(extents)]), extents)
        if space not in self._sets:
            least = (extent - min(extent.example, _LEAST_EXTENT) for extent in extents)
            self._sets[space] = CellSets(space, list(filter(assume, least)))
        return space

    def _version(
        self,
        sites: Iterable[str],
        whole: Space,
        space: Space,
        layouts: Mapping[str, Layout],
        written: Set[str],
    ) -> Version:
        found = {}
        for site in sites:
            nest = self.nest(site)
            own = {name: layouts[name] for name in sorted(nest.lengths.keys() & layouts.keys())}
            leading = nest.stored & own.keys() or written
            grids = {name: layout for name, layout in own.items() if name in leading}
            owned = site, whole, tuple(grids.items())
            if (key := (owned, space, tuple(own.items()))) not in self._stages:
                try:
                    if owned not in self._owned:
                        self._owned[owned] = by_owner(nest.kernel, whole, grids)
                    given = space, own, self._sets[whole]
                    self._stages[key] = [
                        stage_of(nest.kernel, it, *given) for it in self._owned[owned]
                    ]
                except Illegal as refusal:
                    self._stages[key] = refusal
            if isinstance(stages := self._stages[key], Illegal):
                raise stages
            found[site] = [stage for stage in stages if stage.may_write or stage.writes_aside]
        return Version(space, found)


def _nest_of(site: Site, kernel: ir.Kernel, sizes: Mapping[str, ir.Expr]) -> _Nest:
    assert site.problem.geometry
    touched, stored = touched_arrays(kernel.body), written_arrays(kernel.body)
    lengths = {
        name: Facts().polynomial(substitute(length, sizes))
        for name, length in site.problem.geometry.lengths
        if name in touched
    }
    opaque = {it.array for it in statements(kernel.body) if isinstance(it, ir.Atomic)}
    opaque |= {it.array for it in expressions(kernel.body) if isinstance(it, ir.Address)}
    stored -= {buffer.name for buffer in kernel.buffers}
    return _Nest(kernel, steps_by_array(kernel), lengths, stored, opaque)


def _require_rings(
    wrapped: Mapping[int, UnboundedRead], space: Space, layouts: Mapping[str, Layout]
) -> None:
    for axis, refusal in wrapped.items():
        if any(layout.extents[axis] != space.extents[axis] for layout in layouts.values()):
            raise refusal


def _writer(run: Run, array: str) -> str:
    bodies = (launch.kernel.body for launch in run.launches)
    updates = (
        s for body in bodies for s in statements(body) if isinstance(s, ir.Store | ir.Atomic)
    )
    return line_of(next(stmt for stmt in updates if stmt.array in run.family(array)))


def _writes_aside(
    nests: Mapping[str, ir.Kernel], written: Set[str], grids: Set[str], run: Run, relaxed: bool
) -> str:
    """A total or a probe is written by the tile that owns the cell, and so in no order among tiles.

    Gives the reason, if that order matters from one trip to the next.
    """
    obstacle = ""
    for array in sorted(written - grids):
        users = [nest for nest in nests.values() if array in touched_arrays(nest.body)]
        body = tuple(stmt for nest in users for stmt in nest.body)
        updates = [s for s in statements(body) if isinstance(s, ir.Store | ir.Atomic)]
        updates = [stmt for stmt in updates if stmt.array == array]
        atomics = [stmt for stmt in updates if isinstance(stmt, ir.Atomic)]
        loads = (it for it in expressions(body) if isinstance(it, ir.Load) and it.array == array)
        where = f"{_writer(run, array)} writes `{array}` at no bounded distance from a cell"
        if len(users) > 1 or len(run.family(array)) > 1 or any(loads):
            raise Illegal(f"{where}, and the group uses it again")
        if any(atomic.result for atomic in atomics):
            raise Illegal(f"{where}, and needs its old value")
        is_alone = all(it.fixed_trips == 1 for it in perfect_nest(body, ir.Binding.ITEMS)[0])
        is_alone &= all(is_settled(it.index) for it in accesses(body) if it.array in grids)
        is_exact = relaxed or not any(scalar_of(it.value.type).is_float for it in atomics)
        ops = {getattr(stmt, "op", "store") for stmt in updates}
        if not is_alone and not (len(ops) == 1 and ops <= _COMMUTING and is_exact):
            obstacle = f"{where}, in an order that matters"
    return obstacle


def _interior(space: Space, layouts: Iterable[Layout], stages: Stages) -> Space:
    """The margin only decides which edge tests fold away, so it may be a guess."""
    limits: dict[Polynomial, None] = {}
    every = [stage for own in stages.values() for stage in own]
    extents = dict.fromkeys(layout.extents for layout in layouts)
    for place, axis in enumerate(map(Polynomial.of, space.axes)):
        reaches = (
            abs(end) for stage in every for box in stage.reach.values() for end in box[place]
        )
        margin = max(_MARGINS[len(space.axes)], max(reaches, default=0) + 1)
        limits[axis - margin] = None
        limits |= dict.fromkeys(own[place] - 1 - margin - axis for own in extents)
    return replace(space, limits=tuple(limits))
