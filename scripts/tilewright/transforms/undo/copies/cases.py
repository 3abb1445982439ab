"""Simplifies choices by looking at each case, which `fold` does not.

    t < 2 ? a[i + t] : a[i + t]                 becomes     a[i + t]
    x > 0 ? t - 1 : t                           becomes     t + (x > 0 ? -1 : 0)
    x + (x > 0 ? -1 : 0) > 0                    becomes     x > 0 && x > 1

So tests on a thread's place in its block drop out, wherever they only mirror the edges of the data.
"""

from collections.abc import Iterator
from functools import reduce

from tilewright import ir
from tilewright.analysis.effects import arrays_in, variables_in
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.polynomial import Polynomial, is_size
from tilewright.analysis.indices.sizes import is_settled, sum_of
from tilewright.analysis.indices.spelling import at_least_zero, expression_of
from tilewright.ir.build import all_of, cast, negation, scalar_of
from tilewright.ir.walk import map_operands, operands, subexpressions
from tilewright.transforms.simplify.fold import fold, fold_index
from tilewright.transforms.undo.copies.halos import for_both

_MOST_CHOICES = 6  # in one comparison, each of which doubles its cases


def decided(expr: ir.Expr, facts: Facts) -> ir.Expr:
    if scalar_of(expr.type).is_float and not isinstance(expr, ir.Select):
        return map_operands(expr, lambda operand: decided(operand, facts))
    if not any(isinstance(node, ir.Select) or _is_extreme(node) for node in subexpressions(expr)):
        return fold(expr, facts)
    match expr:
        case ir.Call(name) if _is_extreme(expr) and not arrays_in(expr):
            return _extreme(name, [decided(side, facts) for side in _sides(expr, name)], facts)
        case ir.Select(test, then, otherwise):
            return _by_cases(decided(test, facts), then, otherwise, facts)
        case ir.Binary("&&", left, right):
            return _by_cases(decided(left, facts), right, ir.FALSE, facts)
        case ir.Binary("||", left, right):
            return _by_cases(decided(left, facts), ir.TRUE, right, facts)
    expr = fold(map_operands(expr, lambda operand: decided(operand, facts)), facts)
    is_test = isinstance(expr, ir.Binary) and expr.op in ir.COMPARISONS and is_integer(expr.left)
    if is_test and (parts := _for_each_side(expr, facts)):
        return decided(all_of(parts), facts)
    choices = list(_choices_in(expr)) if is_test and _is_of_counters(expr, facts) else []
    if not 0 < len(choices) <= _MOST_CHOICES:
        return expr
    first = choices[0]
    then, otherwise = (_replaced(expr, first, side) for side in (first.then, first.otherwise))
    return _by_cases(first.condition, then, otherwise, facts)


def _is_extreme(expr: ir.Expr) -> bool:
    return isinstance(expr, ir.Call) and expr.function in ("min", "max")


def _sides(expr: ir.Expr, name: str) -> list[ir.Expr]:
    if isinstance(expr, ir.Call) and expr.function == name:
        return [side for argument in expr.arguments for side in _sides(argument, name)]
    return [expr]


def _extreme(name: str, sides: list[ir.Expr], facts: Facts) -> ir.Expr:
    """Without the sides that never count. Two that both move are a choice, like any other."""
    beats = ">=" if name == "max" else "<="
    kept: list[ir.Expr] = []
    for place, side in enumerate(sides):
        rivals = kept + sides[place + 1 :]
        if not any(fold(ir.Binary(beats, rival, side), facts) == ir.TRUE for rival in rivals):
            kept.append(side)
    if len(kept) == 2 and all(variables_in(s) and _is_of_counters(s, facts) for s in kept):
        # Where the two are equal either will do, and one way round has the plainer result.
        tests = (decided(ir.Binary(op, kept[1], kept[0]), facts) for op in (beats, beats[0]))
        choices = [_by_cases(test, kept[1], kept[0], facts) for test in tests]
        return min(choices, key=lambda choice: not all(map(_is_offset, _choices_in(choice))))
    return reduce(lambda left, right: ir.Call(name, (left, right), left.type), kept)


def _is_offset(choice: ir.Select) -> bool:
    return is_settled(choice.then) and is_settled(choice.otherwise)


