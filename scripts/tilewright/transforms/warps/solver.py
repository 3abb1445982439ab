"""Solves a small integer program so that every process gets the same answer."""

import pulp

# A limit on time would make a recipe's code depend on the machine's load.
_NODES = 20


def solved(program: pulp.LpProblem, gap: float) -> tuple[str, float] | None:
    """The status and the gap that is left, or None if no answer was found."""
    program.solve(pulp.HiGHS(msg=False, gapRel=gap, threads=1, mip_max_nodes=_NODES))
    info = program.solverModel.getInfo()
    feasible = 2  # HiGHS's kSolutionStatusFeasible
    if info.primal_solution_status != feasible:
        return None
    left = max(float(info.mip_gap), 0.0)
    return "optimal" if left <= gap else "feasible", left
