"""Where an array that each thread declares for itself can live on a GPU.

The compiler keeps a small one in registers, if it can unroll every loop that indexes it. Any
other is local memory if left alone, which goes through the caches. It becomes registers if we
unroll those loops, or else a column of a table in shared memory.
"""

from collections.abc import Iterator

from tilewright.analysis.effects import variables_in
from tilewright.analysis.survey import Candidate, Survey
from tilewright.analysis.uniformity import varies
from tilewright.backends.cuda.planning.schedule import threads_of
from tilewright.ir import TRUE, Var
from tilewright.plan.options import Allocation
from tilewright.schedule.plans import CACHE, REGISTERS, SHARED
from tilewright.schedule.shapes import Shape

# Cycles of a warp's access.
LOCAL, LOCAL_MISS, IN_SHARED = 1.25, 3.0, 0.75
SCATTERED = 4  # times as many lines, where threads use different indices
L1_BYTES = 128 << 10
MAX_UNROLLED_TRIPS = 1024
# What NVRTC was seen to unroll unasked, such as the sorting network of a 5 x 5 median filter.
PROMOTED_LENGTH, PROMOTED_TRIPS = 32, 400


def own_allocations(
    survey: Survey, own: Candidate, shape: Shape, request_ms: float
) -> Iterator[Allocation]:
    """`request_ms` is what its accesses would take at one cycle each, without jamming."""
    if _is_promoted(survey, own, shape):
        yield Allocation(CACHE, 0.0)
        return
    copies, threads, length = shape.copies, threads_of(shape), _length(survey, own)
    size, ms = length * own.element_bytes * copies, request_ms * copies
    varying = set().union(*survey.varying.values())
    lines = SCATTERED if any(varies(access.index, varying) for access in own.accesses) else 1
    missing = max(1 - L1_BYTES / max(size * threads * shape.resident, 1), 0)
    yield Allocation(CACHE, ms * lines * (LOCAL + missing * LOCAL_MISS))
    if shape.spread:
        return
    yield Allocation(SHARED, ms * IN_SHARED, size * threads)
    if _can_be_unrolled(survey, own, shape):
        yield Allocation(REGISTERS, 0.0, max(4 * length * copies, size))


def promoted_registers(survey: Survey, shape: Shape) -> int:
    """Those that a thread's arrays take without being placed there."""
    promoted = (it for it in survey.candidates if it.is_own and _is_promoted(survey, it, shape))
    return sum(_length(survey, own) * max(own.element_bytes // 4, 1) for own in promoted)


def _length(survey: Survey, own: Candidate) -> int:
    return next(buffer.size or 0 for buffer in survey.kernel.buffers if buffer.name == own.array)


def _is_promoted(survey: Survey, own: Candidate, shape: Shape) -> bool:
    """It was seen to give up on the same loops once several work-items are jammed into them."""
    length, is_affine = _length(survey, own), all(access.is_affine for access in own.accesses)
    if shape.copies > 1 or length > PROMOTED_LENGTH or not is_affine:
        return False
    for access in own.accesses:
        needed = {atom.name for atom in access.form.terms if isinstance(atom, Var)}
        trips = 1
        # An inner loop's length may follow an outer counter, and then both must be unrolled.
        for loop in reversed(access.loops):
            if (name := loop.counter.name) not in needed:
                continue
            is_cut = shape.of(name).chunk
            is_open = name in survey.open_loops or loop.proceed != TRUE
            if loop.binding.is_parallel or is_open or is_cut:
                return False
            needed = needed - {name} | variables_in(loop.count)
            trips *= survey.trips(name) or length
        if needed or trips > PROMOTED_TRIPS:
            return False
    return True


def _can_be_unrolled(survey: Survey, own: Candidate, shape: Shape) -> bool:
    for access in own.accesses:
        if not access.is_affine:
            return False
        trips = 1
        for loop in (atom.name for atom in access.form.terms if isinstance(atom, Var)):
            is_cut = shape.of(loop).chunk
            trips *= (
                0 if loop in {*survey.axes, *survey.open_loops} or is_cut else survey.trips(loop)
            )
        if not 0 < trips <= MAX_UNROLLED_TRIPS:
            return False
    return True
