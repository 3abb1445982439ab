"""What stands in the way of a faster kernel, by source line."""

from collections.abc import Iterator

from tilewright.analysis.survey import Survey
from tilewright.analysis.waiting import waits_in
from tilewright.ir import Barrier, Kernel, Problem, Stmt, Synchronisation, While
from tilewright.ir.walk import statements
from tilewright.schedule.versions import (
    open_version,
    undone_in_whole_blocks,
    undone_version,
    versions_of,
)
from tilewright.transforms.normalise.specialise import specialise


def obstacles(problem: Problem) -> list[str]:
    if reason := why_only_general(problem.kernel):
        return [reason]
    first = versions_of(problem, 0)[0]
    undone = undone_in_whole_blocks(problem, first) or undone_version(problem, first)
    survey = Survey(problem, specialise(problem, undone or open_version(problem)))
    found = (f"{stmt.position}: {text}" if stmt.position else text for stmt, text in _found(survey))
    return list(dict.fromkeys(found))


def why_only_general(kernel: Kernel) -> str:
    """Empty, unless each work-item must run from start to end on its own."""
    for wait in waits_in(kernel):
        return (
            f"{wait.loop.position}: this loop may wait for a lock in `{min(wait.arrays)}`, "
            "so work-items can't share instructions or tiles, and only the general mapping is used"
        )
    return ""


def _found(survey: Survey) -> Iterator[tuple[Stmt, str]]:
    inner = list(statements(survey.kernel.body))
    if sync := next((stmt for stmt in inner if isinstance(stmt, Synchronisation)), None):
        causes = "barriers" if isinstance(sync, Barrier) else "warp and block operations"
        effect = "tie the kernel to its block shape, so its grid is not tiled anew"
        yield sync, f"{causes} {effect}"
    for stmt in inner:
        if isinstance(stmt, While):
            yield (
                stmt,
                "this loop's trips can't be counted, so nothing in it is staged or reordered",
            )
    for candidate in survey.candidates if survey.is_free else ():
        access = candidate.accesses[0]
        if candidate.is_total or candidate.array not in survey.problem.sizes:
            continue
        if access.kind == "atomic":
            yield access.statement, f"the atomics on `{candidate.array}` are made one at a time"
        elif not access.is_affine:
            yield access.statement, f"`{candidate.array}` stays in the cache: {candidate.obstacle}"
