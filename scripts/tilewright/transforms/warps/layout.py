"""Decides which warp does what and when, where values live, and where barriers go."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tilewright.analysis.effects import assigned, exposed, touched_arrays
from tilewright.ir import Kernel
from tilewright.ir.evaluate import Values
from tilewright.transforms.errors import Illegal
from tilewright.transforms.warps import bundles, placement
from tilewright.transforms.warps.barriers import Touches, WarpBarrier, barriers_for
from tilewright.transforms.warps.dataflow.footprint import Footprint, footprint, footprint_of_warps
from tilewright.transforms.warps.dataflow.graph import LANES, Cell, Graph, Stage, Task
from tilewright.transforms.warps.dataflow.partition import partition
from tilewright.transforms.warps.dataflow.stages import staged
from tilewright.transforms.warps.exchange import exchanged, messages_per_trip
from tilewright.transforms.warps.mapping import Mapped, Operation, map_to_warps

MAX_WARPS = 32
MAX_STEPS = 2_000
_BASE_REGISTERS = 28  # for addresses, counters and the library's functions


@dataclass(frozen=True)
class Choices:
    warps: int
    buffer: int  # slots for messages
    registers: int  # of a thread
    shared_bytes: int  # of a block
    jam: int = 1  # operations in one instruction stream, where they have no common loads
    copies: int = 1  # work-items in each lane


@dataclass(frozen=True)
class Assigned:
    """A task, with the warp of each trip. `elements` are the trips' own in the register arrays."""

    task: Task
    warps: tuple[int, ...]
    elements: tuple[int, ...] | None


@dataclass(frozen=True)
class Step:
    """A round of a stage."""

    tasks: tuple[str, ...]
    work: Values  # by warp
    barrier: WarpBarrier | None  # before it


@dataclass(frozen=True)
class Layout:
    graph: Graph
    warps: int
    stages: Sequence[Stage]
    assigned: Sequence[Sequence[Assigned]]  # by stage
    steps: Sequence[Step]
    placed: placement.Placed
    offsets: Mapping[str, int]  # of the arrays in shared memory
    mapped: Mapped

    @property
    def shared_bytes(self) -> int:
        pools = placement.pool_sizes(self.graph, self.offsets)
        return sum(n * type.size for type, n in pools.items()) * LANES * self.graph.copies


