"""What is known about integers at one point of a kernel: their affine forms and their ranges.

Every answer is exact under C's wrap-around. An expression that might wrap stays an atom.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from math import gcd

from tilewright import ir
from tilewright.analysis.effects import arrays_in, variables_in
from tilewright.analysis.indices.affine import Affine, Interval
from tilewright.ir.build import conjuncts, negation, scalar_of, sides_of
from tilewright.ir.walk import map_bodies

_SIGNED = {1: ir.Scalar.I8, 2: ir.Scalar.I16, 4: ir.Scalar.I32, 8: ir.Scalar.I64}


def is_integer(expr: ir.Expr) -> bool:
    type = expr.type
    return isinstance(type, ir.Scalar) and type.is_integer


def fits(interval: Interval, type: ir.Scalar) -> bool:
    return type.limits[0] <= interval[0] and interval[1] <= type.limits[1]


@dataclass(frozen=True)
class Facts:
    atoms: Mapping[ir.Expr, Interval] = field(default_factory=dict)
    sums: tuple[Affine, ...] = ()  # each is at least zero
    # Forms and ranges ask for each other, which would take time exponential in an index's depth.
    _forms: dict[ir.Expr, Affine] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )
    _ranges: dict[ir.Expr, Interval] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    def bounded(self, atom: ir.Expr, interval: Interval) -> Facts:
        return Facts({**self.atoms, atom: interval}, self.sums)

    def inside(self, loop: ir.For) -> Facts:
        return self.bounded(loop.counter, (0, max(self.range(loop.count)[1] - 1, 0)))

    def assuming(self, condition: ir.Expr) -> Facts:
        facts = self
        for conjunct in conjuncts(condition):
            if not arrays_in(conjunct):  # memory can change
                for form in facts.inequalities(conjunct):
                    facts = facts._with_nonnegative(form)
        return facts

    def forgetting(self, names: Set[str]) -> Facts:
        if not names:
            return self

        def survives(atom: ir.Expr) -> bool:
            if isinstance(atom, ir.Var):
                return atom.name not in names
            return names.isdisjoint(variables_in(atom))

        atoms = {atom: interval for atom, interval in self.atoms.items() if survives(atom)}
        return Facts(atoms, tuple(form for form in self.sums if all(map(survives, form.terms))))

    def inequalities(self, condition: ir.Expr) -> list[Affine]:
        """Forms that are all at least zero exactly when an integer comparison holds, or none."""
        if not isinstance(condition, ir.Binary) or condition.op not in ir.COMPARISONS:
            return []
        if not is_integer(condition.left):
            return []
        excess = self.affine(condition.left) - self.affine(condition.right)
        low, high = self.interval(excess)
        above, below = excess - 1, excess * -1 - 1
        return {
            ">=": [excess],
            ">": [above],
            "<=": [excess * -1],
            "<": [below],
            "==": [excess, excess * -1],
            "!=": [above] if low == 0 else [below] if high == 0 else [],
        }[condition.op]

    def _with_nonnegative(self, form: Affine) -> Facts:
        if not form.terms:
            return self
        unit = gcd(*form.terms.values())
        form = Affine({atom: c // unit for atom, c in form.terms.items()}, form.constant // unit)
        atoms = dict(self.atoms)
        for atom, coefficient in form.terms.items():
            low, high = self._atom_range(atom)
            slack = self.interval(form - Affine({atom: coefficient}))[1]
            if coefficient > 0:
                low = max(low, -(slack // coefficient))
            else:
                high = min(high, slack // -coefficient)
            if low <= high:
                atoms[atom] = low, high
        return Facts(atoms, (*self.sums, form) if len(form.terms) > 1 else self.sums)

    def range(self, expr: ir.Expr) -> Interval:
        return self.interval(self.affine(expr))

    def interval(self, form: Affine) -> Interval:
        low, high = self._termwise(form)
        for known in self.sums if len(form.terms) > 1 else ():
            atom, coefficient = next(iter(known.terms.items()))
            times, remainder = divmod(form.coefficient(atom), coefficient)
            if times and not remainder:
                rest = self._termwise(form - known * times)
                low, high = (max(low, rest[0]), high) if times > 0 else (low, min(high, rest[1]))
        return low, high

    def _termwise(self, form: Affine) -> Interval:
        low = high = form.constant
        for atom, coefficient in form.terms.items():
            least, most = self._atom_range(atom)
            low += coefficient * (least if coefficient > 0 else most)
            high += coefficient * (most if coefficient > 0 else least)
        return low, high

    def affine(self, expr: ir.Expr) -> Affine:
        """The value of an integer expression."""
        if isinstance(expr, ir.Const):
            return Affine({}, int(expr.value))
        if isinstance(expr, ir.Var):
            return Affine.of(expr)
        if (form := self._forms.get(expr)) is None:
            form = self._recombined(self.congruent(expr))
            exact = expr in form.terms or fits(self.interval(form), scalar_of(expr.type))
            form = self._forms[expr] = form if exact else Affine.of(expr)
        return form

    def congruent(self, expr: ir.Expr) -> Affine:
        """A form that equals `expr` modulo the size of its type."""
        match expr:
            case ir.Const(value, type):
                return Affine({}, _SIGNED[type.size].wrap(int(value)))
            case ir.Binary("+", left, right):
                return self.congruent(left) + self.congruent(right)
            case ir.Binary("-", left, right):
                return self.congruent(left) - self.congruent(right)
            case ir.Binary("*", left, right):
                first, second = self.congruent(left), self.congruent(right)
                if not second.terms:
                    return first * second.constant
                if not first.terms:
                    return second * first.constant
            case ir.Binary("<<", left, ir.Const(shift, type)) if 0 <= shift < 8 * type.size:
                return self.congruent(left) * (1 << int(shift))
            case ir.Unary("-", operand):
                return self.congruent(operand) * -1
            case ir.Cast(operand, ir.Scalar() as type) if is_integer(operand):
                if type.size <= scalar_of(operand.type).size:
                    return self.congruent(operand)
                return self.affine(operand)
        return Affine.of(expr)

    def _recombined(self, form: Affine) -> Affine:
        """`n * (x / n) + x % n` is `x`."""
        for atom, times in form.terms.items():
            if isinstance(atom, ir.Binary) and atom.op == "%" and isinstance(atom.right, ir.Const):
                quotient = ir.Binary("/", atom.left, atom.right)
                pair = Affine({quotient: int(atom.right.value), atom: 1}) * times
                if form.coefficient(quotient) == pair.coefficient(quotient) != 0:
                    return self._recombined(form - pair + self.affine(atom.left) * times)
        return form

    def _atom_range(self, atom: ir.Expr) -> Interval:
        if known := self.atoms.get(atom) or self._ranges.get(atom):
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
            case ir.Call("min" | "max" as function, (left, right)):
                pick = min if function == "min" else max
                first, second = self.range(left), self.range(right)
                return pick(first[0], second[0]), pick(first[1], second[1])
            case ir.Binary("*" | "/" | "%" | "&" | "^" | ">>" as op, left, right):
                return _operator_range(op, self.range(left), self.range(right))
        return None


def _operator_range(op: str, left: Interval, right: Interval) -> Interval | None:
    if op == "*":
        corners = [a * b for a in left for b in right]
    elif op == "/" and right[0] > 0:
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
