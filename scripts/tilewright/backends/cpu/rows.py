"""How the spread loops of a shape meet the user's large arrays, a row for each work-item."""

from collections.abc import Iterator
from itertools import takewhile

from tilewright.analysis.accesses import Access
from tilewright.analysis.effects import read_arrays
from tilewright.analysis.survey import Nest, Survey
from tilewright.analysis.work import runs_of
from tilewright.ir import For
from tilewright.ir.walk import expressions
from tilewright.schedule.shapes import Shape
from tilewright.transforms.nests import facts_inside

# The most that is asked for ahead: the first cache's worth, or a part of the second's where there
# are several passes. A single pass over a long row is a stream that the processor follows anyway.
FETCHED_BYTES = (32 * 1024, 256 * 1024)
SHORTEST_STREAMED_ROW = 8  # vectors; its first and its last are stored as usual
MOSTLY = 0.9  # of the trips, so that a test for an edge does not count
BUSY_TRIP = 8  # operations, during which a line can come from memory


def fetching_loops(survey: Survey, shape: Shape) -> dict[str, str]:
    """For each array that is read by rows, the loop that is best placed to ask for the next.

    That is one which has time to spare, as its own rows are in the cache or it has much to do.
    """
    touched: set[str] = set()
    choices: dict[str, list[tuple[float, str]]] = {}
    for nest, rows in _rows_by_loop(survey, shape):
        arrays = {access.array for access in rows}
        has_time = arrays <= touched or nest.operations >= BUSY_TRIP * nest.trips
        for access in rows:
            length = nest.length * access.type.size
            is_short = length * shape.copies <= FETCHED_BYTES[len(shape.spread) > 1]
            is_first = access.array in choices or access.array not in touched
            if access.kind == "load" and is_short and is_first:
                choices.setdefault(access.array, []).append((nest.operations * has_time, nest.name))
        touched |= arrays
    return {array: max(own, key=lambda it: it[0])[1] for array, own in choices.items()}


def streaming_loops(survey: Survey, shape: Shape) -> dict[str, str]:
    """The loops that write rows of an array which is never read, each with that array."""
    if shape.copies > 1:
        return {}  # Jammed rows would each need another start.
    read = read_arrays(survey.kernel.body)
    return {
        nest.name: access.array
        for nest, rows in _rows_by_loop(survey, shape)
        for access in rows
        if access.array not in read and runs_of(access.around) > MOSTLY * nest.trips
        if nest.length >= SHORTEST_STREAMED_ROW * shape.lanes
    }


def piece_loop(survey: Survey, loop: str, array: str) -> str:
    """The serial loop whose next trip takes another piece of the array, as in a grid-stride sum."""
    nest = next(nest for nest in survey.nests if nest.name == loop)
    access = next(access for access in survey.accesses_in(nest) if access.array == array)
    outer = (it.name for it in reversed(survey.around(nest)[:-1]) if it.name)
    return next((name for name in outer if (survey.stride(access, name) or 0) > nest.length), "")


def tile_loops(survey: Survey, shape: Shape) -> list[str]:
    """The serial loops that move an inner one towards an edge, by at least its length a trip."""
    found = []
    for nest in (nest for nest in survey.nests if nest.is_innermost and nest.name):
        facts = facts_inside(
            [*(it for it in nest.site.around if isinstance(it, For)), survey.loops[nest.name]]
        )
        tests = (form for e in expressions(nest.loop.body) for form in facts.inequalities(e))
        forms = [form for form in tests if form.coefficient(survey.counter(nest.name))]
        for outer in takewhile(lambda it: it.name not in shape.spread, survey.around(nest)[:-1]):
            steps = (form.coefficient(survey.counter(outer.name)) for form in forms if outer.name)
            if any(abs(step) >= nest.length for step in steps):
                found.append(outer.name)
                break
    return list(dict.fromkeys(found))


def _rows_by_loop(survey: Survey, shape: Shape) -> Iterator[tuple[Nest, list[Access]]]:
    """In the order of the source."""
    by_name = {nest.name: nest for nest in survey.nests}
    for name in (name for name in survey.loops if name in shape.spread):
        given = (a for a in survey.accesses_in(by_name[name]) if a.array in survey.problem.sizes)
        own = (a for a in given if survey.stride(a, shape.first.axis) != 0)
        yield by_name[name], [access for access in own if survey.stride(access, name) == 1]
