"""Gives the tiles in the interior a copy of their own, with no edge tests.

    for tile { for x < 16 { if (16 * tile + x < 100) f } }
becomes
    for tile { if (tile < 6) for x < 16 { f } else for x < 4 { f } }

Clamps, as in `min(x + j, N - 1)`, and wrap-arounds, as in `(x + j) % N`, are edge tests too.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import groupby

from tilewright.analysis.accesses import statements_in_context
from tilewright.analysis.diagonals import grid_counters, is_diagonal
from tilewright.analysis.effects import synchronises
from tilewright.analysis.indices.bounds import greatest
from tilewright.analysis.indices.edges import is_far_edge, usual_period, usual_range, usually_holds
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.ir import TRUE, Binary, Binding, Body, Call, Expr, For, If, Kernel, Stmt, Var
from tilewright.ir.build import all_of
from tilewright.ir.walk import loops_in, nodes_of, rewrite_each
from tilewright.transforms.nests import all_trips, rewrite_loops_knowing
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.simplify.fold import fold
from tilewright.transforms.simplify.propagation import simplify


def peel(kernel: Kernel, inside: str, axes: Sequence[str]) -> Kernel:
    """Tests, in the body of the loop `inside`, for the edges that the counters `axes` move past."""
    grid = grid_counters(kernel.body)

    def rule(loop: For, facts: Facts) -> Body:
        # Threads, and work-items that wait at a barrier, must all take the same side.
        together = {Binding.THREADS, *[Binding.ITEMS] * synchronises(loop.body)}
        loops = loops_in(kernel.body)
        facts = facts.inside(loop)
        known = facts.atoms.keys() - {each.counter for each in loops if each.binding in together}
        is_threads = loop.binding is Binding.THREADS
        body = _without_single_tiles(loop.body) if is_threads else loop.body
        margins = partial(_margins, outside=facts, known=known, axes=axes, grid=grid)
        return (replace(loop, body=_versions(body, facts, margins, is_threads)),)

    peeled = rewrite_loops_knowing(kernel, inside, rule)
    return kernel if peeled == kernel else tighten_loops(simplify(peeled))


def _without_single_tiles(body: Body) -> Body:
    def rule(loop: For) -> Body:
        is_single = loop.binding is Binding.ITEMS and loop.fixed_trips == 1
        return all_trips(loop) if is_single else (loop,)

    return rewrite_each(For, body, rule)


def interior_margins(body: Body, facts: Facts, axes: Sequence[str]) -> list[Polynomial]:
    """Forms in the counters of `facts`. Where none is negative, `body` meets no edge of `axes`."""
    return _tightest(_margins(body, facts, facts.atoms.keys(), axes, frozenset()))


def _tightest(margins: Iterator[Polynomial]) -> list[Polynomial]:
    tightest: dict[Polynomial, Polynomial] = {}
    for margin in margins:
        key = margin - margin.constant
        if key not in tightest or margin.constant < tightest[key].constant:
            tightest[key] = margin
    return list(tightest.values())


def _versions(
    body: Body, facts: Facts, margins: Callable[[Body], Iterator[Polynomial]], share_loops: bool
) -> Body:
    """With `share_loops`, a loop that has no edge test is not copied."""
    interior = fold(all_of(map(at_least_zero, _tightest(margins(body)))), facts)

    def is_common(stmt: Stmt) -> bool:
        is_loop = share_loops and isinstance(stmt, For)
        return interior == TRUE or (is_loop and not any(margins((stmt,))))

    runs = ((common, tuple(run)) for common, run in groupby(body, is_common))
    return sum((run if common else (If(interior, run, run),) for common, run in runs), ())


def _margins(
    body: Body, outside: Facts, known: Set[Expr], axes: Sequence[str], grid: Set[Expr]
) -> Iterator[Polynomial]:
    """For each edge test, a form in the `known` counters that is not negative in the interior."""
    for stmt, around, facts in statements_in_context(body, outside):
        for form in (form for node in nodes_of(stmt) for form in _tests(node, around, facts)):
            if not all(atom in facts.atoms for atom in form.moving):
                continue
            if is_diagonal(form, grid):
                continue  # Too many tiles lie on it to leave them to the slower version.
            margin = form if usually_holds(form, facts) else -form - 1
            for atom in (atom for atom in form.moving if atom not in known):
                falls = margin.stride(atom).example < 0
                margin = margin.where(
                    atom, greatest(atom, facts) if falls else facts.range(atom)[0]
                )
            moves = any(isinstance(atom, Var) and atom.name in axes for atom in margin.moving)
            if moves and (usual_range(margin, facts).high >= 0 or is_far_edge(margin, facts)):
                yield margin


def _tests(expr: Expr, around: Body, facts: Facts) -> list[Polynomial]:
    if isinstance(expr, Call) and expr.function in ("min", "max") and is_integer(expr):
        excess = facts.polynomial(expr.arguments[0]) - facts.polynomial(expr.arguments[1])
        return [excess if usually_holds(excess, facts) else -excess]
    if period := usual_period(expr, facts):
        return [period[0], period[1] - period[0] - 1]
    if isinstance(expr, Binary) and expr.op in ("==", "!="):
        # Only the tile's edge test says on which side of the last element a counter lies.
        passed = (branch.condition for branch in around if isinstance(branch, If) and branch.then)
        return facts.assuming(all_of(passed)).inequalities(Binary("!=", expr.left, expr.right))
    return facts.inequalities(expr)
