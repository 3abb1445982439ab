"""Simplifies one expression. Floating-point arithmetic is never touched.

(int)(16u * (g / 16) + g % 16) * 1024 + k     becomes     1024 * g + k
"""

from math import gcd

from tilewright.analysis.indices.facts import Facts, fits, is_integer
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import is_settled
from tilewright.analysis.indices.spelling import expression_of
from tilewright.ir import (
    COMPARISONS,
    FALSE,
    TRUE,
    Address,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Load,
    Scalar,
    Select,
    Size,
    Unary,
    Var,
)
from tilewright.ir.build import cast, index_type, negation, scalar_of
from tilewright.ir.evaluate import evaluate
from tilewright.ir.walk import map_operands, subexpressions


def fold(expr: Expr, facts: Facts) -> Expr:
    if isinstance(expr, Const):
        return expr
    match expr:
        case Address():
            return _fold_operands(expr, facts)
        case Binary("&&" | "||") if expr.type is Scalar.BOOL:
            return _fold_logic(expr, facts)
        case Select() if expr.condition.type is Scalar.BOOL:
            return _fold_select(expr, facts)
    if is_integer(expr):
        return cast_folded(fold_index(expr, facts), scalar_of(expr.type))
    return _fold_node(_fold_operands(expr, facts), facts)


def fold_index(expr: Expr, facts: Facts) -> Expr:
    """The value of an integer expression, in whichever type holds it most cheaply."""
    if (folded := facts.folded.get(expr)) is None:
        folded = _cheapest(_fold_sum(expr, facts), facts)
        # 0.0 equals -0.0, so only one with integer constants alone may stand for its equals.
        if not any(isinstance(it, Const) and not is_integer(it) for it in subexpressions(expr)):
            facts.folded[expr] = folded
    return folded


def _cheapest(expr: Expr, facts: Facts) -> Expr:
    """Leaves the atoms alone: to fold them twice at each level would take exponential time."""
    form = facts.polynomial(expr)
    low, high = facts.interval(form)
    if low == high and fits((low, high), Scalar.I64):
        return Const(low, index_type(low))
    if expr not in form.terms:
        return expression_of(form, facts) or expr
    if expr in facts.congruent(expr).terms:
        return expr
    # The sum might wrap as a whole, but its parts need not.
    return map_operands(
        expr, lambda part: cast_folded(_cheapest(part, facts), scalar_of(part.type))
    )


def cast_folded(expr: Expr, type: Scalar) -> Expr:
    if not isinstance(expr, Const) or type.is_storage or (expr.type.is_float and not type.is_float):
        return cast(expr, type)
    if expr.type.is_storage:
        return Const(expr.value, type)
    if type.is_float:
        return _constant(Cast(expr, type))
    return Const(int(expr.value != 0) if type is Scalar.BOOL else type.wrap(int(expr.value)), type)


def _constant(expr: Expr) -> Const:
    """The value of a number that is made of constants alone."""
    return Const(evaluate(expr, {}, {}).item(), scalar_of(expr.type))


def _fold_sum(expr: Expr, facts: Facts) -> Expr:
    """Folds the atoms of a sum and leaves its shape, so that the sum is analysed only once."""
    match expr:
        case Const() | Var() | Size():
            return expr
        case Select():
            return _fold_select(expr, facts)
        case Binary("+" | "-") | Unary("-"):
            return map_operands(expr, lambda operand: _fold_sum(operand, facts))
        case Binary("*", left, right) if is_settled(left) or is_settled(right):
            return map_operands(expr, lambda operand: _fold_sum(operand, facts))
        case Cast(operand, Scalar() as type) if is_integer(operand):
            return cast_folded(_fold_sum(operand, facts), type)
    return _fold_node(_fold_operands(expr, facts), facts)


def _fold_operands(expr: Expr, facts: Facts) -> Expr:
    if isinstance(expr, Load | Address):
        return map_operands(expr, lambda index: fold_index(index, facts))
    return map_operands(expr, lambda operand: fold(operand, facts))


def _fold_logic(expr: Binary, facts: Facts) -> Expr:
    neutral = TRUE if expr.op == "&&" else FALSE
    left = fold(expr.left, facts)
    if isinstance(left, Const):
        return fold(expr.right, facts) if left == neutral else left
    right = fold(expr.right, facts.assuming(left if expr.op == "&&" else negation(left)))
    if isinstance(right, Const):
        return left if right == neutral else right
    return Binary(expr.op, left, right)


def _fold_select(expr: Select, facts: Facts) -> Expr:
    condition = fold(expr.condition, facts)
    if isinstance(condition, Const):
        return fold(expr.then if condition.value else expr.otherwise, facts)
    then = fold(expr.then, facts.assuming(condition))
    return Select(condition, then, fold(expr.otherwise, facts.assuming(negation(condition))))


