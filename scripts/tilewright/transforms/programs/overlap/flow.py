"""Follows the fields through a group's trips, to find what a fused launch must load and store.

Heat flows from `now` to `next` for three trips, with a swap after each. `next` is written before
it is read, so it is loaded only at the cells that nothing writes, and no block reads what another
one stores. `now` need not be stored if one more trip is sure to follow, as that overwrites it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

from tilewright import ir
from tilewright.analysis.effects import touched_arrays, written_arrays
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.places import line_of
from tilewright.transforms.programs.overlap.ahead import makes_trips
from tilewright.transforms.programs.overlap.group import Group, Version
from tilewright.transforms.programs.overlap.runs import Roots
from tilewright.transforms.programs.overlap.stencils.cells import Cells
from tilewright.transforms.programs.overlap.stencils.stages import Field, Stage


@dataclass(frozen=True)
class Turn:
    """A stage in one trip."""

    stage: Stage
    trip: int
    roots: Roots

    def root(self, field: Field) -> Field:
        return Field(self.roots.get(field.array, field.array), field.member)

    @property
    def written(self) -> list[Field]:
        return list(map(self.root, self.stage.may_write))


@dataclass(frozen=True)
class Flow:
    """Fields are named by their roots."""

    depth: int
    written: Mapping[Field, Cells]
    unread: frozenset[Field]  # nothing needs their values from before the launch
    renewed: frozenset[Field]  # nothing needs them at the cells that are written
    stored: tuple[Field, ...]
    spare_trips: int  # that must follow the launch
    goes_on: ir.Expr  # whether the loop, if there is one, makes its trips and those


@dataclass
class _Use:
    needed: Cells  # with their values from before
    may_write: Cells
    must_write: Cells


def turns_of(group: Group, version: Version, depth: int) -> Iterator[Turn]:
    for trip, stmt, roots in group.run.trips(depth):
        if isinstance(stmt, ir.LaunchKernel):
            yield from (Turn(stage, trip, roots) for stage in version.stages[stmt.kernel.name])


def flow_of(group: Group, depth: int) -> Flow:
    if depth > 1 and group.why_no_depth:
        raise Illegal(group.why_no_depth)
    _require_distinct(group, depth)
    turns = list(turns_of(group, group.anywhere, depth + 1))
    uses = _uses((turn for turn in turns if turn.trip < depth), group)
    following = _uses((turn for turn in turns if turn.trip == depth), group)
    unread, renewed, stored, spare_trips = set(), set(), [], 0
    for field, use in uses.items():
        needed = use.needed | (use.may_write - use.must_write)
        if needed.is_empty():
            unread.add(field)
        if use.may_write.is_empty():
            continue
        if (needed & use.may_write).is_empty():
            renewed.add(field)
        is_dead = _is_dead_afterwards(group, field.array, field in renewed)
        if group.run.loop and _overwrites(following.get(field), use.may_write):
            spare_trips |= not is_dead or group.run.branches
        elif group.run.loop or not is_dead:
            stored.append(field)
    written = {field: use.may_write for field, use in uses.items() if not use.may_write.is_empty()}
    goes_on = makes_trips(group.run, depth + spare_trips) if group.run.loop else ir.TRUE
    kinds = frozenset(unread), frozenset(renewed), tuple(stored)
    return Flow(depth, written, *kinds, spare_trips, goes_on)


def _uses(turns: Iterable[Turn], group: Group) -> dict[Field, _Use]:
    """A stage that runs again on the same arrays needs and writes no cell that it did not."""
    unlike = {(id(it.stage), *map(it.root, it.stage.reads), *it.written): it for it in turns}
    if (key := tuple(unlike)) not in group.uses:
        group.uses[key] = _gathered(unlike.values(), group.sets.none)
    found: dict[Field, _Use] = group.uses[key]
    return found


def _gathered(turns: Iterable[Turn], none: Cells) -> dict[Field, _Use]:
    found: dict[Field, _Use] = {}
    for turn in turns:
        for field, cells in turn.stage.reads.items():
            use = found.setdefault(turn.root(field), _Use(none, none, none))
            use.needed = (use.needed | (cells - use.must_write)).coalesce()
        for field, cells in turn.stage.may_write.items():
            use = found.setdefault(turn.root(field), _Use(none, none, none))
            use.may_write = (use.may_write | cells).coalesce()
            use.must_write = (use.must_write | turn.stage.must_write[field]).coalesce()
    return found


def _overwrites(use: _Use | None, cells: Cells) -> bool:
    return bool(use and (use.needed & cells).is_empty() and cells.is_subset(use.must_write))


def _is_dead_afterwards(group: Group, name: str, is_renewed: bool) -> bool:
    """Where the run repeats, it may read the array itself."""
    arrays = group.pointers.arrays(name)
    if group.run.repeats and (not is_renewed or any(it.array in arrays for it in group.points)):
        return False
    return arrays <= group.dead


def _require_distinct(group: Group, depth: int) -> None:
    """Two names of one array would be two fields."""
    touched, written = set[str](), set[str]()
    for _, stmt, roots in group.run.trips(depth + 1):
        if isinstance(stmt, ir.Point | ir.Allocate | ir.Free):
            continue
        own = [roots.get(name, name) for name in touched_arrays((stmt,))]
        touched.update(own)
        for root in (roots.get(name, name) for name in written_arrays((stmt,))):
            written.add(root)
            if own.count(root) > 1:
                raise Illegal(f"the launch at {line_of(stmt)} gets `{root}` twice, and writes it")
    for one, other in combinations(sorted(touched), 2):
        if {one, other} & written and group.pointers.may_alias(one, other):
            raise Illegal(f"`{one}` and `{other}` may be one array, which the launches write")
