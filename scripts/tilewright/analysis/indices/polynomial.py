"""Polynomials over the mathematical integers, such as `N * row + col`. Every index is one.

An *atom* is an integer expression that is not itself a sum or a product: a variable, a size, a
load, a quotient. A *monomial* is an atom, or a product of atoms.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from math import gcd, prod

from tilewright.ir import Call, Expr, Scalar, Size, Var

Interval = tuple[int, int]  # both ends included
_MOST_STEPS = 64  # of a long division


Atoms = tuple[Expr, ...]


class _Product(Call):
    """A monomial of several atoms. There is one object for each, so that it is quick to look up."""

    __slots__ = ()
    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __reduce__(self) -> tuple[object, ...]:
        return _monomial, (self.arguments,)


@cache
def _monomial(atoms: Atoms) -> Expr:
    ordered = tuple(sorted(atoms, key=label))
    return _Product("product", atoms, Scalar.I64) if ordered == atoms else _monomial(ordered)


def factors(monomial: Expr) -> Atoms:
    return monomial.arguments if type(monomial) is _Product else (monomial,)


def is_size(monomial: Expr) -> bool:
    return all(isinstance(atom, Size) for atom in factors(monomial))


def label(atom: Expr) -> str:
    return atom.name if isinstance(atom, Var | Size) else repr(atom)


class Polynomial:
    """Immutable. It is no dataclass, as the compiler makes millions."""

    __slots__ = ("_atoms", "constant", "terms")

    def __init__(self, terms: Mapping[Expr, int] | None = None, constant: int = 0) -> None:
        self.terms, self.constant = terms or {}, constant  # by monomial
        self._atoms: tuple[Atoms, Atoms] | None = None

    def __repr__(self) -> str:
        return f"<{self.text()}>"

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, Polynomial) and self.constant == other.constant
        return is_alike and self.terms == other.terms  # type: ignore[attr-defined]

    @staticmethod
    def of(value: Polynomial | Expr | int) -> Polynomial:
        """An expression is taken as one monomial."""
        if isinstance(value, Polynomial):
            return value
        return Polynomial({}, value) if isinstance(value, int) else Polynomial({value: 1})

    def __hash__(self) -> int:
        return hash((frozenset(self.terms.items()), self.constant))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial(self.terms, self.constant + other)
        if not other.terms or not self.terms:
            return Polynomial(self.terms or other.terms, self.constant + other.constant)
        terms = dict(self.terms)
        for monomial, coefficient in other.terms.items():
            if total := terms.get(monomial, 0) + coefficient:
                terms[monomial] = total
            else:
                del terms[monomial]
        return Polynomial(terms, self.constant + other.constant)

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            terms = {monomial: c * other for monomial, c in self.terms.items()} if other else {}
            return Polynomial(terms, self.constant * other)
        if not other.terms:
            return self * other.constant
        if not self.terms:
            return other * self.constant
        return _summed((a + b, m * n) for a, m in self.products() for b, n in other.products())

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __floordiv__(self, divisor: int) -> Polynomial:
        """For a divisor of every coefficient. The constant is rounded down."""
        terms = {monomial: c // divisor for monomial, c in self.terms.items()}
        return Polynomial(terms, self.constant // divisor)

    def products(self) -> list[tuple[Atoms, int]]:
        """Each term's atoms and coefficient, and the constant unless it is 0."""
        found = [(factors(monomial), c) for monomial, c in self.terms.items()]
        return [*found, ((), self.constant)] if self.constant else found

    @property
    def atoms(self) -> Atoms:
        return (self._atoms or self._sort_atoms())[0]

    @property
    def moving(self) -> Atoms:
        """The atoms that are no sizes."""
        return (self._atoms or self._sort_atoms())[1]

    def _sort_atoms(self) -> tuple[Atoms, Atoms]:
        atoms = tuple({atom: None for monomial in self.terms for atom in factors(monomial)})
        self._atoms = atoms, tuple(atom for atom in atoms if type(atom) is not Size)
        return self._atoms

    @property
    def has_sizes(self) -> bool:
        return len(self.moving) < len(self.atoms)

    @property
    def example(self) -> int:
        """The value where the kernel is tuned, if it is made of sizes alone."""
        assert not self.moving
        return sum(c * _example(atoms) for atoms, c in self.products())

    @property
    def content(self) -> int:
        """What divides every coefficient and the constant."""
        return gcd(self.constant, *self.terms.values())

    @property
    def leading(self) -> tuple[Atoms, int]:
        """The term of the highest degree, and among those the largest."""
        terms = self.products()
        return (
            terms[0]
            if len(terms) == 1
            else min(terms, key=lambda term: _rank(term[0]), default=((), 0))
        )

    @property
    def degree(self) -> int:
        return max(map(len, map(factors, self.terms)), default=0)

    def coefficient(self, monomial: Expr) -> int:
        return self.terms.get(monomial, 0)

    def stride(self, atom: Expr) -> Polynomial:
        """`a`, where this is `a * atom + b` and `b` is free of `atom`."""
        own = [m for m in self.terms if type(m) is _Product and atom in m.arguments]
        if not own:
            return Polynomial({}, self.terms.get(atom, 0))
        found = _summed((_without(m.arguments, (atom,)), self.terms[m]) for m in own)
        return found + self.terms.get(atom, 0)

    def without(self, *atoms: Expr) -> Polynomial:
        """The value where these are 0."""
        return self.partition(lambda monomial: any(a in atoms for a in factors(monomial)))[1]

    def where(self, atom: Expr, value: Polynomial | int) -> Polynomial:
        if atom not in self.atoms:
            return self
        return self.stride(atom).where(atom, value) * value + self.without(atom)

    def partition(self, belongs: Callable[[Expr], bool]) -> tuple[Polynomial, Polynomial]:
        """The terms whose monomial `belongs`, and the others with the constant."""
        chosen = Polynomial({m: c for m, c in self.terms.items() if belongs(m)})
        others = {m: c for m, c in self.terms.items() if m not in chosen.terms}
        return chosen, Polynomial(others, self.constant)

    def envelope(self, other: Polynomial) -> Polynomial:
        """With the greater of each coefficient, where none is negative."""
        larger = {m: c for m, c in other.terms.items() if c > self.coefficient(m)}
        return Polynomial({**self.terms, **larger}, max(self.constant, other.constant))

    def divided(self, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Quotient and remainder. A long division is cut short, and leaves a larger remainder."""
        (leading, factor), quotient, rest = divisor.leading, Polynomial(), self
        steps = _MOST_STEPS if len(divisor.products()) > 1 else bool(factor)
        for _ in range(steps):
            step = _summed(
                (_without(atoms, leading), c // factor)
                for atoms, c in rest.products()
                if c % factor == 0 and divides(leading, atoms)
            )
            if not step.products():
                break
            quotient, rest = quotient + step, rest - step * divisor
        return quotient, rest

    def text(self, spell: Callable[[Expr], str] = label) -> str:
        """In the syntax of a config."""
        words = []
        for atoms, c in sorted(self.products(), key=lambda term: (term[1] < 0, _rank(term[0]))):
            number = [str(abs(c))] if abs(c) != 1 or not atoms else []
            words += ["-" if c < 0 else "+", " * ".join([*number, *map(spell, atoms)])]
        return " ".join(words).removeprefix("+ ") or "0"


ZERO, ONE = Polynomial(), Polynomial({}, 1)


def divides(small: Atoms, large: Atoms) -> bool:
    remaining = iter(large)  # both are sorted
    return all(atom in remaining for atom in small)


def _summed(products: Iterable[tuple[Atoms, int]]) -> Polynomial:
    terms: dict[Expr, int] = {}
    constant = 0
    for atoms, coefficient in products:
        if not atoms:
            constant += coefficient
            continue
        monomial = _monomial(atoms) if len(atoms) > 1 else atoms[0]
        terms[monomial] = terms.get(monomial, 0) + coefficient
    return Polynomial({monomial: c for monomial, c in terms.items() if c}, constant)


def _without(atoms: Atoms, gone: Atoms) -> Atoms:
    left = list(atoms)
    for atom in gone:
        left.remove(atom)
    return tuple(left)


def _example(atoms: Atoms) -> int:
    return prod(atom.example for atom in atoms if isinstance(atom, Size))


def _rank(atoms: Atoms) -> tuple[int, int, list[str]]:
    return -len(atoms), -abs(_example(atoms)), [label(atom) for atom in atoms]
