"""Where an array that each thread declares for itself can live on a GPU.

Left alone it is local memory, which goes through the caches. It becomes registers if every loop
that indexes it is unrolled, or else a column of a table in shared memory.
"""

from collections.abc import Iterator

from tilewright.analysis.survey import Candidate, Survey
from tilewright.analysis.uniformity import varies
from tilewright.backends.cuda.planning.schedule import copies_of, threads_of
from tilewright.ir import Var
from tilewright.plan.options import Allocation
from tilewright.schedule.plans import CACHE, REGISTERS, SHARED, Shape

# Cycles of a warp's access.
LOCAL, LOCAL_MISS, IN_SHARED = 1.25, 3.0, 0.75
SCATTERED = 4  # times as many lines, where threads use different indices
L1_BYTES = 128 << 10
MAX_UNROLLED_TRIPS = 1024


def own_allocations(
    survey: Survey, own: Candidate, shape: Shape, request_ms: float
) -> Iterator[Allocation]:
    """`request_ms` is what its accesses would take at one cycle each, without jamming."""
    copies, threads = copies_of(shape), threads_of(shape)
    length = next(buffer.size or 0 for buffer in survey.kernel.buffers if buffer.name == own.array)
    size, ms = length * own.element_bytes * copies, request_ms * copies
    varying = set().union(*survey.varying.values())
    lines = SCATTERED if any(varies(access.index, varying) for access in own.accesses) else 1
    missing = max(1 - L1_BYTES / max(size * threads * shape.resident, 1), 0)
    yield Allocation(CACHE, ms * lines * (LOCAL + missing * LOCAL_MISS))
    if shape.summed:
        return
    yield Allocation(SHARED, ms * IN_SHARED, size * threads)
    if _can_be_unrolled(survey, own, shape):
        yield Allocation(REGISTERS, 0.0, max(4 * length * copies, size))


def _can_be_unrolled(survey: Survey, own: Candidate, shape: Shape) -> bool:
    for access in own.accesses:
        if not access.is_affine:
            return False
        trips = 1
        for loop in (atom.name for atom in access.form.terms if isinstance(atom, Var)):
            is_cut = shape.chunk and loop == survey.main_loop
            trips *= (
                0 if loop in {*survey.axes, *survey.open_loops} or is_cut else survey.trips(loop)
            )
        if not 0 < trips <= MAX_UNROLLED_TRIPS:
            return False
    return True
