"""Finds the forms of a program that are worth pricing. Each has some of the legal rewrites.

There are too many subsets of the rewrites to price them all. So each is tried in turn on top of
those that did no harm, and every form on the way is kept for the planner. So are the form with all
rewrites, and those with all but one kind.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property, partial
from math import ceil

from tilewright import ir
from tilewright.analysis.programs.pointers import launches_in
from tilewright.ir.walk import expressions
from tilewright.plan.programs.greedy import greedy_solution
from tilewright.plan.programs.offers import Offer
from tilewright.plan.programs.solutions import Form
from tilewright.plan.programs.survey import ProgramSurvey, Works
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.steps.common import Specialise, Step
from tilewright.schedule.steps.rewrites import Offer as Rewrite
from tilewright.schedule.steps.rewrites import Offers, offers_for
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.symbols import widest

FEWEST_TRIALS, MOST_TRIALS = 3, 12
TRIED_SITES = 120  # summed over the trials, so that a long program has fewer
HARMLESS = 1.01
GROWTH = 3  # No kernel may grow beyond so many times the largest as written,
SMALL_KERNEL = 100  # unless it has no more nodes than this for each trial.
SECONDS = 20.0  # of processor time, after which no more rewrites are tried

Offering = Callable[[ProgramSurvey], Iterable[Offer]]


class Forms:
    def __init__(self, problem: ir.Problem, offering: Offering) -> None:
        self.problem, self.offering = problem, offering
        written = Specialise.leaving(widest(problem)).apply(problem.kernel, problem)
        self._programs: dict[Recipe, ir.Kernel] = {(): written}
        self._forms: dict[ir.Kernel, Form] = {}
        self._known: Works = {}
        self._deadline = time.process_time() + SECONDS
        self.rewrites = cache(self._rewrites)
        self.written = self.form(())
        sites = len(self.written.survey.sites) or 1
        self._trials = min(max(TRIED_SITES // sites, FEWEST_TRIALS), MOST_TRIALS)
        self._most_nodes = max(GROWTH * _largest(written), SMALL_KERNEL * self._trials)

    def _rewrites(self, steps: Recipe) -> Offers:
        found = offers_for(self._programs[steps], self.problem)
        legal = [offer for offer in found.legal if _largest(offer.program) <= self._most_nodes]
        self._programs |= {(*steps, offer.step): offer.program for offer in legal}
        return Offers(legal, found.refused)

    @property
    def _is_late(self) -> bool:
        return time.process_time() > self._deadline

    def form(self, steps: Recipe) -> Form:
        if (program := self._programs[steps]) not in self._forms:
            survey = ProgramSurvey(self.problem, program, self._known)
            self._forms[program] = Form(steps, survey, list(self.offering(survey)))
        return self._forms[program]

    @cached_property
    def explored(self) -> list[Form]:
        """The first is the program as written."""
        sure = self._exhausted((), lambda offer: offer.is_sure)
        self._climb(sure)
        self.form(everything := self._exhausted(sure, lambda _: True))
        kinds = dict.fromkeys(type(step) for step in everything[len(sure) :])
        for kind in list(kinds)[: self._trials // FEWEST_TRIALS]:
            self.form(self._exhausted(sure, partial(_is_no, kind)))
        return list(self._forms.values())

    def _climb(self, steps: Recipe) -> None:
        best, tried = greedy_solution([self.form(steps)]).ms, set[Step]()
        for left in range(self._trials, 0, -1):
            legal = [] if self._is_late else self.rewrites(steps).legal
            pending = [it.step for it in legal if it.step not in tried]
            if not pending:
                return
            alike = [step for step in pending if type(step) is type(pending[0])]
            tried.update(taken := alike[: ceil(len(pending) / left)])
            more = self._after(steps, taken)
            if (ms := greedy_solution([self.form(more)]).ms) <= best * HARMLESS:
                steps, best = more, ms

    def _exhausted(self, steps: Recipe, is_wanted: Callable[[Rewrite], bool]) -> Recipe:
        for _ in range(self._trials // FEWEST_TRIALS):  # One rewrite may allow another.
            legal = [] if self._is_late else self.rewrites(steps).legal
            steps = self._after(steps, [it.step for it in legal if is_wanted(it)])
        return steps

    def _after(self, steps: Recipe, more: Iterable[Step]) -> Recipe:
        """Without those that an earlier one has made illegal."""
        for step in more:
            if (longer := (*steps, step)) not in self._programs and not self._is_late:
                with suppress(Illegal):
                    program = step.apply(self._programs[steps], self.problem)
                    if _largest(program) <= self._most_nodes:
                        self._programs[longer] = program
            steps = longer if longer in self._programs else steps
        return steps


def _is_no(kind: type[Step], offer: Rewrite) -> bool:
    return not isinstance(offer.step, kind)


def _largest(program: ir.Kernel) -> int:
    """Recomputing one stencil in another multiplies their sizes."""
    kernels = (launch.kernel for launch in launches_in(program.body))
    return max((sum(1 for _ in expressions(kernel.body)) for kernel in kernels), default=0)
