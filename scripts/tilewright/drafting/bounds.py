"""The greatest value that an index takes under its guards, in terms of the sizes and the launch."""

from collections.abc import Iterator, Mapping

from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial
from tilewright.drafting.accesses import Guards, Unknown, is_of_launch, launch_atom
from tilewright.drafting.large_sizes import greatest, is_at_least
from tilewright.ir import Expr

_MOST_STEPS = 500  # per question, as a bound may be sought along many paths
_COUNTS = {"blockIdx": "gridDim", "threadIdx": "blockDim", "globalIdx": "threads"}
_INDICES = {
    launch_atom(index, axis): Polynomial.of(launch_atom(count, axis))
    for index, count in _COUNTS.items()
    for axis in range(3)
}


class Bounds:
    def __init__(self, unknowns: Mapping[Expr, Unknown]) -> None:
        self._unknowns = unknowns
        self._order = {atom: rank for rank, atom in enumerate([*_INDICES, *unknowns])}
        self._steps = 0

    def highest(self, value: Polynomial, guards: Guards) -> Polynomial | None:
        self._steps = 0
        return self._highest(value, guards)

    def _last_defined(self, value: Polynomial) -> Expr:
        return max(value.moving, key=self._order.__getitem__)

    def _highest(self, value: Polynomial, guards: Guards) -> Polynomial | None:
        self._steps += 1
        if not value.moving or self._steps > _MOST_STEPS:
            return None if value.moving else value
        atom = self._last_defined(value)
        excesses = (value - guard for guard in guards if atom in guard.atoms)
        if direct := [excess for excess in excesses if not excess.moving]:
            return _least(direct)
        stride = value.stride(atom)
        rises = is_at_least(stride, 0)
        if atom in stride.atoms or not (rises or is_at_least(-stride, 0)):
            return None
        for limits in self._limits(atom, 1 if rises else -1, guards):
            found = (self._highest(value.where(atom, limit), guards) for limit in limits)
            if known := [bound for bound in found if bound is not None]:
                return _least(known)
        return None

    def _limits(self, atom: Expr, sign: int, guards: Guards) -> Iterator[list[Polynomial]]:
        """Upper limits, or lower ones for a negative sign: first those that the guards give."""
        yield [
            guard.without(atom) * -sign
            for guard in guards
            if guard.stride(atom) == ONE * sign and self._last_defined(guard) == atom
        ]
        if atom in _INDICES:
            yield [_INDICES[atom] - 1 if sign > 0 else ZERO]
            return
        unknown = self._unknowns[atom]
        yield list(unknown.at_most if sign > 0 else unknown.at_least)
        if unknown.quotient:
            yield self._highest_quotient(*unknown.quotient, guards) if sign > 0 else [ZERO]

    def _highest_quotient(
        self, dividend: Polynomial, divisor: Polynomial, guards: Guards
    ) -> list[Polynomial]:
        highest = self._highest(dividend, guards)
        if highest is None or divisor.moving or divisor == ZERO:
            return []
        if not highest.terms and not divisor.terms:
            return [highest // divisor.constant]
        quotient, rest = (highest + 1).divided(divisor)
        return [quotient - 1] if rest == ZERO else []


def _least(bounds: list[Polynomial]) -> Polynomial:
    """Any of them is a bound. One in the user's sizes is better than one in the launch's."""
    bounds = [bound for bound in bounds if not is_of_launch(bound)] or bounds
    least = greatest(-bound for bound in bounds)
    return bounds[0] if least is None else -least
