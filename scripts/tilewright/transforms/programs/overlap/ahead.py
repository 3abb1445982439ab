"""Tells before a trip whether a loop is sure to make several more, and to branch as expected.

    while (t < steps) { if (t % 2 == 0) f(a, b); else f(b, a);  t++ }

makes two if `t + 1 < steps && t % 2 == 0 && (t + 1) % 2 != 0`.
"""

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, variables_in
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import all_of, conjuncts, wide
from tilewright.ir.walk import rewrite, subexpressions, substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.places import line_of
from tilewright.transforms.programs.overlap.runs import Run

_MOST_NODES = 400  # of one value


def makes_trips(run: Run, trips: int) -> ir.Expr:
    loop = run.loop
    assert loop
    values: dict[str, ir.Expr] = {}  # in terms of those before the first trip
    unknown: set[str] = set()
    tests: dict[object, tuple[int, ir.Expr]] = {}

    def now(expr: ir.Expr) -> ir.Expr | None:
        if arrays_in(expr) or variables_in(expr) & unknown:
            return None
        found = rewrite(substitute(expr, values), _summed)
        return found if len(list(subexpressions(found))) <= _MOST_NODES else None

    def require(condition: ir.Expr, *, is_early: bool) -> None:
        for test in map(now, conjuncts(condition)):
            key, reach, whole = _as_bound(test or ir.FALSE)
            if not test or (is_early and key not in tests and may_fault(whole, Facts(), {})):
                raise Illegal(f"the trips of the loop at {line_of(loop)} can't be foreseen")
            tests[key] = max(tests.get(key, (reach, whole)), (reach, whole), key=lambda it: it[0])

    for trip in range(trips):
        require(loop.condition, is_early=trip > 0)
        for stmt in run.trip(trip):
            if isinstance(stmt, ir.If) and not stmt.then and not stmt.otherwise:
                require(stmt.condition, is_early=True)
            elif isinstance(stmt, ir.Assign) and (value := now(stmt.value)):
                values[stmt.target.name] = value
                unknown.discard(stmt.target.name)
            else:
                unknown.update(assigned((stmt,)))
    return all_of(test for _, test in tests.values())


def _offset(expr: ir.Expr) -> tuple[ir.Expr, int]:
    match expr:
        case ir.Binary("+" | "-" as op, base, ir.Const(int() as step, ir.Scalar.I32)):
            return base, step if op == "+" else -step
    return expr, 0


def _summed(expr: ir.Expr) -> ir.Expr:
    """`t + 1 + 1` is `t + 2`."""
    inner, second = _offset(expr)
    base, first = _offset(inner)
    if not first or not second or abs(total := first + second) > ir.Scalar.I32.limits[1]:
        return expr
    return ir.Binary("+" if total > 0 else "-", base, ir.Const(abs(total), ir.Scalar.I32))


def _as_bound(test: ir.Expr) -> tuple[object, int, ir.Expr]:
    """A counter's tests against one bound get one key, and the farthest implies the others."""
    match test:
        case ir.Binary("<" | "<=" | ">" | ">=" as op, left, end) if left.type is ir.Scalar.I32:
            counter, steps = _offset(left)
            if (reach := steps if op[0] == "<" else -steps) >= 0:
                whole = wide(op, wide("+", counter, steps), end) if steps else test
                return (op, counter, end), reach, whole
    return test, 0, test
