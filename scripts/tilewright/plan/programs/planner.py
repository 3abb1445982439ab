"""Finds the best plans for a program.

The costs are rough, so the first plan is followed by the best that differ from it in one respect:
in the kinds of rewrites, the depth in time, a tile or band, or the temporaries that are held. The
last is always the kernels in order, as they were written.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from tilewright import ir
from tilewright.plan.planner import PLANNERS
from tilewright.plan.programs.forms import Forms, Offering
from tilewright.plan.programs.greedy import greedy_solution
from tilewright.plan.programs.obstacles import obstacles_in
from tilewright.plan.programs.offers import Offer
from tilewright.plan.programs.rows import plan_of
from tilewright.plan.programs.solutions import Form, Solution
from tilewright.schedule.plans import Plan
from tilewright.transforms.errors import Illegal

PLANS = 12
OTHER_KINDS = 3  # plans for other kinds of rewrites
HOPELESS = 2.0  # times the first plan's time


def program_plans(
    problem: ir.Problem, offering: Offering, planner: str = "ilp", count: int = PLANS
) -> list[Plan]:
    """There are none if the program launches nothing, or its launches can't be told apart."""
    if planner not in PLANNERS:
        raise ValueError(f"there is no planner {planner!r}")
    try:
        forms = Forms(problem, offering)
    except Illegal:
        return []
    return plans_among(forms, planner, count) if forms.written.survey.trace.events else []


def plans_among(forms: Forms, planner: str, count: int = PLANS) -> list[Plan]:
    from tilewright.plan.programs.ilp import optimal_solution  # Kernels seldom need the solver.

    solver = _Solver(optimal_solution if planner == "ilp" else greedy_solution)
    in_order = solver.best([forms.written.keeping(lambda _: False)])
    found: dict[object, Solution] = {}
    for solution in _varied(forms.explored, solver) if planner != "none" else ():
        if not found or solution.ms <= HOPELESS * next(iter(found.values())).ms:
            found.setdefault(_identity(solution), solution)
        if len(found) >= count - 1:
            break
    found.setdefault(_identity(in_order), in_order)
    plans, first = [], next(iter(found.values()))
    for rank, solution in enumerate(found.values()):
        # Where another plan keeps launches apart that the first joins, that is its own choice.
        is_alike = planner != "none" and _grouping(solution) == _grouping(first)
        refused = forms.rewrites(solution.form.rewrites).refused if is_alike else ()
        blocking = obstacles_in(solution, refused, solver.refused)
        plans.append(replace(plan_of(solution, in_order, blocking), rank=rank, planner=planner))
    return plans


class _Solver:
    """A group's rewrites are only tried once it is chosen. If they refuse, it is withdrawn."""

    def __init__(self, solve: Callable[[Sequence[Form]], Solution]) -> None:
        self.solve, self.refused = solve, dict[Offer, str]()

    def best(self, forms: Sequence[Form]) -> Solution:
        while True:
            found = self.solve([form.keeping(lambda it: it not in self.refused) for form in forms])
            program, problem = found.form.survey.program, found.form.survey.problem
            try:
                for group in found.groups:
                    for step in group.offer.rewrites(group.held):
                        program = step.apply(program, problem)
            except Illegal as refusal:
                self.refused[group.offer] = str(refusal)
            else:
                return found


def _varied(forms: Sequence[Form], solver: _Solver) -> Iterator[Solution]:
    yield (first := solver.best(forms))
    rivals, neighbours = _other_kinds(forms, first, solver), _neighbours(first, solver)
    while more := [found for each in (neighbours, rivals) if (found := next(each, None))]:
        yield from more


def _other_kinds(forms: Sequence[Form], last: Solution, solver: _Solver) -> Iterator[Solution]:
    for _ in range(OTHER_KINDS):
        if not (forms := [form for form in forms if _kinds(form) != _kinds(last.form)]):
            return
        yield (last := solver.best(forms))


def _neighbours(first: Solution, solver: _Solver) -> Iterator[Solution]:
    """Each changes the heaviest group. Where there is none, it is the best plan that has one."""
    form = first.form
    if not (main := first.heaviest):
        if together := [offer for offer in form.offers if offer.kind and offer.room >= 0]:
            yield _including(first, together, solver)
        return
    alike = [it for it in form.offers if it.sites == main.sites and it.kind and it.room >= 0]
    for factor in (2, 1 / 2, 4, 1 / 4):
        for name, value in _settings(main).items():
            if beyond := [it for it in alike if _differs(_settings(it).get(name), value, factor)]:
                yield _including(first, beyond, solver)
        if factor == 1 / 2 and any(group.taken for group in first.groups):
            bare = [
                replace(it, holds=tuple(h for h in it.holds if h.is_required)) for it in form.offers
            ]
            yield solver.best([replace(form, offers=bare)])
    yield solver.best([form.keeping(lambda it: not set(it.sites) >= set(main.sites))])


def _including(first: Solution, wanted: Sequence[Offer], solver: _Solver) -> Solution:
    """The best plan in the same form that has the most promising of these groups."""
    form = first.form
    alone = {offer.sites[0]: offer.ms for offer in form.offers if not offer.kind}
    sites = min(wanted, key=lambda it: it.ms - sum(map(alone.__getitem__, it.sites))).sites
    others = [offer for offer in form.offers if set(sites).isdisjoint(offer.sites)]
    # The sites may still run on their own, in case every one of the groups refuses.
    spare = [
        replace(it, ms=it.ms + first.ms * HOPELESS)
        for it in form.offers
        if not it.kind and it.sites[0] in sites
    ]
    offers = [*others, *spare, *(offer for offer in wanted if offer.sites == sites)]
    return solver.best([replace(form, offers=offers)])


def _settings(offer: Offer) -> Mapping[str, int | str]:
    return {"depth": offer.depth, **offer.choices, "level": offer.level}


def _differs(other: int | str | None, value: int | str, factor: float) -> bool:
    if isinstance(other, int) and isinstance(value, int):
        return other != value and (
            other >= value * factor if factor > 1 else other <= value * factor
        )
    return other != value


def _kinds(form: Form) -> set[str]:
    return {step.name() for step in form.rewrites}


def _grouping(solution: Solution) -> object:
    return solution.form.rewrites, {group.offer.sites for group in solution.groups}


def _identity(solution: Solution) -> object:
    steps = ((it.offer.rewrites(it.held), it.offer.last_steps(it.held)) for it in solution.groups)
    return solution.form.rewrites, tuple(steps)
