"""Says where a solution puts each section, and why."""

from collections.abc import Iterator

from tilewright.analysis.survey import Candidate, Survey
from tilewright.plan.options import Home, Solution, taken
from tilewright.recipes.plans import CACHE, Placement

NO_GAIN = 0.01


def placements(survey: Survey, solution: Solution, planner: str) -> Iterator[Placement]:
    phased = solution.option.shape.phased
    for whole in survey.candidates:
        for home in solution.placed[whole.name]:
            reason = _reason(whole, home, solution, planner)
            if phased:
                pieces = survey.pieces[whole.name]
                held = next((p for p in pieces if (p.first, p.last) == _span(home)), whole)
                name, span = held.name, _span(home)
            elif home.level == CACHE:
                name, span = whole.name, (whole.first, whole.last)
            else:
                name, span = whole.name, (0, max(len(survey.regions) - 1, 0))
            yield Placement(name, whole.array, home.level, home.bytes, reason, *span)


def _span(home: Home) -> tuple[int, int]:
    return home.first, home.last


def _reason(whole: Candidate, home: Home, solution: Solution, planner: str) -> str:
    option = solution.option
    if home.level != CACHE:
        left = sum(each.ms for each in option.in_cache(whole.name, home.first, home.last))
        return _gain(whole, home, (left - home.ms) / solution.ms)
    if planner == "none":
        return "`planner: none` leaves everything where it is"
    others = [h for h in option.homes[whole.name] if h.level != CACHE and _span(h) == _span(home)]
    if not others:
        return whole.obstacle or "no faster memory was offered for it in this plan"
    best = min(others, key=lambda other: other.ms)
    paid = {need for other in solution.homes for need in other.needs}
    if best.ms >= home.ms:
        return "a copy would cost more than it saves"
    if best.ms + sum(option.charges[need] for need in best.needs if need not in paid) >= home.ms:
        return "the barriers around a copy would cost more than it saves"
    if best.bytes > option.capacities[best.level]:
        return f"no room for its {best.bytes} bytes in {best.level}"
    if taken([*solution.homes, best], best.level) > option.capacities[best.level]:
        return f"no room for its {best.bytes} bytes in {best.level}, beside what is there"
    return "left in place to try something other than the plans before"


def _gain(whole: Candidate, home: Home, saving: float) -> str:
    if saving < NO_GAIN:
        return "tried although the model expects little or no gain"
    notes = ["it is copied a chunk at a time"] * home.per_chunk
    notes += ["one copy serves several nests"] * (home.last > home.first and not whole.is_written)
    notes += ["it is written back once"] * (whole.is_written and not whole.is_own)
    gain = f"the model expects the kernel to take {saving:.0%} longer without this"
    return "; ".join([gain, *notes])
