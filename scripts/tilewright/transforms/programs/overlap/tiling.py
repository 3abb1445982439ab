"""Decides, without writing code, what a block computes where, and what it shares when.

A block holds a *window* of cells, of which it owns the *tile* in the middle. Working back from
the stores gives each turn the region on which later turns need it, and the widest is the halo.
A thread keeps its own cells in registers. Before a *phase* of turns that read neighbours, the
threads publish those fields in shared memory, and wait.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import count
from math import prod

from tilewright import ir
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.overlap.flow import Flow, Turn, flow_of, turns_of
from tilewright.transforms.programs.overlap.group import Group, Version
from tilewright.transforms.programs.overlap.stencils.stages import EDGE_DEPTH, Box, Field, hull

SECTOR_BYTES = 32
_MOST_WASTE = 1 / 12  # of a tile's width, so that its stores fill whole sectors
LEAST_TILE = EDGE_DEPTH

Slot = tuple[ir.Scalar, int]  # a window's worth of shared memory


@dataclass
class Phase:
    """A region is a box of how far it starts after the tile's start, and ends after its end."""

    turns: list[tuple[Turn, Box]] = field(default_factory=list)
    shared: list[Field] = field(default_factory=list)  # of which the turns read neighbours


@dataclass(frozen=True)
class Pass:
    """What one block does."""

    version: Version
    loads: dict[Field, Box]
    phases: list[Phase]


@dataclass(frozen=True)
class Fusion:
    """A group at a depth in time."""

    group: Group
    flow: Flow
    stored: tuple[Field, ...]
    twinned: tuple[str, ...]  # arrays that are stored to a second copy, as halos are read of them
    edge: Pass
    interior: Pass

    @cached_property
    def halo(self) -> Box:
        passes = self.edge, self.interior
        regions = [region for it in passes for phase in it.phases for _, region in phase.turns]
        regions += [_reached(*turn) for it in passes for phase in it.phases for turn in phase.turns]
        return reduce(hull, regions, _tile(self.group))

    @cached_property
    def held_bytes(self) -> int:
        """The most that is live for one cell."""
        live, most = set(self.stored), 0
        for turn, _ in reversed([it for phase in self.edge.phases for it in phase.turns]):
            read = set(map(turn.root, turn.stage.reach))
            most = max(most, sum(self.type_of(it).size for it in live | read))
            new = self.flow.renewed.intersection(turn.written)
            live = live - new - set(map(turn.root, turn.stage.replaced)) | read
        return most

    def type_of(self, field: Field) -> ir.Scalar:
        return self.group.types[field.array]

    def slots(self, own: Pass, reuses: bool) -> list[dict[Field, tuple[Slot, bool]]]:
        """For each phase, where its fields lie, and whether they must be published there.

        With `reuses`, a phase may overwrite those of the one before, behind one more barrier.
        """
        found: list[dict[Field, tuple[Slot, bool]]] = []
        before: dict[Field, tuple[Slot, bool]] = {}
        changed: set[Field] = set()
        for phase in own.phases:
            now = {f: (before[f][0], False) for f in phase.shared if f in before.keys() - changed}
            for new in [it for it in phase.shared if it not in now]:
                taken = {slot for slot, _ in (*now.values(), *(() if reuses else before.values()))}
                slots = ((self.type_of(new), number) for number in count())
                now[new] = next(slot for slot in slots if slot not in taken), True
            found.append(before := now)
            changed = {written for turn, _ in phase.turns for written in turn.written}
        return found


