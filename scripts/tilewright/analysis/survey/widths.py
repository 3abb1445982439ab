"""The size of the numbers for which a CPU kernel's lanes are counted.

    y[i] = x[i] * 0.1 + sinf(x[i])     has as many lanes as a register has floats,

and its few doubles fill two registers each. Where doubles do most of the work, more lanes would
only crowd the registers.
"""

from collections.abc import Callable, Iterable, Iterator

from tilewright.analysis.work import Site, own_operations, runs_of
from tilewright.ir import Atomic, Expr, Load, Store
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import nodes_of

WIDE_ACCESS = 4  # operations. Two registers are gathered or masked one lane at a time.
FEWEST_NARROW = 0.25  # of the work


def lane_bytes(sites: Iterable[Site], is_vector: Callable[[Expr], bool]) -> int:
    """4 or 8. Integer arithmetic has no say, as most of it only makes addresses."""
    work = {4: 0.0, 8: 0.0}
    for site in sites:
        for size, operations in _work_of(site, is_vector):
            work[max(size, 4)] += operations * runs_of(site.around)
    return 8 if work[4] < FEWEST_NARROW * (work[4] + work[8]) else 4


def _work_of(site: Site, is_vector: Callable[[Expr], bool]) -> Iterator[tuple[int, float]]:
    stmt = site.statement
    if isinstance(stmt, Store | Atomic) and (is_vector(stmt.index) or is_vector(stmt.value)):
        yield _access(stmt.value)
    for node in nodes_of(stmt):
        if isinstance(node, Load) and is_vector(node):
            yield _access(node)
        elif (type := scalar_of(node.type)).is_float and is_vector(node):
            yield type.size, own_operations(node)


def _access(value: Expr) -> tuple[int, float]:
    size = scalar_of(value.type).size
    return size, WIDE_ACCESS if size == 8 else 1
