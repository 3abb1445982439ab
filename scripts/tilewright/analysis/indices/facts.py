"""What is known about integers at one point of a kernel: their polynomials and their ranges.

Every answer is exact under C's wrap-around. An expression that might wrap stays an atom, unless
only larger sizes would make it wrap: that is then recorded as an assumption.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import reduce
from math import gcd

from tilewright import ir
from tilewright.analysis.effects import arrays_in, variables_in
from tilewright.analysis.indices import bounds
from tilewright.analysis.indices.assumptions import assume, assume_room
from tilewright.analysis.indices.polynomial import ONE, Interval, Polynomial, factors, is_size
from tilewright.analysis.indices.sizes import OPERATORS, derived, is_settled, sum_of
from tilewright.ir.build import conjuncts, negation, scalar_of, sides_of
from tilewright.ir.walk import map_bodies, operands

_SIGNED = {1: ir.Scalar.I8, 2: ir.Scalar.I16, 4: ir.Scalar.I32, 8: ir.Scalar.I64}
_RANGED = {"*", "/", "%", "&", "^", ">>", "min", "max"}
_MOST = ir.Scalar.I64.limits[1]
_MOST_TERMS, _HIGHEST_DEGREE = 64, 8  # A larger product stays an atom.


def is_integer(expr: ir.Expr) -> bool:
    type = expr.type
    return isinstance(type, ir.Scalar) and type.is_integer


def fits(interval: Interval, type: ir.Scalar) -> bool:
    return type.limits[0] <= interval[0] and interval[1] <= type.limits[1]


@dataclass
class Facts:
    atoms: Mapping[ir.Expr, Interval] = field(default_factory=dict)
    sums: tuple[Polynomial, ...] = ()  # each is at least zero
    counts: Mapping[ir.Expr, Polynomial] = field(default_factory=dict)  # by counter, unless fixed

    def __post_init__(self) -> None:
        # Forms and ranges ask for each other, in time exponential in an index's depth.
        self._forms: dict[ir.Expr, Polynomial] = {}
        self._ranges: dict[ir.Expr, Interval] = {}
        self._magnitudes: dict[Polynomial | ir.Expr, Polynomial] = {}
        self._proved: dict[Polynomial, bool] = {}
        self._beyond: dict[ir.Expr, Facts] = {}  # what each has learnt serves its next user
        self.folded: dict[ir.Expr, ir.Expr] = {}  # integers, as `fold_index` has simplified them

    def bounded(self, atom: ir.Expr, interval: Interval) -> Facts:
        return Facts({**self.atoms, atom: interval}, self.sums, self.counts)

    def inside(self, loop: ir.For) -> Facts:
        most = min(self.range(loop.count)[1], scalar_of(loop.counter.type).limits[1] + 1)
        counts = {c: count for c, count in self.counts.items() if c != loop.counter}
        if not isinstance(loop.count, ir.Const) and not arrays_in(loop.count):
            counts[loop.counter] = self.polynomial(loop.count)
        facts = Facts({**self.atoms, loop.counter: (0, max(most - 1, 0))}, self.sums, counts)
        count = counts.get(loop.counter)
        return facts._with_nonnegative(count - 1) if count and not count.moving else facts

    def assuming(self, condition: ir.Expr) -> Facts:
        facts = self
        for conjunct in conjuncts(condition):
            if not arrays_in(conjunct):  # memory can change
                facts = facts._beyond.get(conjunct) or facts._assuming(conjunct)
        return facts

    def _assuming(self, test: ir.Expr) -> Facts:
        self._beyond[test] = reduce(Facts._with_nonnegative, self.inequalities(test), self)
        return self._beyond[test]

    def forgetting(self, names: Set[str]) -> Facts:
        if not names:
            return self

        def survives(atom: ir.Expr) -> bool:
            if isinstance(atom, ir.Var):
                return atom.name not in names
            return names.isdisjoint(variables_in(atom))

        atoms = {atom: interval for atom, interval in self.atoms.items() if survives(atom)}
        sums = tuple(form for form in self.sums if all(map(survives, form.terms)))
        counts = {c: n for c, n in self.counts.items() if all(map(survives, (c, *n.terms)))}
        return Facts(atoms, sums, counts)

    def inequalities(self, condition: ir.Expr) -> list[Polynomial]:
        """Forms that are all at least zero exactly when an integer comparison holds, or none."""
        if not isinstance(condition, ir.Binary) or condition.op not in ir.COMPARISONS:
            return []
        if not is_integer(condition.left):
            return []
        excess = self.polynomial(condition.left) - self.polynomial(condition.right)
        above, below = excess - 1, -excess - 1
        if condition.op == "!=":
            return [above] if self.holds(excess) else [below] if self.holds(-excess) else []
        forms = {">=": [excess], ">": [above], "<=": [-excess], "<": [below]}
        return forms.get(condition.op, [excess, -excess])

    def _with_nonnegative(self, form: Polynomial) -> Facts:
        if not form.terms:
            return self
        form //= gcd(*form.terms.values())
        atoms = dict(self.atoms)
        for atom, coefficient in form.terms.items():
            low, high = self.atom_range(atom)
            slack = self.interval(form - Polynomial({atom: coefficient}))[1]
            if coefficient > 0:
                low = max(low, -(slack // coefficient))
            else:
                high = min(high, slack // -coefficient)
            if low <= high:
                atoms[atom] = low, high
        is_new = len(form.terms) > 1 and form not in self.sums
        return Facts(atoms, (*self.sums, form) if is_new else self.sums, self.counts)

    def range(self, expr: ir.Expr) -> Interval:
        (low, high), limits = self.interval(self.polynomial(expr)), scalar_of(expr.type).limits
        return max(low, limits[0]), min(high, limits[1])

    def holds(self, form: Polynomial) -> bool:
        """Whether `form` is at least 0, for every size."""
        low, high = self.interval(form)
        if low >= 0 or high < 0 or not any(map(self.has_sizes_in, form.atoms)):
            return low >= 0
        if form not in self._proved:
            self._proved[form] = bounds.Proof(self).holds(form, self.sums)
        return self._proved[form]

    def ensures(self, form: Polynomial) -> bool:
        """As `holds`, but what the sizes alone decide may be assumed."""
        return self.holds(form) or assume(form)

    def fits(self, form: Polynomial, type: ir.Scalar) -> bool:
        """Whether `type` holds every value of `form`. It may assume a limit on the sizes."""
        if (is_plain := fits(self.interval(form), type)) or not any(
            map(self.has_sizes_in, form.atoms)
        ):
            return is_plain
        if not type.is_signed and not self.holds(form):
            # What more of a size makes negative, as in `x - radius < 9u`, may be meant to wrap.
            sizes, rest = form.partition(is_size)
            grows = all(c > 0 for c in sizes.terms.values())
            if not grows or not assume(sizes + self.interval(rest)[0]):
                return False
        return self.has_room(self.magnitude(form), type)

    def magnitude(self, form: Polynomial) -> Polynomial:
        """See `bounds.magnitude`. Jammed copies differ only in their constants."""
        if (found := self._magnitudes.get(key := form - form.constant)) is None:
            found = self._magnitudes[key] = bounds.magnitude(key, self)
        return found + abs(form.constant)

    def has_room(self, magnitude: Polynomial, type: ir.Scalar) -> bool:
        if self.termwise(magnitude)[1] <= type.limits[1]:
            return True
        return assume_room(bounds.without_tile_counts(magnitude), type)

    def index_type(self, form: Polynomial) -> ir.Scalar:
        return ir.Scalar.I32 if self.fits(form, ir.Scalar.I32) else ir.Scalar.I64

    def has_sizes_in(self, atom: ir.Expr) -> bool:
        """Whether anything that is known of it may depend on a size."""
        if isinstance(atom, ir.Size):
            return True
        if not isinstance(atom, ir.Var):
            return any(map(self.has_sizes_in, operands(atom)))
        if (count := self.counts.get(atom)) and any(map(self.has_sizes_in, count.atoms)):
            return True
        return any(form.has_sizes and atom in form.atoms for form in self.sums)

    def atom_magnitude(self, atom: ir.Expr, among: Set[ir.Expr]) -> Polynomial:
        if atom in among:
            return bounds.atom_magnitude(atom, self, among)
        if (found := self._magnitudes.get(atom)) is None:
            found = self._magnitudes[atom] = bounds.atom_magnitude(atom, self, among)
        return found

    def interval(self, form: Polynomial) -> Interval:
        low, high = self.termwise(form)
        for known in self.sums if len(form.terms) > 1 else ():
            atom, coefficient = next(iter(known.terms.items()))
            times, remainder = divmod(form.coefficient(atom), coefficient)
            if times and not remainder:
                rest = self.termwise(form - known * times)
                low, high = (max(low, rest[0]), high) if times > 0 else (low, min(high, rest[1]))
        return low, high

    def termwise(self, form: Polynomial) -> Interval:
        low = high = form.constant
        for atom, coefficient in form.terms.items():
            least, most = self.atom_range(atom)
            low += coefficient * (least if coefficient > 0 else most)
            high += coefficient * (most if coefficient > 0 else least)
        return low, high

    def polynomial(self, expr: ir.Expr) -> Polynomial:
        """The value of an integer expression."""
        if isinstance(expr, ir.Const):
            return Polynomial({}, int(expr.value))
        if isinstance(expr, ir.Var | ir.Size):
            return Polynomial.of(expr)
        if (form := self._forms.get(expr)) is None:
            self._forms[expr] = Polynomial.of(expr)  # A test on it may bound its own parts.
            form = self._recombined(self.congruent(expr))
            exact = expr in form.terms or self.fits(form, scalar_of(expr.type))
            form = self._forms[expr] = form if exact else Polynomial.of(expr)
        return form

    def congruent(self, expr: ir.Expr) -> Polynomial:
        """A form that equals `expr` modulo the size of its type."""
        match expr:
            case ir.Const(value, type):
                return Polynomial({}, _SIGNED[type.size].wrap(int(value)))
            case ir.Binary("+", left, right):
                return self.congruent(left) + self.congruent(right)
            case ir.Binary("-", left, right):
                return self.congruent(left) - self.congruent(right)
            case ir.Binary("*", left, right):
                first, second = self.congruent(left), self.congruent(right)
                is_small = len(first.terms) * len(second.terms) <= _MOST_TERMS
                is_small &= first.degree + second.degree <= _HIGHEST_DEGREE
                if not (first.terms and second.terms) or (
                    is_small and not (first.moving and second.moving)
                ):
                    return first * second
            case ir.Binary("<<", left, ir.Const(shift, type)) if 0 <= shift < 8 * type.size:
                return self.congruent(left) * (1 << int(shift))
            case ir.Unary("-", operand):
                return self.congruent(operand) * -1
            case ir.Cast(operand, ir.Scalar() as type) if is_integer(operand):
                if type.size <= scalar_of(operand.type).size:
                    return self.congruent(operand)
                return self.polynomial(operand)
            case ir.Binary(op, left, right) | ir.Call(op, (left, right)) if op in OPERATORS:
                if is_settled(left) and is_settled(right):
                    sides = self.polynomial(left), self.polynomial(right)
                    return of_sizes(op, *sides, scalar_of(expr.type)) or Polynomial.of(expr)
        return Polynomial.of(expr)

    def _recombined(self, form: Polynomial) -> Polynomial:
        """`n * (x / n) + x % n` is `x`."""
        for atom in form.moving:
            if isinstance(atom, ir.Binary) and atom.op == "%" and isinstance(atom.right, ir.Const):
                quotient, times = ir.Binary("/", atom.left, atom.right), form.stride(atom)
                if quotient in form.atoms and form.stride(quotient) == times * int(
                    atom.right.value
                ):
                    whole = self.polynomial(atom.left) * times
                    return self._recombined(form.without(atom, quotient) + whole)
        return form

    def atom_range(self, atom: ir.Expr) -> Interval:
        if known := self.atoms.get(atom) or self._ranges.get(atom):
            return known
        if isinstance(atom, ir.Size):
            return atom.limits
        if len(parts := factors(atom)) > 1:
            known = self._ranges[atom] = reduce(_product_range, map(self.atom_range, parts))
            return known
        type = scalar_of(atom.type)
        found = self._computed_range(atom)
        known = self._ranges[atom] = found if found and fits(found, type) else type.limits
        return known

    def _computed_range(self, atom: ir.Expr) -> Interval | None:
        match atom:
            case ir.LaunchValue("blockDim"):
                return 1, ir.MAX_THREADS_PER_BLOCK
            case ir.Cast(operand) if operand.type is ir.Scalar.BOOL:
                return 0, 1
            case ir.Select(condition, then, otherwise):
                first = self.assuming(condition).range(then)
                second = self.assuming(negation(condition)).range(otherwise)
                return min(first[0], second[0]), max(first[1], second[1])
            case ir.Binary(op, left, right) | ir.Call("min" | "max" as op, (left, right)) if (
                op in _RANGED
            ):
                return _operator_range(op, self.range(left), self.range(right))
        return None


def of_sizes(
    op: str, left: Polynomial, right: Polynomial, type: ir.Scalar = ir.Scalar.I64
) -> Polynomial | None:
    """C's `left op right` as a size of its own, if the operands are made of sizes."""
    facts = Facts()
    if left.moving or right.moving:
        return None
    if op in ("min", "max"):
        for lesser, greater in ((left, right), (right, left)):
            if facts.holds(greater - lesser):
                return lesser if op == "min" else greater
    needs = [left, right - 1] if op in ("/", "%") else []
    needs += [left, right, -right + (8 * type.size - 2)] if op in ("<<", ">>") else []
    if any(need.example < 0 for need in needs) or not all(map(facts.ensures, needs)):
        return None
    if not left.terms and not right.terms:
        return Polynomial.of(OPERATORS[op](left.constant, right.constant))
    if not facts.fits(left, ir.Scalar.I64) or not facts.fits(right, ir.Scalar.I64):
        return None
    if op == ">>" and not right.terms:
        op, right = "/", Polynomial.of(1 << right.constant)
    if op in ("/", "%"):
        whole, rest = left.divided(right)
        if not rest.terms and not right.terms:
            quotient, remainder = divmod(rest.constant, right.constant)
            return whole + quotient if op == "/" else Polynomial.of(remainder)
        if not rest.products():
            return whole if op == "/" else rest
        # A grid-stride loop has one trip if the grid grows with its end.
        excess = left - right
        if excess.example >= 0 and facts.holds(right - 1 - excess) and facts.ensures(excess):
            return ONE if op == "/" else excess
    first, second = (facts.range(sum_of(side)) for side in (left, right))
    if needs:
        first, second = (max(first[0], 0), first[1]), (max(second[0], op in "/%"), second[1])
    limits = _operator_range(op, first, second) or (0 if needs else -_MOST, _MOST)
    size = derived(op, left, right, limits)
    if op == "<<" and (size.example > _MOST or not assume(-Polynomial.of(size) + _MOST)):
        return None
    return Polynomial.of(size)