def lay_out(kernel: Kernel, choices: Choices, *, relaxed: bool, improve: bool = True) -> Layout:
    """Without `improve`, the mapping is the greedy one."""
    if not 2 <= choices.warps <= MAX_WARPS:
        raise Illegal(f"a block has 2 to {MAX_WARPS} specialised warps")
    graph, pieces = partition(kernel, relaxed=relaxed)
    graph.copies = choices.copies
    stages = staged(graph, pieces, choices.warps)
    free = [choices.shared_bytes - _buffer_bytes(graph, stage, choices) for stage in stages]
    spare = choices.registers - _BASE_REGISTERS - _scalar_registers(stages) * choices.copies
    placed = placement.place(graph, stages, choices.warps, max(spare, 0) * 2 // 3, free)
    stages = list(_bundled(graph, stages, placed.in_registers, choices, spare))
    stages = [exchanged(graph, stage, choices.buffer) for stage in stages]
    if sum(stage.rounds for stage in stages) > MAX_STEPS:
        raise Illegal(f"its operations need over {MAX_STEPS} steps, one after the other")
    live = placement.live_ranges(graph, stages)
    in_shared = {array: span for array, span in live.items() if array not in placed.in_registers}
    offsets = placement.shared_offsets(graph, in_shared)
    timeline = _Timeline(graph, stages, placed.in_registers, choices.warps)
    mapped = map_to_warps(timeline.operations, choices.warps, improve=improve)
    tasks, steps = timeline.carried_out(mapped, offsets)
    layout = Layout(graph, choices.warps, stages, tasks, steps, placed, offsets, mapped)
    if layout.shared_bytes > choices.shared_bytes:
        raise Illegal(f"it needs {layout.shared_bytes} bytes of shared memory")
    return layout


def _buffer_bytes(graph: Graph, stage: Stage, choices: Choices) -> int:
    senders = [task for task in stage.tasks if task.scattered]
    if not senders:
        return 0
    messages = sum(task.count * messages_per_trip(graph, task) for task in senders)
    size = max(graph.arrays[array].type.size for task in senders for array in task.scattered)
    return (1 + min(messages, choices.buffer)) * size * LANES * choices.copies


def _scalar_registers(stages: Sequence[Stage]) -> int:
    """At most, of the variables that every warp keeps."""
    repeated = assigned(tuple(stmt for stage in stages for stmt in stage.before))
    needed = (set().union(*(exposed(task.body) for task in stage.tasks)) for stage in stages)
    return 2 * max(len(names & repeated.keys()) for names in needed)


def _bundled(
    graph: Graph, stages: Sequence[Stage], kept: frozenset[str], choices: Choices, spare: int
) -> Iterator[Stage]:
    live = placement.live_ranges(graph, stages)
    for number, stage in enumerate(stages):
        here = (array for array in kept if number in live[array])
        free = spare - sum(placement.registers_of(graph, a, choices.warps) for a in here)
        tasks: list[Task] = []
        for task in stage.tasks:
            has_common = bundles.has_common_loads(graph, task)
            most = bundles.MAX_JAM_FOR_COMMON_LOADS if has_common else choices.jam
            if stage.is_chain or (touched_arrays(task.body) - task.scattered) & kept:
                most = 1
            elif task.scattered:  # Every warp should have a bundle in every round.
                each = 2 * choices.warps * max(messages_per_trip(graph, task), 1)
                most = min(most, choices.buffer // each)
            width = bundles.width_for(task, choices.warps, most, free // choices.copies)
            tasks += bundles.bundled(graph, task, width)
        yield replace(stage, tasks=tuple(tasks))


class _Timeline:
    """Numbers the rounds of all stages as steps, and the trips of all tasks as operations."""

    def __init__(self, graph: Graph, stages: Sequence[Stage], kept: frozenset[str], warps: int):
        self.graph, self.stages, self.warps = graph, stages, warps
        self.operations: list[Operation] = []
        self.tasks: list[tuple[int, Task, Footprint, range]] = []
        self.first_steps = np.cumsum([0, *(stage.rounds for stage in stages)]).tolist()
        writer: dict[Cell, int] = {}
        for number, stage in enumerate(stages):
            for task in stage.tasks:
                found, first = footprint(graph, task), len(self.operations)
                own = sorted(touched_arrays(task.body) & kept)
                elements = placement.elements_of(found, own[0]) if own else None
                for trip in range(task.count):
                    inputs = (writer[cell] for cell in found.reads[trip] if cell in writer)
                    step = self.first_steps[number] + task.round_of(trip)
                    element = elements[trip] if elements else None
                    work = round(found.work[trip])
                    self.operations.append(
                        Operation(step, work, element, max(inputs, default=None))
                    )
                    writer |= dict.fromkeys(found.writes[trip], first + trip)
                self.tasks.append((number, task, found, range(first, len(self.operations))))

    def carried_out(
        self, mapped: Mapped, offsets: Mapping[str, int]
    ) -> tuple[list[list[Assigned]], list[Step]]:
        count = self.first_steps[-1]
        touches = [[Touches() for _ in range(self.warps)] for _ in range(count)]
        work = np.zeros((count, self.warps))
        names: list[dict[str, None]] = [{} for _ in range(count)]

        def note(step: int, warp: int, found: Footprint, trip: int) -> None:
            touches[step][warp].reads |= self.memory(found.reads[trip], offsets)
            touches[step][warp].writes |= self.memory(found.writes[trip], offsets)
            work[step, warp] += found.work[trip]

        for number, stage in enumerate(self.stages):
            first, last = self.first_steps[number], self.first_steps[number + 1] - 1
            for step, body in ((first, stage.before), (last, stage.after)):
                found = footprint_of_warps(self.graph, body, self.warps)
                for warp in range(self.warps if body else 0):
                    note(step, warp, found, warp)
        tasks: list[list[Assigned]] = [[] for _ in self.stages]
        for number, task, found, span in self.tasks:
            operations, warps = self.operations[span.start : span.stop], mapped.warps[span.start :]
            for trip, operation in enumerate(operations):
                note(operation.step, warps[trip], found, trip)
                names[operation.step][task.name] = None
            elements = tuple(op.element for op in operations if op.element is not None)
            tasks[number].append(Assigned(task, warps[: task.count], elements or None))
        return tasks, list(map(Step, map(tuple, names), work, barriers_for(touches)))

    def memory(self, cells: set[Cell], offsets: Mapping[str, int]) -> set[Hashable]:
        """Where the cells really are. Those in registers concern one warp only."""
        return {
            (self.graph.arrays[array].type, offsets[array] + index)
            if array in offsets
            else (array, index)
            for array, index in cells
            if array in offsets or array in self.graph.outputs
        }
