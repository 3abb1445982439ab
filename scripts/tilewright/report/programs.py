"""Lays out the drawing of a program: a row for each launch statement, a column for each array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tilewright.records.results import GroupRow, LaunchRow, PlanRow

_IN_MEMORY = "memory"


@dataclass(frozen=True)
class Cell:
    use: str  # "reads", "writes", "updates" or nothing
    is_live: bool  # from the array's first launch to its last
    is_held: bool  # it stays out of memory


@dataclass(frozen=True)
class Block:
    """Launches in a row that belong to one group."""

    rows: tuple[tuple[LaunchRow, tuple[Cell, ...]], ...]
    group: GroupRow | None  # None for a launch on its own
    number: int  # of the group, from 1
    moved_bytes: int | None  # None where the group was drawn before, as it wraps around a loop
    bar: float  # the bytes as a percentage of the most in either drawing


@dataclass(frozen=True)
class ProgramDrawing:
    title: str
    arrays: tuple[str, ...]
    blocks: tuple[Block, ...]
    launches: int
    moved_bytes: int

    @property
    def holds_an_array(self) -> bool:
        return any(cell.is_held for it in self.blocks for _, cells in it.rows for cell in cells)


def program_drawings(plan: PlanRow) -> list[ProgramDrawing]:
    """As written, and as planned if that is any different."""
    assert plan.program
    before, after, groups = plan.program.before, plan.program.after, plan.program.groups
    most = max(1, *(it.moved_bytes for it in before), *(it.moved_bytes for it in groups))
    held = {it.array for it in plan.placements if it.level != _IN_MEMORY}
    written = _drawing("As written", before, (), set(), most)
    planned = _drawing("As planned", after, [group for group in groups if group.kind], held, most)
    return [written] if planned.blocks == written.blocks else [written, planned]


def _drawing(
    title: str, launches: Sequence[LaunchRow], groups: Sequence[GroupRow], held: set[str], most: int
) -> ProgramDrawing:
    arrays = tuple(dict.fromkeys(name for row in launches for name in (*row.reads, *row.writes)))
    cells = zip(*(_column(array, launches, array in held) for array in arrays), strict=True)
    rows = zip(launches, cells if arrays else [()] * len(launches), strict=True)
    numbers = {site: number for number, group in enumerate(groups, 1) for site in group.sites}
    runs: list[tuple[int, list[tuple[LaunchRow, tuple[Cell, ...]]]]] = []
    for row in rows:
        number = numbers.get(row[0].site, 0)
        if not number or not runs or runs[-1][0] != number:
            runs.append((number, []))
        runs[-1][1].append(row)
    blocks: list[Block] = []
    for number, own in runs:
        group = groups[number - 1] if number else None
        is_drawn = bool(number) and any(block.number == number for block in blocks)
        moved = None if is_drawn else (group or own[0][0]).moved_bytes
        blocks.append(Block(tuple(own), group, number, moved, 100 * (moved or 0) / most))
    total = sum(block.moved_bytes or 0 for block in blocks)
    return ProgramDrawing(title, arrays, tuple(blocks), sum(row.runs for row in launches), total)


def _column(array: str, launches: Sequence[LaunchRow], is_held: bool) -> Iterator[Cell]:
    words = {(True, False): "reads", (False, True): "writes", (True, True): "updates"}
    uses = [words.get((array in row.reads, array in row.writes), "") for row in launches]
    for place, use in enumerate(uses):
        yield Cell(use, any(uses[: place + 1]) and any(uses[place:]), is_held)
