"""Finds the changes to a kernel's loops that lower the integer program's optimum.

Each proposal is carried out and planned again, on the most promising shapes. One that gains and is
legal is kept, and the next builds on it. One that gains and is not legal is only reported.
"""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from tilewright.analysis.survey import Survey
from tilewright.plan.models import CostModel, options_for
from tilewright.plan.options import Option, Solution
from tilewright.plan.proposals import proposals
from tilewright.plan.ranking import solutions
from tilewright.records.results import Suggestion
from tilewright.schedule.shapes import Shape
from tilewright.schedule.steps.nests import RewriteLoops
from tilewright.transforms.errors import Illegal

WORTH_SUGGESTING = 0.05  # of the predicted time
MOST_TRIALS = 12
SHAPES_PER_TRIAL = 3  # beside the optimum's


@dataclass(frozen=True)
class Advice:
    suggestions: tuple[Suggestion, ...]  # the legal ones are marked as applied
    survey: Survey  # of the kernel after those


def advise(survey: Survey, model: CostModel, options: Sequence[Option], seconds: float) -> Advice:
    deadline = time.process_time() + seconds
    if not survey.is_free or not proposals(survey, is_crowded=True):
        return Advice((), survey)
    if not (best := next(solutions(options, seconds), None)):
        return Advice((), survey)
    promising = dict.fromkeys(_tiling(o.shape) for o in sorted(options, key=lambda o: o.bound))
    tilings = {_tiling(best.option.shape), *list(promising)[:SHAPES_PER_TRIAL]}
    is_crowded = _is_crowded([o for o in options if _tiling(o.shape) in tilings], best)
    found: list[Suggestion] = []
    tried: set[RewriteLoops] = set()
    while len(tried) < MOST_TRIALS and (left := deadline - time.process_time()) > 0:
        rewrite = next((p for p in proposals(survey, is_crowded) if p not in tried), None)
        if rewrite is None:
            break
        tried.add(rewrite)
        changed, obstacle = _carried_out(rewrite, survey)
        if changed is None or not changed.axes:
            continue
        offered = options_for(changed, model, lambda shape: _tiling(shape) in tilings)
        better = next(solutions(offered, left), None)
        if better is None or (gain := 1 - better.ms / best.ms) < WORTH_SUGGESTING:
            continue
        if not obstacle or all(s.loops[:2] != rewrite.loops[:2] for s in found):
            found.append(_suggestion(rewrite, survey, gain, obstacle))
        if not obstacle:
            survey, best = changed, better
    return Advice(tuple(found), survey)


def _tiling(shape: Shape) -> Hashable:
    """What a shape says about the grid, which no change to the serial loops affects."""
    return shape.lanes, *((it.axis, it.lanes, it.copies, it.tiles) for it in shape.axes)


def _is_crowded(options: Sequence[Option], best: Solution) -> bool:
    """Whether some section is too large for a level, or they all are together."""
    return any(
        not option.has_room(
            [
                min(allocations, key=lambda alloc: alloc.ms)
                for allocations in option.allocations.values()
            ]
        )
        for option in [best.option, *options]
    )


def _carried_out(rewrite: RewriteLoops, survey: Survey) -> tuple[Survey | None, str]:
    """The changed kernel, if it can even be written down, and why it is not legal."""
    problem = survey.problem
    try:
        return Survey(problem, rewrite.apply(survey.kernel, problem)), ""
    except Illegal as refusal:
        obstacle = str(refusal)
    try:
        return Survey(problem, rewrite.apply(survey.kernel, problem, regardless=True)), obstacle
    except Illegal:
        return None, obstacle


def _suggestion(rewrite: RewriteLoops, survey: Survey, gain: float, obstacle: str) -> Suggestion:
    loop = survey.loops[rewrite.loops[0]]
    named = loop.body[rewrite.at] if rewrite.kind == "distribute" else None
    named = survey.loops[rewrite.loops[1]] if len(rewrite.loops) > 1 else named
    text = rewrite.describe()
    if named and named.position:
        text += f" The second is on line {named.position.line}."
    position = str(loop.position or "")
    kind, loops, at = rewrite.kind, rewrite.loops, rewrite.at
    return Suggestion(kind, loops, at, position, text, gain, obstacle, applied=not obstacle)
