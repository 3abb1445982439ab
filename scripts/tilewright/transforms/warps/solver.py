"""Solves a small integer program so that every process gets the same answer."""

from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A machine that only measures emitted code has no solver.
    import pulp

# A limit on time would make a recipe's code depend on the machine's load.
_NODES = 20
_FEASIBLE = 2  # HiGHS's kSolutionStatusFeasible


def solved(model: "pulp.LpProblem", gap: float) -> tuple[str, float] | None:
    """The status and the gap that is left, or None if no answer was found."""
    import pulp

    # PuLP has no name for the status at the limit on nodes, but reads the values.
    with suppress(KeyError):
        model.solve(pulp.HiGHS(msg=False, gapRel=gap, threads=1, mip_max_nodes=_NODES))
    info = model.solverModel.getInfo()
    if info.primal_solution_status != _FEASIBLE:
        return None
    left = max(float(info.mip_gap), 0.0)
    return "optimal" if left <= gap else "feasible", left