def quotient(dividend: Polynomial, divisor: Polynomial | int) -> Polynomial | None:
    """Rounded down, for a dividend that is not negative. Both are made of sizes."""
    return of_sizes("/", dividend, Polynomial.of(divisor))


def regular_trips(loop: ir.For) -> Polynomial | None:
    """Its count, if the sizes alone decide that and the loop never ends early."""
    if loop.proceed != ir.TRUE or not is_settled(loop.count):
        return None
    count = Facts().polynomial(loop.count)
    return None if count.moving else count


def _product_range(left: Interval, right: Interval) -> Interval:
    corners = [a * b for a in left for b in right]
    return min(corners), max(corners)


def _operator_range(op: str, left: Interval, right: Interval) -> Interval | None:
    if op == "*":
        return _product_range(left, right)
    if op in ("min", "max"):
        return OPERATORS[op](left[0], right[0]), OPERATORS[op](left[1], right[1])
    if op == "/" and right[0] > 0:
        corners = [a // b if a >= 0 else -(-a // b) for a in left for b in right]
    elif op == "%" and right[0] > 0:
        corners = [max(min(left[0], 0), 1 - right[1]), min(max(left[1], 0), right[1] - 1)]
    elif op == "&" and max(left[0], right[0]) >= 0:
        corners = [0, min(side[1] for side in (left, right) if side[0] >= 0)]
    elif op == "^" and min(left[0], right[0]) >= 0:
        corners = [0, (1 << max(left[1], right[1]).bit_length()) - 1]
    elif op == ">>" and 0 <= right[0] <= right[1] < 64:
        corners = [a >> b for a in left for b in right]
    else:
        return None
    return min(corners), max(corners)


def map_bodies_knowing(
    stmt: ir.Stmt, facts: Facts, changing: Set[str], change: Callable[[ir.Body, Facts], ir.Body]
) -> ir.Stmt:
    """As `map_bodies`, with what holds in each body. Tests say nothing about `changing`."""
    if isinstance(stmt, ir.If):
        then, otherwise = (
            side and change(side, facts.assuming(test).forgetting(changing))
            for side, test in sides_of(stmt)
        )
        return replace(stmt, then=then, otherwise=otherwise)
    inner = facts.inside(stmt) if isinstance(stmt, ir.For) else facts
    return map_bodies(stmt, lambda body: change(body, inner))
