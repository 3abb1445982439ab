"""The integer program's rival: the same shapes, allocations and costs, filled in by a rule.

One loop nest at a time, it takes sections in the order of the time that they save per byte, as long
as they fit and pay. It never goes back on a choice, and never looks at the next nest.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import inf

from tilewright.plan.cuts import Cuts
from tilewright.plan.options import Allocation, Option, Solution
from tilewright.schedule.plans import CACHE


def greedy_solutions(options: Sequence[Option]) -> Iterator[Solution]:
    """The best shape with its placement, then the next best, and so on."""
    return varied(filter(None, map(fill, options)), Cuts())


def varied(found: Iterable[Solution], cuts: Cuts) -> Iterator[Solution]:
    for solution in sorted(found, key=lambda solution: solution.ms):
        if not cuts.repeats(solution):
            cuts.add(solution)
            yield solution


def fill(option: Option) -> Solution | None:
    """None if the shape does not fit, or cuts a loop into chunks for nothing."""
    if option.bound == inf:
        return None
    held: dict[str, dict[int, Allocation]] = {section: {} for section in option.allocations}
    allocations: list[Allocation] = []
    for _, _, saving, section, alloc in sorted(_offers(option), key=lambda offer: offer[:2]):
        paid = {need for other in allocations for need in other.needs}
        pays = saving > sum(option.charges[need] for need in alloc.needs if need not in paid)
        if pays and alloc.first not in held[section] and option.has_room([*allocations, alloc]):
            held[section][alloc.first] = alloc
            allocations.append(alloc)
    placed = {section: _completed(option, section, own) for section, own in held.items()}
    solution = Solution(option, placed, "heuristic", 0.0)
    if option.needs_chunked_allocation and not any(
        alloc.per_chunk for alloc in solution.allocations
    ):
        return None
    return Solution(option, placed, "heuristic", 1 - option.bound / (solution.ms or 1.0))


def _offers(option: Option) -> Iterator[tuple[int, float, float, str, Allocation]]:
    """Each allocation with its nest, its place in that nest's ranking, and its saving."""
    for section, allocations in option.allocations.items():
        for alloc in allocations:
            if alloc.level == CACHE:
                continue
            left = option.in_cache(section, alloc.first, alloc.last)
            spans_uses = any(alloc.first < other.first <= alloc.last for other in allocations)
            if not spans_uses:
                saving = sum(each.ms for each in left) - alloc.ms
                # Registers are counted per thread and buffers per block, so bytes go by shares.
                share = max(alloc.bytes, 1) / max(option.capacities[alloc.level], 1)
                yield alloc.first, -saving / share, saving, section, alloc


def _completed(option: Option, section: str, held: dict[int, Allocation]) -> tuple[Allocation, ...]:
    whole, *others = option.allocations[section]
    left = {alloc.first: alloc for alloc in others if alloc.level == CACHE}
    allocations = tuple(alloc for _, alloc in sorted((left | held).items()))
    return allocations if held and sum(alloc.ms for alloc in allocations) < whole.ms else (whole,)