def _fold_node(expr: Expr, facts: Facts) -> Expr:
    """One node, whose operands are folded."""
    match expr:
        case Unary("!", operand) if operand.type is Scalar.BOOL:
            return negation(operand)
        case Unary(op, Const(_, type)) if op == "~" or type.is_float:
            return _constant(expr)
        case Cast(operand, Scalar.BOOL) if is_integer(operand):
            return _fold_node(Binary("!=", operand, Const(0, scalar_of(operand.type))), facts)
        case Cast(operand, Scalar() as type):
            if isinstance(operand, Cast) and type.is_float and is_integer(operand):
                operand = _cheapest(operand, facts)
            return cast_folded(operand, type)
        case Call("min" | "max" as function, (left, right)) if is_integer(left):
            excess = facts.polynomial(left) - facts.polynomial(right)
            if (is_lesser := facts.holds(-excess)) or facts.holds(excess):
                return left if is_lesser == (function == "min") else right
        case Binary(op, left) if is_integer(left):
            if op in COMPARISONS:
                return _fold_comparison(expr, facts)
            return _fold_operator(expr, facts)
    return expr


def _fold_comparison(expr: Binary, facts: Facts) -> Expr:
    if expr.op == "!=":
        return negation(_fold_comparison(Binary("==", expr.left, expr.right), facts))
    match expr:
        case Binary(op, Cast(narrow), Const(limit)) if is_integer(narrow) and op != "==":
            ends = scalar_of(narrow.type).limits
            if fits(ends, scalar_of(expr.left.type)) and not ends[0] <= limit <= ends[1]:
                return TRUE if (op[0] == "<") == (limit > 0) else FALSE
    forms = facts.inequalities(expr)
    if all(map(facts.holds, forms)):
        return TRUE
    if any(facts.holds(-form - 1) for form in forms):
        return FALSE
    # Compare in 32 bits where both sides allow it: wide lanes halve a vector.
    left, right = _cheapest(expr.left, facts), _cheapest(expr.right, facts)
    return Binary(expr.op, left, right) if left.type == right.type else expr


def _fold_operator(expr: Binary, facts: Facts) -> Expr:
    if is_settled(expr) and not isinstance(expr.left, Const):
        return expr  # `Facts` makes a size of it.
    if not isinstance(expr.right, Const):
        is_division = expr.op in ("/", "%") and is_settled(expr.right)
        found = _divide_by_sizes(expr, facts) if is_division else None
        return expr if found is None else cast_folded(found, scalar_of(expr.type))
    type, number = expr.right.type, int(expr.right.value)
    match expr.op:
        case "&" | "|" | "^" if isinstance(expr.left, Const):
            return _constant(expr)
        case "<<" if isinstance(expr.left, Const) and 0 <= number < 8 * type.size:
            return _constant(expr)
        case "/" if number == 1:
            return expr.left
        case "/" | "%" if isinstance(expr.left, Const) and expr.left.value < 0 < number:
            return _constant(expr)
        case "/" | "%" if number > 0:
            op, divisor = expr.op, number
        case ">>" if 0 <= number < 8 * type.size - 1:
            op, divisor = "/", 1 << number
        case "&" if number > 0 and not number & (number + 1):
            op, divisor = "%", number + 1
        case _:
            return expr
    found = _divide(op, facts.polynomial(expr.left), divisor, facts)
    return expr if found is None else cast_folded(found, type)


def _divide(op: str, form: Polynomial, divisor: int, facts: Facts) -> Expr | None:
    """A quotient or remainder of a value that is not negative, with whole multiples taken out."""
    if not facts.holds(form):
        return None
    multiples, rest = form.partition(lambda monomial: form.terms[monomial] % divisor == 0)
    low, high = facts.interval(rest)
    if low // divisor != high // divisor and rest.has_sizes and low < -divisor:
        return None  # No known multiple would make the rest positive.
    whole = multiples // divisor + low // divisor
    rest -= low // divisor * divisor
    if low // divisor == high // divisor:
        return expression_of(whole if op == "/" else rest, facts)
    if finer := _divide_rows(op, rest, divisor, facts):
        return expression_of(whole + finer if op == "/" else finer, facts)
    dividend = expression_of(rest, facts)
    if dividend is None or not facts.fits(rest, Scalar.I64) or divisor > Scalar.I64.limits[1]:
        return None
    type = facts.index_type(rest) if divisor <= Scalar.I32.limits[1] else Scalar.I64
    part = Polynomial.of(Binary(op, cast(dividend, type), Const(divisor, type)))
    return expression_of(whole + part if op == "/" else part, facts)


def _divide_rows(op: str, form: Polynomial, divisor: int, facts: Facts) -> Polynomial | None:
    """`(33 * y + x) / 264` is `y / 8`, where `x` lies within a row of 33."""
    for length in sorted({gcd(c, divisor) for c in form.terms.values()} - {1}, reverse=True):
        rows = Polynomial({monomial: c for monomial, c in form.terms.items() if not c % length})
        within = form - rows
        low, high = facts.interval(within)
        if low // length == high // length:
            row = _divide(op, rows // length + low // length, divisor // length, facts)
            if row is None or op == "/":
                return None if row is None else facts.polynomial(row)
            return (facts.polynomial(row) - low // length) * length + within
    return None


def _divide_by_sizes(expr: Binary, facts: Facts) -> Expr | None:
    """`(N * row + col) / N` is `row`, where `col` is known to lie in one row."""
    form, divisor = facts.polynomial(expr.left), facts.polynomial(expr.right)
    if divisor.moving or not form.moving or not facts.holds(form):
        return None
    whole, rest = form.divided(divisor)
    for more in (0, -1, 1):
        left = rest - divisor * more
        if facts.holds(left) and facts.holds(divisor - 1 - left):
            return expression_of(whole + more if expr.op == "/" else left, facts)
    return None
