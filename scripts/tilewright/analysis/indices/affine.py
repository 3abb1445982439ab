"""Sums of multiples of atoms, over the mathematical integers.

An atom is any integer expression that is not itself such a sum: a variable, a load, a quotient.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tilewright.ir import Expr

Interval = tuple[int, int]  # both ends included


@dataclass(frozen=True)
class Affine:
    terms: Mapping[Expr, int] = field(default_factory=dict)
    constant: int = 0

    @staticmethod
    def of(atom: Expr) -> Affine:
        return Affine({atom: 1})

    def __add__(self, other: Affine | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        terms = dict(self.terms)
        for atom, coefficient in other.terms.items():
            if total := terms.get(atom, 0) + coefficient:
                terms[atom] = total
            else:
                del terms[atom]
        return Affine(terms, self.constant + other.constant)

    def __mul__(self, factor: int) -> Affine:
        terms = {atom: c * factor for atom, c in self.terms.items()} if factor else {}
        return Affine(terms, self.constant * factor)

    def __sub__(self, other: Affine | int) -> Affine:
        return self + other * -1

    def coefficient(self, atom: Expr) -> int:
        return self.terms.get(atom, 0)

    def partition(self, belongs: Callable[[Expr], bool]) -> tuple[Affine, Affine]:
        """The terms whose atom `belongs`, and the others with the constant."""
        chosen = Affine({atom: c for atom, c in self.terms.items() if belongs(atom)})
        return chosen, self - chosen
