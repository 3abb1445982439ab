"""What stands in the way of a faster kernel, by source line, and what its author could change."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tilewright.analysis.accesses import Access
from tilewright.analysis.effects import arrays_in, target_of, touched_arrays, variables_in
from tilewright.analysis.indices.sizes import arguments_in
from tilewright.analysis.survey import Candidate, Survey
from tilewright.analysis.waiting import waits_in
from tilewright.ir import Atomic, Barrier, Body, Expr, Kernel, Problem, Synchronisation, While
from tilewright.ir.walk import expressions_of, statements
from tilewright.records.obstacles import NOTHING_TO_CHANGE, Obstacle
from tilewright.schedule.versions import undone_in_whole_blocks, undone_version, versions_of
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols

_FOR_A_LOCK = (
    "If the lock guards one value, update that with an atomic such as `atomicAdd`, or with a loop "
    "that retries its own `atomicCAS`. If it guards several, there is nothing to change."
)
_FOR_BLOCKS = (
    "Give Tilewright the plain computation as well, with a thread for each result and nothing "
    "shared. Or make the block's shape a macro and list its values under `parameters`."
)
_FOR_A_LOOP = (
    "Give the loop a counter that moves by a constant step, towards a bound that it leaves alone."
)
_FOR_AN_INDEX = (
    "If the index wraps or is clamped at an edge, give the array a halo and index it with a plain "
    "sum. If it scrambles the elements on purpose, there is nothing to change."
)


def obstacles(problem: Problem, symbols: Symbols | None = None) -> list[Obstacle]:
    """Of the version with these `symbols`, and by default of the first that is planned."""
    if lock := _lock(problem.kernel):
        return [lock]
    symbols = symbols or versions_of(problem, 0)[0]
    if not symbols.undone:  # What undoing removes was no obstacle, even if that version lost.
        undone = undone_in_whole_blocks(problem, symbols) or undone_version(problem, symbols)
        symbols = undone or symbols
    survey = Survey(problem, specialise(problem, symbols))
    found = (*_of_blocks(survey), *_of_loops(survey, symbols), *_of_arrays(survey))
    return list(dict.fromkeys(found))


def why_only_general(kernel: Kernel) -> str:
    """Empty, unless each work-item must run from start to end on its own."""
    return f"{lock.position}: {lock.cause}" if (lock := _lock(kernel)) else ""


def _lock(kernel: Kernel) -> Obstacle | None:
    for wait in waits_in(kernel):
        cause = (
            f"this loop may wait for a lock in `{min(wait.arrays)}`, "
            "so work-items can't share instructions or tiles, and only the general mapping is used"
        )
        return Obstacle(cause, _FOR_A_LOCK, wait.loop.position)
    return None


def _of_blocks(survey: Survey) -> Iterator[Obstacle]:
    inner = statements(survey.kernel.body)
    if sync := next((stmt for stmt in inner if isinstance(stmt, Synchronisation)), None):
        causes = "barriers" if isinstance(sync, Barrier) else "warp and block operations"
        effect = "tie the kernel to its block shape, so its grid is not tiled anew"
        yield Obstacle(f"{causes} {effect}", _FOR_BLOCKS, sync.position)


def _of_loops(survey: Survey, symbols: Symbols) -> Iterator[Obstacle]:
    """A loop that touches no argument has nothing to stage."""
    body, arguments = survey.kernel.body, survey.problem.sizes.keys()
    for loop in _uncounted(survey.kernel):
        if not touched_arrays((loop,)) & arguments:
            continue
        cause = "this loop's trips can't be counted, so nothing in it is staged or reordered"
        names, is_by_data = _behind(loop.condition, body)
        if is_by_data:
            remedy = f"The data decide when it ends. {NOTHING_TO_CHANGE}"
        elif sizes := _counted_if_fixed(loop, names, survey.problem, symbols):
            listed = ", ".join(sizes)
            remedy = f"If no call changes `{listed}`, add `fixed: [{listed}]` to the config."
        else:
            remedy = _FOR_A_LOOP
        yield Obstacle(cause, remedy, loop.position)


def _uncounted(kernel: Kernel) -> list[While]:
    return [stmt for stmt in statements(kernel.body) if isinstance(stmt, While)]


def _counted_if_fixed(
    loop: While, names: set[str], problem: Problem, symbols: Symbols
) -> list[str]:
    """The sizes behind the loop, if it proves to be counted or unrolled once they are fixed."""
    if sizes := [name for name in symbols.open if name in names]:
        still_open = tuple(name for name in symbols.open if name not in names)
        with suppress(Illegal):
            kernel = specialise(problem, replace(symbols, open=still_open, multiples=()))
            if all(other.position != loop.position for other in _uncounted(kernel)):
                return sizes
    return []


def _of_arrays(survey: Survey) -> Iterator[Obstacle]:
    for candidate in survey.candidates if survey.is_free else ():
        if candidate.is_total or candidate.array not in survey.problem.sizes:
            continue
        access = candidate.accesses[0]
        if atomic := next((it for it in candidate.accesses if it.kind == "atomic"), None):
            if not atomic.is_affine or len(candidate.axes) < len(survey.axes):  # They may meet.
                yield _of_atomic(candidate, atomic)
        # A loop that can't be counted is an obstacle of its own.
        elif not (access.is_affine or any(isinstance(it, While) for it in access.around)):
            yield _of_index(access, survey.kernel.body)


def _of_atomic(candidate: Candidate, access: Access) -> Obstacle:
    stmt, array = access.statement, candidate.array
    assert isinstance(stmt, Atomic)
    cause = f"the atomics on `{array}` can't be gathered in a private copy, as "
    if stmt.result:
        remedy = "If the old value is only wanted as a place or a ticket, the algorithm needs it, "
        remedy += "and there is nothing to change. For a plain sum, use `atomicAdd` and ignore it."
        return Obstacle(cause + "the kernel uses the old value", remedy, stmt.position)
    if stmt.op != "add":
        remedy = "Keep a running result in a variable over several elements, and make one atomic "
        remedy += "at the end. If each goes to another place, there is nothing to change."
        return Obstacle(cause + "Tilewright does that only for additions", remedy, stmt.position)
    remedy = f"Move the other accesses to `{array}` into another kernel, or another array."
    return Obstacle(cause + "the kernel does more than add to it", remedy, stmt.position)


def _of_index(access: Access, body: Body) -> Obstacle:
    effect = f"so no tile of `{access.array}` is copied to faster memory"
    position = access.statement.position
    behind = [_behind(atom, body) for atom in access.form.moving]
    names = set[str]().union(*(names for names, _ in behind))
    behind += (_behind(loop.count, body) for loop in access.loops if loop.counter.name in names)
    if any(is_by_data for _, is_by_data in behind):
        cause = f"data decide which elements are used here, {effect}"
        return Obstacle(cause, NOTHING_TO_CHANGE, position)
    return Obstacle(f"this index is not a sum of loop counters, {effect}", _FOR_AN_INDEX, position)


def _behind(expr: Expr, body: Body) -> tuple[set[str], bool]:
    """The names that its value comes from, and whether an array's contents do too."""
    names = {*variables_in(expr), *arguments_in(expr)}
    is_by_data, known = bool(arrays_in(expr)), -1
    while known < len(names):
        known = len(names)
        for stmt in statements(body):
            if (target := target_of(stmt)) and target.name in names:
                own = expressions_of(stmt)
                names.update(*map(variables_in, own), *map(arguments_in, own))
                is_by_data |= isinstance(stmt, Atomic) or any(map(arrays_in, own))
    return names, is_by_data
