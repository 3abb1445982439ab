"""Simplifies one expression. Floating-point arithmetic is never touched.

(int)(16u * (g / 16) + g % 16) * 1024 + k     becomes     1024 * g + k
"""

from tilewright.analysis.indices.affine import Affine
from tilewright.analysis.indices.facts import Facts, fits, is_integer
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
    Unary,
    Var,
)
from tilewright.ir.build import cast, index_type, negation, scalar_of, scaled
from tilewright.ir.evaluate import evaluate
from tilewright.ir.walk import map_operands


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
    return _cheapest(_fold_sum(expr, facts), facts)


def _cheapest(expr: Expr, facts: Facts) -> Expr:
    """Leaves the atoms alone: to fold them twice at each level would take exponential time."""
    form = facts.affine(expr)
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


def expression_of(form: Affine, facts: Facts) -> Expr | None:
    """`form` in the narrowest signed type in which no partial sum can overflow."""
    ranges = {atom: facts.range(atom) for atom in form.terms}
    fixed = {atom for atom, (low, high) in ranges.items() if low == high}
    constant = form.constant + sum(form.terms[atom] * ranges[atom][0] for atom in fixed)
    terms = [(atom, c) for atom, c in form.terms.items() if atom not in fixed]
    if len(terms) == 1 and terms[0][1] == 1 and not constant:
        return terms[0][0]
    reach = abs(constant) + sum(abs(c) * max(map(abs, ranges[atom])) for atom, c in terms)
    if reach > Scalar.I64.limits[1]:
        return None
    type = index_type(reach)
    total: Expr | None = None
    for atom, c in sorted(terms, key=lambda term: (term[1] < 0, -abs(term[1]), _label(term[0]))):
        term = cast(atom, type)
        if abs(c) != 1:
            term = Binary("*", Const(abs(c), type), term)
        if total is None and c < 0:
            total, constant = Binary("-", Const(constant, type), term), 0
        else:
            total = term if total is None else Binary("+" if c > 0 else "-", total, term)
    if total is None:
        return Const(constant, type)
    sign = "+" if constant > 0 else "-"
    return Binary(sign, total, Const(abs(constant), type)) if constant else total


def sum_of(form: Affine) -> Expr:
    """`form` in 64 bits, for a transform that leaves the narrowing to `simplify`."""
    total: Expr = Const(form.constant, Scalar.I64)
    for atom, coefficient in form.terms.items():
        total = scaled(atom, coefficient, total)
    return total


def at_least_zero(form: Affine) -> Expr:
    """The test, with positive terms on both sides as a person would write it."""
    lesser, greater = form.partition(lambda atom: form.terms[atom] < 0)
    return Binary("<=", sum_of(lesser * -1), sum_of(greater))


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


def _label(atom: Expr) -> str:
    return atom.name if isinstance(atom, Var) else repr(atom)


def _fold_sum(expr: Expr, facts: Facts) -> Expr:
    """Folds the atoms of a sum and leaves its shape, so that the sum is analysed only once."""
    match expr:
        case Const() | Var():
            return expr
        case Select():
            return _fold_select(expr, facts)
        case Binary("+" | "-") | Unary("-"):
            return map_operands(expr, lambda operand: _fold_sum(operand, facts))
        case Binary("*", left, right) if isinstance(left, Const) or isinstance(right, Const):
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
            low, high = facts.interval(facts.affine(left) - facts.affine(right))
            if low >= 0 or high <= 0:
                return left if (high <= 0) == (function == "min") else right
        case Binary(op, left) if is_integer(left):
            if op in COMPARISONS:
                return _fold_comparison(expr, facts)
            return _fold_operator(expr, facts)
    return expr


def _fold_comparison(expr: Binary, facts: Facts) -> Expr:
    if expr.op == "!=":
        return negation(_fold_comparison(Binary("==", expr.left, expr.right), facts))
    intervals = [facts.interval(form) for form in facts.inequalities(expr)]
    if any(high < 0 for _, high in intervals):
        return FALSE
    if all(low >= 0 for low, _ in intervals):
        return TRUE
    # Compare in 32 bits where both sides allow it: wide lanes halve a vector.
    left, right = _cheapest(expr.left, facts), _cheapest(expr.right, facts)
    return Binary(expr.op, left, right) if left.type == right.type else expr


def _fold_operator(expr: Binary, facts: Facts) -> Expr:
    if not isinstance(expr.right, Const):
        return expr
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
    found = _divide(op, facts.affine(expr.left), divisor, facts)
    return expr if found is None else cast_folded(found, type)


def _divide(op: str, form: Affine, divisor: int, facts: Facts) -> Expr | None:
    """A quotient or remainder of a value that is not negative, with whole multiples taken out."""
    if facts.interval(form)[0] < 0:
        return None
    multiples, rest = form.partition(lambda atom: form.terms[atom] % divisor == 0)
    low, high = facts.interval(rest)
    whole = Affine({atom: c // divisor for atom, c in multiples.terms.items()}, low // divisor)
    rest -= low // divisor * divisor
    if low // divisor == high // divisor:
        return expression_of(whole if op == "/" else rest, facts)
    dividend = expression_of(rest, facts)
    if dividend is None or not fits((0, max(high - low + divisor, divisor)), Scalar.I64):
        return None
    type = index_type(high - low + divisor)
    part = Affine.of(Binary(op, cast(dividend, type), Const(divisor, type)))
    return expression_of(whole + part if op == "/" else part, facts)