@dataclass(frozen=True)
class Tiling:
    fusion: Fusion
    window: tuple[int, ...]  # outermost axis first
    points: int  # of a thread, along that axis
    reuses: bool = False

    def __post_init__(self) -> None:
        if len(self.window) != len(self.fusion.halo) or self.points < 1:
            raise Illegal(f"the launches have {len(self.fusion.halo)} axes, unlike the window")
        if min(self.tile) < LEAST_TILE:
            halo = " x ".join(str(high - low) for low, high in self.fusion.halo)
            raise Illegal(f"a halo of {halo} cells leaves too little of the window")
        if self.window[0] % self.points or prod(self.threads) > ir.MAX_THREADS_PER_BLOCK:
            raise Illegal(f"no block covers the window with {self.points} cells for each thread")

    @cached_property
    def tile(self) -> tuple[int, ...]:
        pairs = zip(self.window, self.fusion.halo, strict=True)
        *outer, inner = (length - (high - low) for length, (low, high) in pairs)
        size = max((self.fusion.type_of(it).size for it in self.fusion.stored), default=1)
        waste = inner % (SECTOR_BYTES // size)
        return *outer, inner - waste * (waste <= _MOST_WASTE * inner)

    @property
    def threads(self) -> tuple[int, ...]:
        return self.window[0] // self.points, *self.window[1:]

    @cached_property
    def slots(self) -> list[Slot]:
        passes = self.fusion.edge, self.fusion.interior
        phases = (phase for it in passes for phase in self.fusion.slots(it, self.reuses))
        return list(dict.fromkeys(slot for phase in phases for slot, _ in phase.values()))

    @property
    def shared_bytes(self) -> int:
        return prod(self.window) * sum(type.size for type, _ in self.slots)


def fusion_of(group: Group, depth: int) -> Fusion:
    flow = flow_of(group, depth)
    stored, twinned = flow.stored, tuple[str, ...]()
    while True:
        passes = [
            _pass(group, it, flow, stored, twinned) for it in (group.anywhere, group.interior)
        ]
        if (needed := _read_in_halos(group, flow, passes)) == twinned:
            break
        # A second copy gets every member, and those may need the halos of further arrays.
        twinned = needed
        members = (
            Field(array, n) for array in twinned for n in range(group.layouts[array].members)
        )
        stored = tuple(dict.fromkeys((*flow.stored, *members)))
    *_, (_, _, roots) = group.run.trips(depth)
    for array in twinned if group.run.loop else ():
        traded = (it.array for it in flow.written if it.array in group.run.family(array))
        if any(roots.get(name, name) != name for name in traded):
            raise Illegal(f"`{array}` needs a second copy, and so the swaps must come full circle")
    return Fusion(group, flow, stored, twinned, *passes)


def _read_in_halos(group: Group, flow: Flow, passes: Sequence[Pass]) -> tuple[str, ...]:
    """The arrays in which one block would store a cell whose old value another one loads."""

    def has_halo(stored: Field) -> bool:
        boxes = (it.loads[stored] for it in passes if stored in it.loads)
        return reduce(hull, boxes, _tile(group)) != _tile(group)

    found = (it.array for it in flow.stored if it not in flow.renewed and has_halo(it))
    return tuple(dict.fromkeys(found))


def _tile(group: Group) -> Box:
    return ((0, 0),) * len(group.anywhere.space.axes)


def _pass(
    group: Group, version: Version, flow: Flow, stored: Sequence[Field], twinned: Sequence[str]
) -> Pass:
    needs = dict.fromkeys(stored, tile := _tile(group))
    turns = []
    for turn in reversed(list(turns_of(group, version, flow.depth))):
        stage = turn.stage
        regions = [needs[it] for it in turn.written if it in needs] + [tile] * stage.writes_aside
        if not regions:
            continue
        ends = ((None, None) if n in group.rings else it for n, it in enumerate(stage.confined))
        region = tuple(map(_confined, reduce(hull, regions), ends))
        turns.append((turn, region))
        for replaced in stage.replaced:
            needs.pop(turn.root(replaced), None)
        for read, reach in stage.reach.items():
            needs[turn.root(read)] = hull(needs.get(turn.root(read)), _moved(region, reach))
    # A second copy gets every cell, also those that nothing writes or reads.
    loads = {it: box for it, box in needs.items() if it not in flow.unread or it.array in twinned}
    return Pass(version, dict(sorted(loads.items())), _phases(turns[::-1]))


def _confined(region: tuple[int, int], depths: tuple[int | None, int | None]) -> tuple[int, int]:
    """No tile starts after the grid's last cell or before its first, so an edge is always near."""
    (low, high), (from_first, from_last) = region, depths
    if from_first is not None:
        high = min(high, from_first - (LEAST_TILE - 1))
    return (low if from_last is None else max(low, -from_last)), high


def _moved(region: Box, reach: Box) -> Box:
    return tuple((a[0] + b[0], a[1] + b[1]) for a, b in zip(region, reach, strict=True))


def _reached(turn: Turn, region: Box) -> Box:
    return reduce(hull, (_moved(region, reach) for reach in turn.stage.reach.values()), region)


def _phases(turns: Iterable[tuple[Turn, Box]]) -> list[Phase]:
    phases, changed = [Phase()], set[Field]()
    for turn, region in turns:
        reach = turn.stage.reach.items()
        shared = [turn.root(read) for read, box in reach if any(a or b for a, b in box)]
        if changed.intersection(shared):
            phases.append(Phase())
            changed = set()
        phases[-1].turns.append((turn, region))
        phases[-1].shared += [it for it in shared if it not in phases[-1].shared]
        changed.update(turn.written)
    return phases
