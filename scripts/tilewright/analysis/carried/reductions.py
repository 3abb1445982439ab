"""Which of the variables that a loop carries are reductions, scans and selections.

    total += x[i]                            a reduction with `+`
    top = fmaxf(top, x[i]);  out[i] = top    a scan with `fmax`
    if (x[i] < best) { best = x[i]; at = i } a selection of `at` by the key `best`; the first wins
    if (x[i] > 0) last = i                   a selection with no key; the last wins

Memory is not looked at here: `dependence` says whether trips meet in an array.
"""

from collections.abc import Set
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from operator import eq, ge, gt, le, lt, ne

from tilewright import ir
from tilewright.analysis.carried.operators import OPERATORS, Operator, application, extreme
from tilewright.analysis.carried.outcomes import GUARDED, STORED, mentions, outcomes_of
from tilewright.analysis.effects import assigned, exposed, read_arrays, written_arrays
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import subexpressions

_COMPARE = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_LESS, _EQUAL, _GREATER, _UNORDERED = -1.0, 0.0, 1.0, float("nan")  # a term, beside a key of 0
_KEPT, _TAKEN = ir.FALSE, ir.TRUE


@dataclass(frozen=True)
class Accumulator:
    """Each trip combines `variable` with any number of terms that don't depend on it."""

    variable: ir.Var
    operator: Operator
    is_scan: bool = False  # the loop uses its running value too
    # As `m = m > x ? m : x` does: a NaN wipes out what came before. Without one, `operator` holds.
    forgets: bool = False

    @property
    def type(self) -> ir.Scalar:
        return scalar_of(self.variable.type)

    @property
    def identity(self) -> ir.Const:
        return self.operator.identity(self.type)

    @property
    def is_exact(self) -> bool:
        return self.operator.is_exact(self.type)


@dataclass(frozen=True)
class Selection:
    """One trip wins, or none, and leaves in `payloads` values that owe nothing to other trips."""

    payloads: tuple[ir.Var, ...]
    key: Accumulator | None = None  # Its extreme term wins. Without it, all that assign are tied.
    last_wins: bool = True  # among those that are tied
    is_guarded: bool = False  # a payload comes of a load that only a winning trip may make


@dataclass(frozen=True)
class Carried:
    accumulators: tuple[Accumulator, ...]  # each after the scans that its terms use
    selections: tuple[Selection, ...]

    @property
    def is_exact(self) -> bool:
        """Whether the trips may be regrouped under `math: strict`."""
        return all(accumulator.is_exact for accumulator in self.accumulators)


def carried_by(
    body: ir.Body, live_out: Set[str] = frozenset(), *, repeats: bool = False
) -> Carried | None:
    """All that a loop's body hands on, or None if some of it is of no known kind.

    `live_out` are the variables that are read after the loop. `repeats` says that the caller will
    run trips again afterwards, as a total that `forgets` and a selection that `is_guarded` need.
    """
    wanted = exposed(body) | live_out
    variables = {name: v for name, v in assigned(body).items() if name in wanted}
    outcomes = outcomes_of(body, variables.keys())
    values = outcomes.values
    found = {name: it for name, v in variables.items() if (it := _accumulator(values[name], v))}
    uses = {name: mentions(values[name]) & variables.keys() - {name} for name in found}
    seen = outcomes.seen.union(*uses.values())

    alike: dict[object, Selection] = {}
    for name in (name for name in variables if name not in found):
        tests = mentions(_decisions(values[name], variables[name])) - {STORED}
        if name in seen or len(tests) > 1 or not tests <= found.keys() - seen:
            return None
        key = found[min(tests)] if tests else None
        if not (selection := _selection(variables[name], key, values)):
            return None
        other = alike.setdefault(key or name, replace(selection, payloads=()))
        if GUARDED in mentions(values[name]):
            other = replace(other, is_guarded=True)
        if other.last_wins != selection.last_wins:
            return None
        alike[key or name] = replace(other, payloads=other.payloads + selection.payloads)

    forgetful = {name for name, it in found.items() if it.forgets}
    if forgetful or any(it.is_guarded for it in alike.values()):
        is_pure = read_arrays(body).isdisjoint(written_arrays(body))
        if not (repeats and is_pure) or forgetful & seen or any(uses[name] for name in forgetful):
            return None
    # A scan's terms are worked out before the trip has stored anything.
    if any(STORED in mentions(values[name]) for name in seen):
        return None
    try:
        order = list(TopologicalSorter({n: sorted(u) for n, u in uses.items()}).static_order())
    except CycleError:
        return None
    accumulators = (replace(found[n], is_scan=n in seen) for n in order if found[n] not in alike)
    return Carried(tuple(accumulators), tuple(alike.values()))


