"""Says where a solution puts each section, and why."""

from collections.abc import Iterator

from tilewright.analysis.survey import Candidate, Survey
from tilewright.plan.options import Allocation, Solution, taken
from tilewright.records.results import Placement
from tilewright.schedule.plans import CACHE

NO_GAIN = 0.01


def placements(survey: Survey, solution: Solution, planner: str) -> Iterator[Placement]:
    phased = solution.option.shape.phased
    for whole in survey.candidates:
        for alloc in solution.placed[whole.name]:
            reason = _reason(whole, alloc, solution, planner)
            if phased:
                pieces = survey.pieces[whole.name]
                held = next((p for p in pieces if (p.first, p.last) == _span(alloc)), whole)
                name, span = held.name, _span(alloc)
            elif alloc.level == CACHE:
                name, span = whole.name, (whole.first, whole.last)
            else:
                name, span = whole.name, (0, max(len(survey.regions) - 1, 0))
            yield Placement(name, whole.array, alloc.level, alloc.bytes, reason, *span)


def _span(alloc: Allocation) -> tuple[int, int]:
    return alloc.first, alloc.last


def _reason(whole: Candidate, alloc: Allocation, solution: Solution, planner: str) -> str:
    option = solution.option
    if alloc.level != CACHE:
        left = sum(each.ms for each in option.in_cache(whole.name, alloc.first, alloc.last))
        return _gain(whole, alloc, (left - alloc.ms) / solution.ms)
    if planner == "none":
        return "`planner: none` leaves everything where it is"
    others = [
        h for h in option.allocations[whole.name] if h.level != CACHE and _span(h) == _span(alloc)
    ]
    if not others:
        return whole.obstacle or "no faster memory was offered for it in this plan"
    best = min(others, key=lambda other: other.ms)
    paid = {need for other in solution.allocations for need in other.needs}
    if best.ms >= alloc.ms:
        return "the model expects a copy to cost more than it saves"
    if best.ms + sum(option.charges[need] for need in best.needs if need not in paid) >= alloc.ms:
        return "the model expects the barriers around a copy to cost more than it saves"
    if best.bytes > option.capacities[best.level]:
        return f"no room for its {best.bytes} bytes in {best.level}"
    if taken([*solution.allocations, best], best.level) > option.capacities[best.level]:
        return f"no room for its {best.bytes} bytes in {best.level}, beside what is there"
    return "this plan leaves it in place, although the model expects a copy to fit and to gain"


def _gain(whole: Candidate, alloc: Allocation, saving: float) -> str:
    if saving < NO_GAIN:
        return "tried although the model expects little or no gain"
    notes = ["it is copied a chunk at a time"] * alloc.per_chunk
    notes += ["one copy serves several nests"] * (alloc.last > alloc.first and not whole.is_written)
    notes += ["it is written back once"] * (whole.is_written and not whole.is_own)
    gain = f"the model expects the kernel to take {saving:.0%} longer without this"
    return "; ".join([gain, *notes])
