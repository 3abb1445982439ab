"""Writes the host code's numbers in terms of the kernel's arguments, in a config's arithmetic.

    cudaMalloc(&x, rows * cols * 4);  k<<<(rows * cols + 255) / 256, 256>>>(x, rows * cols);
gives, where the kernel calls its argument `n`,
    4 * n    and    (n + 255) / 256

Any other name of the host's becomes its value, unless it is an input. What a config can't say, such
as `sqrt(n)`, becomes its value at the examples.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import gcd

from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial, label
from tilewright.frontend.host.terms import (
    VARYING,
    Number,
    Operation,
    Symbol,
    Term,
    apply,
    value_of,
)
from tilewright.ir import Expr, Scalar, Size

_RESERVED = ("min", "max", "inf", "nan", "FILL_IN")
_LONGEST_PART = 120  # characters
_MOST_TERMS = 64


@dataclass(frozen=True)
class Compound:
    """An operation that is no sum or product."""

    operator: str
    left: Polynomial
    right: Polynomial


Meaning = Symbol | Operation | Compound  # of an atom


class Formulas:
    def __init__(
        self,
        arguments: Mapping[Symbol, Term],
        examples: Mapping[Symbol, Number],
        taken: Collection[str],
    ) -> None:
        """`arguments` has a symbol for each integer argument, and what the host passes for it."""
        self._examples, self._taken = examples, {*taken, *_RESERVED}
        self._atoms: dict[Meaning, Expr] = {}
        self._meanings: dict[Expr, Meaning] = {}
        self._arguments = {self._atom(it, self._value(it), it.name).atoms[0] for it in arguments}
        self.inputs: dict[str, int] = {}  # those that some formula has named, with their examples
        self._names: dict[Symbol, str] = {}
        self._rules: list[tuple[Polynomial, Polynomial]] = []
        self._passed: dict[str, Polynomial] = {}
        given = {symbol: self._plain(term) for symbol, term in arguments.items()}
        for symbol in sorted(given, key=lambda it: self._complexity(given[it])):
            self._learn(symbol, self._with_arguments(given[symbol]))

    def _learn(self, argument: Symbol, passed: Polynomial) -> None:
        """If `width` gets `size / heads`, with no remainder, then `size` is `width * heads`."""
        own, quotient = self._plain(argument), self.compound(passed)
        self._passed[argument.name] = passed
        if not self._is_given(passed):
            self._rules.append((passed, own))
        if quotient and quotient.operator == "/" and not passed.constant:
            whole, parts = map(self._with_arguments, (quotient.left, quotient.right))
            is_exact = whole.example == parts.example * own.example and len(whole.products()) == 1
            if is_exact and not self._is_given(whole):
                self._rules.append((whole, own * parts))
                self._passed[argument.name] = Polynomial.of(own.example)

    def _is_given(self, value: Polynomial) -> bool:
        return self._arguments.issuperset(value.leading[0])

    def of(self, term: Term) -> Polynomial:
        return self._written(self._with_arguments(self._plain(term)), self._rules)

    def text(self, term: Term | None) -> str:
        """Empty if it has no value."""
        is_known = term is not None and value_of(term, self._examples) is not None
        return self.spelt(self.of(term)) if is_known and term is not None else ""

    def is_of_arguments(self, term: Term) -> bool:
        """Whether it changes with some argument of the kernel's."""
        written = self._written(self._with_arguments(self._plain(term)), self._rules, False)
        names = set(re.findall(r"\w+", self.spelt(written)))
        return not names.isdisjoint(map(label, self._arguments))

    def spelt(self, formula: Polynomial) -> str:
        def spell(atom: Expr) -> str:
            is_bare = formula == Polynomial.of(atom) or not self._is_operator(atom)
            return label(atom) if is_bare else f"({label(atom)})"

        return re.sub("^- ", "-", formula.text(spell))

    def compound(self, formula: Polynomial) -> Compound | None:
        """If it is one, perhaps plus a constant."""
        is_one = len(formula.terms) == 1 and list(formula.terms.values()) == [1]
        meaning = self._meanings.get(next(iter(formula.terms))) if is_one else None
        return meaning if isinstance(meaning, Compound) else None

    def of_arguments(self) -> dict[str, str]:
        """Each after those that it is worked out from. Ask last, as it names no further input."""
        found = {}
        for name, passed in self._passed.items():
            known = {atom for atom in self._arguments if label(atom) in found}
            earlier = [it for it in self._rules if known >= self._arguments & set(it[1].atoms)]
            found[name] = self.spelt(self._written(passed, earlier, may_name=False))
        return found

    def _value(self, term: Term) -> int:
        return int(value_of(term, self._examples) or 0)

    def _atom(self, meaning: Meaning, example: int, name: str = "") -> Polynomial:
        if meaning not in self._atoms:
            name = name or f"#{len(self._atoms):04}"
            self._atoms[meaning] = Size(name, Scalar.I64, Scalar.I64.limits, example, 1)
            self._meanings[self._atoms[meaning]] = meaning
        return Polynomial.of(self._atoms[meaning])

    def _complexity(self, value: Polynomial) -> tuple[bool, int, int, int]:
        has_compound = any(isinstance(self._meanings[atom], Compound) for atom in value.atoms)
        return has_compound, len(value.atoms), len(value.products()), abs(value.leading[1])

    def _is_operator(self, atom: Expr) -> bool:
        meaning = self._meanings[atom]
        return isinstance(meaning, Compound) and not meaning.operator.isalpha()

    def _plain(self, term: Term) -> Polynomial:
        """In terms of the host's own names."""
        example = self._value(term)
        if isinstance(term, Number):
            return Polynomial.of(example)
        found = self._operation(term) if isinstance(term, Operation) else None
        if found and 0 < len(found.terms) <= _MOST_TERMS and found.example == example:
            return self._rounded_up(found)
        return self._atom(term, example)

    def _rounded_up(self, value: Polynomial) -> Polynomial:
        """`n / 8 + min(n % 8, 1)` is `(n + 7) / 8`."""
        for atom in value.atoms:
            least = self.compound(Polynomial.of(atom))
            is_test = least and (least.operator, least.right) == ("min", ONE)
            rest = self.compound(least.left) if least and is_test else None
            if rest and rest.operator == "%":
                longer = self._joined("/", rest.left + rest.right - 1, rest.right)
                if value == self._joined("/", rest.left, rest.right) + Polynomial.of(atom):
                    return longer
        return value

    def _operation(self, term: Operation) -> Polynomial | None:
        name, first = term.operator, term.operands[0]
        if name in (VARYING, "float", "int"):
            return self._plain(first)
        if name in ("ceil", "floor") and isinstance(first, Operation) and first.operator == "/":
            above, below = map(self._plain, first.operands)
            return self._joined("/", above + (below - 1) * int(name == "ceil"), below)
        if name == "?":
            return self._choice(*term.operands)
        if name in ("!=", ">") and term.operands[1] == 0:
            return self._joined("min", self._plain(first), ONE)
        if name not in ("+", "-", "*", "/", "%", "<<", ">>", "&", "min", "max"):
            return None
        left, right = map(self._plain, term.operands)
        if name in ("+", "-", "*"):
            return left + right if name == "+" else left - right if name == "-" else left * right
        return self._joined(name, left, right)

    def _choice(self, condition: Term, then: Term, otherwise: Term) -> Polynomial:
        """A lesser or a greater of two, a block for the remainder, or else the side now taken."""
        first, second = self._plain(then), self._plain(otherwise)
        if isinstance(condition, Operation) and len(condition.operands) == 2:
            name, (left, right) = condition.operator, condition.operands
            sides = self._plain(left), self._plain(right)
            if name[0] in "<>" and {first, second} == set(sides):
                is_least = (name[0] == "<") == (first == sides[0])
                return self._joined("min" if is_least else "max", *sides)
            is_rest = isinstance(left, Operation) and left.operator == "%" and right == 0
            exact, more = (first, second) if name == "==" else (second, first)
            if is_rest and more - exact == ONE:
                return exact + self._joined("min", sides[0], ONE)
        return first if self._value(condition) else second

    def _joined(self, operator: str, left: Polynomial, right: Polynomial) -> Polynomial:
        example = int(value_of(apply(operator, left.example, right.example)) or 0)
        if not left.terms and not right.terms:
            return Polynomial.of(example)
        if operator in ("<<", ">>") and not right.terms and right.constant in range(63):
            factor = Polynomial.of(1 << right.constant)
            return left * factor if operator == "<<" else self._joined("/", left, factor)
        if operator == "/" and right != ZERO and left.divided(right)[1] == ZERO:
            return left.divided(right)[0]
        if operator == "/" and not right.terms and right.constant > 0:
            inner = self.compound(left)
            if inner and inner.operator == "/" and not left.constant and not inner.right.terms:
                return self._joined("/", inner.left, inner.right * right)
            common = gcd(left.content, right.constant)
            left, right = left // common, right // common
        return self._atom(Compound(operator, left, right), example)

    def _with_arguments(
        self, value: Polynomial, rules: list[tuple[Polynomial, Polynomial]] | None = None
    ) -> Polynomial:
        for passed, argument in self._rules if rules is None else rules:
            replaced = _replaced(value, passed, argument)
            is_gone = not set(passed.leading[0]) - self._arguments & set(replaced.atoms)
            value = replaced if is_gone or len(replaced.terms) <= len(value.terms) else value
        return value

    def _written(
        self, value: Polynomial, rules: list[tuple[Polynomial, Polynomial]], may_name: bool = True
    ) -> Polynomial:
        """With each atom named as a config would write it."""
        total = ZERO
        for atoms, coefficient in value.products():
            product = Polynomial.of(coefficient)
            for atom in atoms:
                product *= self._written_atom(atom, rules, may_name)
            total += product
        return total

    def _written_atom(
        self, atom: Expr, rules: list[tuple[Polynomial, Polynomial]], may_name: bool
    ) -> Polynomial:
        meaning, example = self._meanings[atom], Polynomial.of(atom).example
        if atom in self._arguments:
            return Polynomial.of(atom)
        if isinstance(meaning, Compound):
            sides = (self._with_arguments(side, rules) for side in (meaning.left, meaning.right))
            left, right = (self._written(side, rules, may_name) for side in sides)
            return self._named_compound(meaning.operator, left, right)
        if isinstance(meaning, Operation) or meaning.default is not None:
            return Polynomial.of(example)
        if not may_name and meaning not in self._names:
            return Polynomial.of(example)
        if meaning not in self._names:
            name = re.sub(r"\W", "_", meaning.name, flags=re.ASCII)
            while name in self._taken or name in self.inputs:
                name += "_"
            self._names[meaning], self.inputs[name] = name, example
        return self._named(meaning, self._names[meaning], example)

    def _named_compound(self, operator: str, left: Polynomial, right: Polynomial) -> Polynomial:
        found = self._joined(operator, left, right)
        if (made := self.compound(found)) is None or not label(found.atoms[0]).startswith("#"):
            return found
        operator, left, right = made.operator, made.left, made.right
        if operator.isalpha():
            text = f"{operator}({self.spelt(left)}, {self.spelt(right)})"
        else:
            sides = (self.spelt(side) for side in (left, right))
            text = f" {operator} ".join(
                it if it.isidentifier() or it.isdigit() else f"({it})" for it in sides
            )
        if len(text) > _LONGEST_PART:
            return Polynomial.of(found.example)
        return self._named(made, text, found.example)

    def _named(self, meaning: Meaning, text: str, example: int) -> Polynomial:
        atom = Size(text, Scalar.I64, Scalar.I64.limits, example, 1)
        self._meanings[atom] = meaning
        return Polynomial.of(atom)


def _replaced(value: Polynomial, passed: Polynomial, argument: Polynomial) -> Polynomial:
    quotient, rest = value.divided(passed)
    return value if quotient == ZERO else _replaced(quotient, passed, argument) * argument + rest
