"""The greatest value that an index takes under its guards, in terms of the sizes and the launch."""

from collections.abc import Iterator, Mapping

from tilewright.drafting.accesses import Guards, Unknown, launch_name
from tilewright.drafting.polynomial import Polynomial, greatest

_MOST_STEPS = 500  # per question, as a bound may be sought along many paths
_COUNTS = {"blockIdx": "gridDim", "threadIdx": "blockDim", "globalIdx": "threads"}
_INDICES = {
    launch_name(index, axis): Polynomial.of(launch_name(count, axis))
    for index, count in _COUNTS.items()
    for axis in range(3)
}


class Bounds:
    def __init__(self, unknowns: Mapping[str, Unknown]) -> None:
        self._unknowns = unknowns
        self._order = {name: rank for rank, name in enumerate([*_INDICES, *unknowns])}
        self._steps = 0

    def varying(self, value: Polynomial) -> list[str]:
        """The names that differ between threads or iterations, the last defined first."""
        return sorted(
            filter(self._order.__contains__, value.names), key=self._order.__getitem__, reverse=True
        )

    def highest(self, value: Polynomial, guards: Guards) -> Polynomial | None:
        self._steps = 0
        return self._highest(value, guards)

    def _highest(self, value: Polynomial, guards: Guards) -> Polynomial | None:
        names = self.varying(value)
        self._steps += 1
        if not names or self._steps > _MOST_STEPS:
            return None if names else value
        excesses = (value - guard for guard in guards if names[0] in guard.names)
        direct = [excess for excess in excesses if not self.varying(excess)]
        if direct:
            return _least(direct)
        factor, rest = value.split(names[0])
        rises = factor.is_at_least(0)
        if names[0] in factor.names or not (rises or (factor * -1).is_at_least(0)):
            return None
        for limits in self._limits(names[0], 1 if rises else -1, guards):
            found = (self._highest(factor * limit + rest, guards) for limit in limits)
            if known := [bound for bound in found if bound is not None]:
                return _least(known)
        return None

    def _limits(self, name: str, sign: int, guards: Guards) -> Iterator[list[Polynomial]]:
        """Upper limits, or lower ones for a negative sign: first those that the guards give."""
        splits = (
            guard.split(name)
            for guard in guards
            if name in guard.names and self.varying(guard)[0] == name
        )
        yield [rest * -sign for factor, rest in splits if factor.constant == sign]
        if name in _INDICES:
            yield [_INDICES[name] - 1 if sign > 0 else Polynomial()]
            return
        unknown = self._unknowns[name]
        yield list(unknown.at_most if sign > 0 else unknown.at_least)
        if unknown.quotient:
            yield self._highest_quotient(*unknown.quotient, guards) if sign > 0 else [Polynomial()]

    def _highest_quotient(
        self, dividend: Polynomial, divisor: Polynomial, guards: Guards
    ) -> list[Polynomial]:
        highest = self._highest(dividend, guards)
        if highest is None or self.varying(divisor):
            return []
        if highest.constant is not None and divisor.constant:
            return [Polynomial.of(highest.constant // divisor.constant)]
        quotient, rest = (highest + 1).divided(divisor)
        return [] if rest.terms else [quotient - 1]


def _least(bounds: list[Polynomial]) -> Polynomial:
    """Any of them is a bound. One in the user's sizes is better than one in the launch's."""
    bounds = [b for b in bounds if not any("." in name for name in b.names)] or bounds
    least = greatest(bound * -1 for bound in bounds)
    return bounds[0] if least is None else least * -1