def _is_of_counters(expr: ir.Expr, facts: Facts) -> bool:
    variables = (node for node in subexpressions(expr) if isinstance(node, ir.Var))
    return not arrays_in(expr) and all(variable in facts.atoms for variable in variables)


def _for_each_side(test: ir.Expr, facts: Facts) -> list[ir.Expr]:
    """`t >= max(a, b)` is `t >= a` and `t >= b`."""
    for form in forms if len(forms := facts.inequalities(test)) == 1 else ():
        for atom, c in form.terms.items():
            if isinstance(atom, ir.Call) and atom.function == ("max" if c < 0 else "min"):
                sides = (form.where(atom, facts.polynomial(side)) for side in atom.arguments)
                return [] if arrays_in(test) else [*map(at_least_zero, sides)]
    return []


def _choices_in(expr: ir.Expr) -> Iterator[ir.Select]:
    if isinstance(expr, ir.Select):
        yield expr
    else:
        for operand in operands(expr):
            yield from _choices_in(operand)


def _replaced(expr: ir.Expr, old: ir.Expr, new: ir.Expr) -> ir.Expr:
    return new if expr == old else map_operands(expr, lambda part: _replaced(part, old, new))


def _by_cases(test: ir.Expr, then: ir.Expr, otherwise: ir.Expr, facts: Facts) -> ir.Expr:
    if isinstance(test, ir.Const):
        return decided(then if test.value else otherwise, facts)
    if is_integer(then):
        choice = ir.Select(test, then, otherwise)
        plainer = _with_common_part_outside(choice, facts)
        if plainer is not choice and all(map(_is_offset, _choices_in(plainer))):
            return fold(plainer, facts)
    holds, fails = facts.assuming(test), facts.assuming(negation(test))
    return chosen(test, decided(then, holds), decided(otherwise, fails), facts)


def chosen(test: ir.Expr, then: ir.Expr, otherwise: ir.Expr, facts: Facts) -> ir.Expr:
    """`test ? then : otherwise`, without the test if one expression does for both cases."""
    if then == otherwise:
        return then
    if then.type is ir.Scalar.BOOL and (logic := _as_logic(test, then, otherwise)):
        return logic
    if not arrays_in(test):
        holds, fails = facts.assuming(test), facts.assuming(negation(test))
        if either := for_both(then, holds, otherwise, fails):
            return either if either in (then, otherwise) else fold(either, facts)
    match then:
        case ir.Select(inner, value, other) if other == otherwise:
            return chosen(all_of([test, inner]), value, otherwise, facts)
    if is_integer(then):
        return _with_common_part_outside(ir.Select(test, then, otherwise), facts)
    return ir.Select(test, then, otherwise)


def _as_logic(test: ir.Expr, then: ir.Expr, otherwise: ir.Expr) -> ir.Expr | None:
    if isinstance(then, ir.Const) and not isinstance(otherwise, ir.Const):
        test, then, otherwise = negation(test), otherwise, then
    if not isinstance(otherwise, ir.Const):
        return None
    if isinstance(then, ir.Const):
        return test if then.value else negation(test)
    return ir.Binary("||", negation(test), then) if otherwise.value else all_of([test, then])


def _with_common_part_outside(choice: ir.Select, facts: Facts) -> ir.Expr:
    """A side may have lost that part, where its test leaves a counter only one value."""
    cases = facts.assuming(choice.condition), facts.assuming(negation(choice.condition))
    sides = facts.polynomial(choice.then), facts.polynomial(choice.otherwise)
    shared = Polynomial({m: c for m, c in sides[0].terms.items() if sides[1].coefficient(m) == c})
    for common in (*(side.partition(is_size)[1] - side.constant for side in sides), shared):
        first, second = (
            fold_index(sum_of(side - common), case) for side, case in zip(sides, cases, strict=True)
        )
        is_plainer = common is shared or (is_settled(first) and is_settled(second))
        if common.moving and is_plainer and first.type == second.type and not arrays_in(choice):
            if first == second:
                return cast(sum_of(common + facts.polynomial(first)), choice.type)
            rest = Polynomial.of(ir.Select(choice.condition, first, second))
            if whole := expression_of(common + rest, facts):
                return cast(whole, choice.type)
    return choice
