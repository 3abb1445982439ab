"""Integer polynomials, such as `row * N + col`. Comparisons take sizes as large."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

Monomial = tuple[str, ...]  # sorted, with a name once per power

_MOST_STEPS = 64


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()  # highest degree first

    @staticmethod
    def of(value: Polynomial | str | int) -> Polynomial:
        if isinstance(value, Polynomial):
            return value
        return _summed([((value,), 1) if isinstance(value, str) else ((), value)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return _summed(self.terms + Polynomial.of(other).terms)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return _summed((*self.terms, *((m, -c) for m, c in Polynomial.of(other).terms)))

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        right = Polynomial.of(other).terms
        return _summed((tuple(sorted(a + b)), m * n) for a, m in self.terms for b, n in right)

    @cached_property
    def names(self) -> set[str]:
        return {name for monomial, _ in self.terms for name in monomial}

    @property
    def constant(self) -> int | None:
        """The value, if there are no names."""
        return None if self.names else sum(coefficient for _, coefficient in self.terms)

    def split(self, name: str) -> tuple[Polynomial, Polynomial]:
        """`(a, b)` such that this is `a * name + b`, and `b` is free of `name`."""
        factor = _summed((_without(m, (name,)), c) for m, c in self.terms if name in m)
        return factor, _summed((m, c) for m, c in self.terms if name not in m)

    def where(self, name: str, value: Polynomial | int) -> Polynomial:
        factor, rest = self.split(name)
        return factor.where(name, value) * value + rest if factor.terms else self

    def is_at_least(self, other: Polynomial | int) -> bool:
        """Whether each negative term of the difference is outgrown by a positive one."""
        terms = (self - other).terms
        positive = [monomial for monomial, coefficient in terms if coefficient > 0]
        return all(c > 0 or any(_divides(m, larger) for larger in positive) for m, c in terms)

    def divided(self, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Quotient and remainder. A long division is cut short, and leaves a larger remainder."""
        quotient, rest = Polynomial(), self
        for leading, factor in divisor.terms[:1]:
            for _ in range(_MOST_STEPS):
                terms = ((m, c) for m, c in rest.terms if _divides(leading, m) and c % factor == 0)
                if not (term := next(terms, None)):
                    break
                step = _summed([(_without(term[0], leading), term[1] // factor)])
                quotient, rest = quotient + step, rest - step * divisor
        return quotient, rest

    def text(self, spell: Callable[[str], str] = str) -> str:
        """In the syntax of a config."""
        words = []
        for monomial, coefficient in sorted(self.terms, key=lambda term: term[1] < 0):
            number = [str(abs(coefficient))] if abs(coefficient) != 1 or not monomial else []
            words += ["-" if coefficient < 0 else "+", " * ".join([*number, *map(spell, monomial)])]
        return " ".join(words).removeprefix("+ ") or "0"


def _summed(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    sums: dict[Monomial, int] = defaultdict(int)
    for monomial, coefficient in terms:
        sums[monomial] += coefficient
    kept = [(monomial, coefficient) for monomial, coefficient in sums.items() if coefficient]
    return Polynomial(tuple(sorted(kept, key=lambda term: (-len(term[0]), term[0]))))


def _divides(small: Monomial, large: Monomial) -> bool:
    remaining = iter(large)  # both are sorted
    return all(name in remaining for name in small)


def _without(monomial: Monomial, factors: Monomial) -> Monomial:
    return tuple(sorted((Counter(monomial) - Counter(factors)).elements()))


def greatest(candidates: Iterable[Polynomial]) -> Polynomial | None:
    """None if there are none, or if which is greatest depends on the sizes."""
    distinct = list(dict.fromkeys(candidates))
    best = reduce(lambda a, b: b if b.is_at_least(a) else a, distinct) if distinct else None
    return best if best is not None and all(map(best.is_at_least, distinct)) else None
