"""Which floats are never NaN, as the best so far of `if (x < best) best = x` is not."""

from collections import defaultdict
from collections.abc import Callable
from math import isnan

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, variables_in, written_arrays
from tilewright.ir.build import all_of, scalar_of

_Given = dict[str, list[tuple[ir.Expr | None, ir.Expr]]]  # values, each with a test that it passed


def numbers_in(kernel: ir.Kernel) -> set[str]:
    """The variables and buffers."""
    given: _Given = defaultdict(list)
    _gather(kernel.body, ir.TRUE, given)
    found = given.keys() - {parameter.name for parameter in kernel.parameters}
    while True:
        test = is_number_given(found.__contains__)
        kept = {name for name in found if all(v and test(v, t) for v, t in given[name])}
        if kept == found:
            return found
        found = kept


def is_number_given(is_known: Callable[[str], bool]) -> Callable[..., bool]:
    def is_number(expr: ir.Expr, passed: ir.Expr = ir.TRUE) -> bool:
        if not scalar_of(expr.type).is_float or _is_ordered_by(passed, expr):
            return True
        match expr:
            case ir.Const(value):
                return not isnan(value)
            case ir.Var(name) | ir.Load(name):
                return is_known(name)
            case ir.Cast(operand) | ir.Unary("-", operand) | ir.Call("fabs", (operand,)):
                return is_number(operand, passed)
            case ir.Call("fmin" | "fmax", sides):
                return any(is_number(side, passed) for side in sides)
            case ir.Select(test, then, otherwise):
                return is_number(then, all_of([passed, test])) and is_number(otherwise, passed)
        return False

    return is_number


def _is_ordered_by(test: ir.Expr, expr: ir.Expr) -> bool:
    match test:
        case ir.Binary("&&" | "||" as op, left, right):
            return (any if op == "&&" else all)(_is_ordered_by(s, expr) for s in (left, right))
        case ir.Binary("<" | "<=" | ">" | ">=" | "==", left, right):
            return expr in (left, right)
    return False


def _gather(body: ir.Body, passed: ir.Expr, given: _Given) -> None:
    changed: set[str] = set()
    for stmt in body:
        if isinstance(stmt, ir.Assign | ir.Store):
            name = stmt.array if isinstance(stmt, ir.Store) else stmt.target.name
            is_fresh = changed.isdisjoint(variables_in(stmt.value) | arrays_in(stmt.value))
            given[name].append((stmt.value, passed if is_fresh else ir.TRUE))
        elif isinstance(stmt, ir.If):
            _gather(stmt.then, stmt.condition, given)
            _gather(stmt.otherwise, ir.TRUE, given)
        elif isinstance(stmt, ir.For | ir.While):
            _gather(stmt.body, ir.TRUE, given)
        else:
            for name in assigned((stmt,)).keys() | written_arrays((stmt,)):
                given[name].append((None, ir.TRUE))
        changed |= assigned((stmt,)).keys() | written_arrays((stmt,))
