"""The changes to a kernel's loops that are worth planning for. None is known to be legal yet."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from tilewright.analysis.accesses import statements_in_context
from tilewright.analysis.dependence import dependence_across
from tilewright.analysis.effects import has_loop, touched_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.survey import Survey
from tilewright.ir import Body, For, If
from tilewright.ir.build import negation
from tilewright.ir.walk import bodies_of, statements
from tilewright.schedule.steps.nests import RewriteLoops

NEGLIGIBLE = 0.02  # of the kernel's work


def proposals(survey: Survey, is_crowded: bool) -> list[RewriteLoops]:
    """Those that touch the most work come first. Only a crowded level can gain from halves."""
    found = [*_fusions(survey), *_interchanges(survey)]
    for stmt, _, facts in statements_in_context(survey.priced.body, Facts()):
        if isinstance(stmt, For) and any(r.nest is stmt and r.loop for r in survey.regions):
            found += _splits(survey, stmt, facts, is_crowded)
            found += _distributions(stmt, facts) if is_crowded else ()
    work = _work_by_loop(survey)
    weights = {rewrite: sum(work[loop] for loop in rewrite.loops[:2]) for rewrite in found}
    weighty = (rewrite for rewrite in found if weights[rewrite] > NEGLIGIBLE * survey.operations)
    return sorted(weighty, key=lambda rewrite: -weights[rewrite])


def _work_by_loop(survey: Survey) -> dict[str, float]:
    work: dict[str, float] = defaultdict(float)
    for site in survey.sites:
        for loop in site.serial_loops:
            if isinstance(loop, For):
                work[loop.counter.name] += site.operations
    return work


def _plain_loops(survey: Survey, body: Body) -> list[For]:
    loops = (stmt for stmt in body if isinstance(stmt, For) and not stmt.binding.is_parallel)
    return [loop for loop in loops if survey.trips(loop.counter.name)]


def _fusions(survey: Survey) -> Iterator[RewriteLoops]:
    """Of neighbours that have an array in common, as deep as their inner loops match."""

    def pairs(one: For, other: For) -> Iterator[tuple[str, ...]]:
        names = one.counter.name, other.counter.name
        shared = touched_arrays(one.body) & touched_arrays(other.body)
        if shared and survey.trips(names[0]) == survey.trips(names[1]):
            last, first = _plain_loops(survey, one.body)[-1:], _plain_loops(survey, other.body)[:1]
            yield from (names + inner for inner in (pairs(*last, *first) if last and first else ()))
            yield names

    for stmt in statements(survey.priced.body):
        for body in bodies_of(stmt):
            for one, other in pairwise(_plain_loops(survey, body)):
                yield from (RewriteLoops("fuse", loops) for loops in pairs(one, other))


def _interchanges(survey: Survey) -> Iterator[RewriteLoops]:
    for outer in _plain_loops(survey, tuple(survey.loops.values())):
        for inner in _plain_loops(survey, outer.body) if len(outer.body) == 1 else ():
            yield RewriteLoops("interchange", (outer.counter.name, inner.counter.name))


def _splits(survey: Survey, loop: For, facts: Facts, is_crowded: bool) -> Iterator[RewriteLoops]:
    """Where a branch on the counter changes sides, or else in the middle."""
    trips, inside = survey.trips(loop.counter.name), facts.inside(loop)
    tests = [stmt.condition for stmt in statements(loop.body) if isinstance(stmt, If)]
    ranges = [
        inside.assuming(side).range(loop.counter)
        for test in tests
        for side in (test, negation(test))
    ]
    points = sorted({at for low, high in ranges for at in (low, high + 1) if 0 < at < trips})
    if not points and is_crowded and trips > 1 and has_loop(loop.body):
        points = [trips // 2]
    yield from (RewriteLoops("split", (loop.counter.name,), at) for at in points[:2])


def _distributions(loop: For, facts: Facts) -> Iterator[RewriteLoops]:
    """At the legal point that parts the arrays most evenly."""

    def evenness(at: int) -> int:
        first, second = touched_arrays(loop.body[:at]), touched_arrays(loop.body[at:])
        return min(len(first - second), len(second - first))

    points = sorted(range(1, len(loop.body)), key=lambda at: -evenness(at))
    legal = (at for at in points if evenness(at) and not dependence_across(loop, at, facts))
    if at := next(legal, 0):
        yield RewriteLoops("distribute", (loop.counter.name,), at)
