"""Gives each loop of a work-item its own schedule, for the shapes whose lanes are trips.

A loop is spread if that is legal, and seems quicker than the best of what the loops in it can do.
The estimates here only make that choice. The cost model then prices the whole shape.
"""

from functools import lru_cache
from math import ceil, inf

from tilewright.analysis.accesses import Access
from tilewright.analysis.effects import target_of, used_by
from tilewright.analysis.survey import Nest, Survey
from tilewright.analysis.work import runs_of
from tilewright.ir.walk import statements
from tilewright.schedule.shapes import LoopSchedule

# In operations.
ACROSS_LANES = 12  # to make one value of a vector's
CHAIN = 8  # those that could start while one waits for the last one's result
_CONTIGUOUS, _PER_LANE, _START = 1.5, 1.5, 4

WIDEST_INTERLEAVED = 4  # stride
MOST_VECTORS = 4


def spread_loops(survey: Survey, lanes: int) -> tuple[LoopSchedule, ...]:
    """None, if the busiest of them would walk down columns: lanes along an axis do that better."""
    outermost = (nest for nest in survey.nests if not nest.site.serial_loops)
    chosen = {it for nest in outermost for it in _best(survey, nest, lanes)[1]}
    for busiest in [nest for nest in survey.nests if chosen & {*survey.around(nest)}][:1]:
        (owner,) = chosen & {*survey.around(busiest)}
        strides = (survey.stride(a, owner.name) for a in survey.accesses_in(busiest))
        if any(abs(stride or 0) > WIDEST_INTERLEAVED for stride in strides):
            return ()
    return tuple(
        sorted(LoopSchedule(n.name, lanes, vectors=_vectors(survey, n, lanes)) for n in chosen)
    )


def vectors_per_trip(nest: Nest, lanes: int) -> float:
    """The last vector of a loop costs as much as a full one."""
    return ceil(nest.length / lanes) / nest.length


def crossings(survey: Survey, nest: Nest, lanes: int) -> float:
    """The operations across lanes that a work-item spends on a spread loop."""
    carried = survey.spreadable(nest.name)
    assert carried
    scans = sum(it.is_scan for it in carried.accumulators)
    totals = len(carried.accumulators) - scans + 3 * len(carried.selections)
    in_trips = scans * ACROSS_LANES * nest.trips * vectors_per_trip(nest, lanes)
    return in_trips + nest.entries * _START + handovers(survey, nest) * totals * ACROSS_LANES


@lru_cache(maxsize=256)
def handovers(survey: Survey, nest: Nest) -> float:
    """How often its lanes are combined. They stay apart in outer loops that only pass totals on."""
    carried = survey.spreadable(nest.name)
    if (
        not carried
        or carried.selections
        or any(it.is_scan or it.forgets for it in carried.accumulators)
    ):
        return nest.entries
    within = {id(stmt) for stmt in statements(nest.loop.body)}
    for outer in survey.around(nest):
        others = (stmt for stmt in statements(outer.loop.body) if id(stmt) not in within)
        if all(
            nest.carried.isdisjoint({*used_by(it), getattr(target_of(it), "name", "")})
            for it in others
        ):
            return outer.entries
    return nest.entries


def _best(survey: Survey, nest: Nest, lanes: int) -> tuple[float, list[Nest]]:
    """The operations of a loop with all in it, and the loops that are spread for that."""
    inner = [_best(survey, it, lanes) for it in survey.nests if survey.around(it)[-2:-1] == [nest]]
    own = nest.operations + sum(runs_of(access.around) for access in survey.accesses_in(nest))
    own = max(own, nest.trips * CHAIN / 2 * bool(nest.carried))
    scalar = own + sum(cost for cost, _ in inner)
    if _as_vectors(survey, nest, lanes) < scalar and survey.spreadable(nest.name):
        cost = _as_vectors(survey, nest, lanes) + crossings(survey, nest, lanes)
        if cost < scalar:
            return cost, [nest]
    return scalar, [it for _, chosen in inner for it in chosen]


def _as_vectors(survey: Survey, nest: Nest, lanes: int) -> float:
    if not nest.name or nest.trips <= 0:
        return inf

    def issue(access: Access) -> float:
        stride = survey.stride(access, nest.name)
        is_dense = stride is not None and 0 <= stride <= WIDEST_INTERLEAVED
        if is_dense and (access.kind != "atomic" or not stride):
            return _CONTIGUOUS * max(stride or 0, 1)
        return _PER_LANE * lanes

    within = [it for it in survey.nests if nest in survey.around(it)]
    accesses = (access for it in within for access in survey.accesses_in(it))
    work = sum(it.operations for it in within) + sum(runs_of(a.around) * issue(a) for a in accesses)
    return work * vectors_per_trip(nest, lanes)


def _vectors(survey: Survey, nest: Nest, lanes: int) -> int:
    """Enough totals that a short trip need not wait for the last, if the loop is long enough."""
    carried = survey.spreadable(nest.name)
    waits = carried and any(it.type.is_float and not it.is_scan for it in carried.accumulators)
    if not waits or not nest.is_innermost:
        return 1
    work = nest.operations / nest.trips + len(survey.accesses_in(nest))
    vectors = 1
    while vectors < MOST_VECTORS and vectors * work < CHAIN * 1.5:
        if nest.length < 4 * vectors * lanes:
            break
        vectors *= 2
    return vectors