def _accumulator(outcome: ir.Expr, variable: ir.Var) -> Accumulator | None:
    if GUARDED in mentions(outcome) or scalar_of(variable.type).is_storage:
        return None
    names = _operators_in(outcome, variable)
    if variable.type is ir.Scalar.BOOL:
        names = {{"&": "&&", "|": "||"}.get(name, name) for name in names}
    is_logical = names <= {"&&", "||"}
    if len(names) != 1 or is_logical != (variable.type is ir.Scalar.BOOL):
        return None
    name, *forgets = names.pop().split()
    return Accumulator(variable, OPERATORS[name], forgets=bool(forgets)) if name != "?" else None


def _operators_in(expr: ir.Expr, variable: ir.Var) -> set[str]:
    """Those on each way from `expr` down to `variable`. "?" stands for anything else."""

    def is_free(*parts: ir.Expr) -> bool:
        return not any(variable.name in mentions(part) for part in parts)

    def through(name: str, total: ir.Expr) -> set[str]:
        # In a wider type, only arithmetic gives what the variable's own type would.
        keeps_meaning = total.type == variable.type or OPERATORS[name].form == "infix"
        return {name if keeps_meaning else "?"} | _operators_in(total, variable)

    if applied := application(expr):
        operator, total, term = applied
        if is_free(term) and not is_free(total):
            return through(operator.name, total)
        if is_free(total) and not is_free(term) and operator.form in ("infix", "call"):
            return through(operator.name, term)
        if is_free(total) and term == variable:
            return {f"{operator.name} forgetting"}
    match expr:
        case ir.Var() if expr == variable:
            return set()
        case ir.Binary("-", total, term) if is_free(term):
            return through("+", total)
        case ir.Call("fma", (left, right, total)) if is_free(left, right):
            return through("+", total)
        case ir.Select(test, then, otherwise) if is_free(test):
            return _operators_in(then, variable) | _operators_in(otherwise, variable)
        case ir.Cast(operand, ir.Scalar() as type) if _holds(type, scalar_of(variable.type)):
            return _operators_in(operand, variable)
        case ir.Binary("!=", operand, ir.Const(0)) if variable.type is ir.Scalar.BOOL:
            return _operators_in(operand, variable)
    return {"?"}


def _holds(type: ir.Scalar, own: ir.Scalar) -> bool:
    """Whether a total of type `own` loses nothing on its way through `type`."""
    if type is ir.Scalar.BOOL:
        return own is ir.Scalar.BOOL
    return type.is_float == own.is_float and type.size >= own.size and not type.is_storage


def _decisions(outcome: ir.Expr, variable: ir.Var) -> ir.Expr:
    """Whether the variable is `_KEPT`, or a value is `_TAKEN` that no other trip affects."""
    if outcome == variable:
        return _KEPT
    if mentions(outcome) <= {STORED, GUARDED}:
        return _TAKEN
    if isinstance(outcome, ir.Select):
        sides = (_decisions(side, variable) for side in (outcome.then, outcome.otherwise))
        return ir.Select(outcome.condition, *sides)
    return ir.Var("?", ir.Scalar.BOOL)


def _selection(
    payload: ir.Var, key: Accumulator | None, values: dict[str, ir.Expr]
) -> Selection | None:
    if not key:
        return None if GUARDED in mentions(values[payload.name]) else Selection((payload,))
    best, own = key.variable, _decisions(values[payload.name], payload)
    tests = (e for e in subexpressions(own) if isinstance(e, ir.Binary) and e.op in _COMPARE)
    sides = [(test.left, test.right) for test in tests]
    terms = {a if b == best else b for a, b in sides if best in (a, b)}
    is_least = key.operator is extreme(key.type, least=True)
    if len(terms) != 1 or key.forgets or key.operator is not extreme(key.type, least=is_least):
        return None
    (term,) = terms

    def given(order: float, expr: ir.Expr) -> ir.Expr:
        """`expr` where the term compares with the key as `order` does with 0."""
        known = {term: order, best: 0.0}
        match expr:
            case ir.Call("min" | "max" as name, (left, right)):
                test = ir.Binary("<" if name == "min" else ">", left, right)
                return given(order, ir.Select(test, left, right))
            case ir.Select(ir.Binary(op, left, right), then, otherwise) if {left, right} == {
                *known
            }:
                return given(order, then if _COMPARE[op](known[left], known[right]) else otherwise)
            case ir.Select(test, then, otherwise):
                then, otherwise = given(order, then), given(order, otherwise)
                return then if then == otherwise else ir.Select(test, then, otherwise)
        return _TAKEN if expr == term else _KEPT if expr == best else expr

    better, worse = (_LESS, _GREATER) if is_least else (_GREATER, _LESS)
    # Equal integers are the same, but equal floats may be zeros of two signs.
    orders = [better, worse, *[_EQUAL, _UNORDERED] * key.type.is_float]
    wins, tie = given(better, own), given(_EQUAL, own)
    if (
        any(given(order, own) != given(order, values[best.name]) for order in orders)
        or not mentions(wins) <= {STORED}
        or tie not in (wins, _KEPT)
    ):
        return None
    return Selection((payload,), key, last_wins=tie == wins)
