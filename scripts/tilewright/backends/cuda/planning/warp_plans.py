"""Plans that divide the work of each work-item among the warps of a block.

Each choice of warps, registers and buffer is laid out, and its time is read off the layout: a
multiprocessor is either busy with the work of all its warps, or waits for the slowest of each step.
No GPU has calibrated this.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product, zip_longest

from tilewright.analysis.indices.facts import Facts
from tilewright.backends.cuda.occupancy import resident_blocks
from tilewright.backends.cuda.planning.roof import LAUNCH_MS, SCHEDULERS
from tilewright.backends.cuda.planning.warp_variants import REGISTER_BYTES
from tilewright.backends.cuda.target import CudaTarget
from tilewright.ir import WARP_SIZE, Kernel, Problem, Space
from tilewright.records.results import Placement
from tilewright.schedule.plans import REGISTERS, SHARED, Plan, specialises_warps
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.schedule.versions import grid_sizes, open_version
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols
from tilewright.transforms.warps import placement
from tilewright.transforms.warps.layout import Choices, Layout, lay_out

PLANS = 9
WARPS = (4, 8, 16)
REGISTER_LIMITS = (128, 64)
COPIES = (1, 2)
BUFFER_PER_WARP = (6, 16, 32)
FEWEST_ELEMENTS = 8  # A work-item with less of its own has no trouble with registers.
MOST_RESIDENT = 4  # as on Hopper, for blocks that use all 16 barriers

_LATENCY = 4.0  # cycles that a warp on its own takes for one of work
_BARRIER = 60.0


def with_warp_plans(problem: Problem, target: CudaTarget, plans: Sequence[Plan]) -> list[Plan]:
    """`plans`, and after them those that specialise warps, unless nothing is to be placed."""
    is_wanted = bool(plans) and plans[0].planner != "none" and _is_worth_trying(problem.kernel)
    if not is_wanted or any(map(specialises_warps, plans)):
        return list(plans)
    # A work-item's operations are dealt out one by one, so only the grid's sizes can stay open.
    wide = open_version(problem)
    symbols = Symbols(tuple(name for name in wide.open if name in grid_sizes(problem)))
    kernel = specialise(problem, symbols)
    found = (
        (_plan(problem, target, choices, layout, resident, plans[0]), choices)
        for choices, layout, resident in _layouts(kernel, problem, target)
    )
    # Only the compiler can tell which will spill, so the supplies of registers take turns.
    alike: dict[tuple[int, bool], list[Plan]] = defaultdict(list)
    for plan, choices in sorted(found, key=lambda pair: pair[0].predicted_ms):
        alike[choices.copies, choices.registers == REGISTER_LIMITS[0]].append(plan)
    best = islice(filter(None, chain.from_iterable(zip_longest(*alike.values()))), PLANS)
    own = (replace(plan, any_size=symbols == wide).leaving_open(symbols) for plan in best)
    return [*plans, *(replace(plan, rank=rank) for rank, plan in enumerate(own, len(plans)))]


def _is_worth_trying(kernel: Kernel) -> bool:
    own = sum(buffer.size or 0 for buffer in kernel.buffers if buffer.space is Space.PRIVATE)
    return own >= FEWEST_ELEMENTS


def _layouts(
    kernel: Kernel, problem: Problem, target: CudaTarget
) -> Iterator[tuple[Choices, Layout, int]]:
    """For each buffer, with as many blocks on a multiprocessor as its shared memory allows."""
    seen = set()
    for warps, registers, copies in product(WARPS, REGISTER_LIMITS, COPIES):
        if registers < copies * REGISTER_LIMITS[-1]:
            continue
        resident = min(resident_blocks(target, warps * WARP_SIZE, registers, 0), MOST_RESIDENT)
        buffers = [warps * each for each in BUFFER_PER_WARP]
        while resident and buffers:
            choices = _choices(target, warps, buffers[0], resident, copies)
            try:
                layout = lay_out(kernel, choices, relaxed=problem.relaxed, improve=False)
            except Illegal:
                resident -= 1
                continue
            if not _shares_the_work(layout):
                break
            if (key := (warps, copies, resident, layout.shared_bytes)) not in seen:
                seen.add(key)
                yield choices, layout, resident
            del buffers[0]


def _choices(target: CudaTarget, warps: int, buffer: int, resident: int, copies: int) -> Choices:
    registers = target.registers_per_multiprocessor // (resident * warps * WARP_SIZE) // 8 * 8
    shared = target.shared_per_multiprocessor // resident - target.shared_reserved
    shared = min(shared - shared % target.shared_unit, target.shared_per_block)
    return Choices(warps, buffer, min(registers, REGISTER_LIMITS[0]), shared, copies=copies)


def _shares_the_work(layout: Layout) -> bool:
    """Whether a third of the warps, on average, have an operation to run."""
    return 3 * layout.mapped.work >= layout.warps * layout.mapped.length > 0


def _plan(
    problem: Problem,
    target: CudaTarget,
    choices: Choices,
    layout: Layout,
    resident: int,
    like: Plan,
) -> Plan:
    items = Facts().polynomial(layout.graph.items).example
    busy = sum(step.work.sum() for step in layout.steps) / SCHEDULERS
    latency = _LATENCY / choices.copies**0.5  # Copies hide some of each other's.
    waiting = sum(latency * s.work.max() + _BARRIER * bool(s.barrier) for s in layout.steps)
    cycles = (busy**2 + (waiting / resident) ** 2) ** 0.5
    waves = max(items / (WARP_SIZE * choices.copies) / target.multiprocessors, resident / 2)
    arrays = (p for p in problem.kernel.parameters if p.is_array)
    memory_ms = sum(problem.sizes[p.name] * p.type.size for p in arrays) / target.memory_gb_per_s
    ms = LAUNCH_MS + max(waves * cycles / target.clock_ghz, memory_ms) / 1e6
    shape = Shape.over(
        Tiling(layout.graph.item.name, WARP_SIZE, choices.copies),
        resident=resident,
        warps=choices.warps,
        buffer=choices.buffer,
    )
    return Plan(
        0,
        shape.stated(),
        tuple(_placements(layout)),
        float(ms),
        layout.placed.status,
        layout.placed.gap,
        like.general_ms,
        capacities={REGISTERS: choices.registers * REGISTER_BYTES, SHARED: choices.shared_bytes},
    )


def _placements(layout: Layout) -> Iterator[Placement]:
    graph = layout.graph
    for array, stages in placement.live_ranges(graph, layout.stages).items():
        level, size = SHARED, placement.bytes_of(graph, array)
        reason = "it passes between warps, or they have no registers left for it"
        if array in layout.placed.in_registers:
            level = REGISTERS
            size = placement.registers_of(graph, array, layout.warps) * REGISTER_BYTES
            reason = "each element stays with one warp"
        yield Placement(array, array, level, size, reason, stages[0], stages[-1])
