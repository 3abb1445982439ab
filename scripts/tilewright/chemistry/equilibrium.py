"""Equilibrium constants, from one exponential for each species and none for a reaction.

1 / Kc is a product of the species' exp(g / RT) RT / P0. At 300 K such factors reach 1e±280, so
their eighth roots are multiplied, and the product is squared three times.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tilewright.chemistry.formulas import (
    LOG2_E,
    Lines,
    Real,
    at_most,
    choose,
    exp2,
    factors,
    polynomial,
    product,
)
from tilewright.chemistry.reading import Gas, cantera
from tilewright.chemistry.writer import Writer
from tilewright.diagnostics import KernelError

_SQUARINGS = 3
_LARGE = 1e300  # Cantera's cap on 1 / Kc


class Equilibrium:
    def __init__(self, writer: Writer, gas: Gas, species: Iterable[int]) -> None:
        """`species` are those that reversible reactions change."""
        self._writer, self._gas = writer, gas
        self._places = {index: place for place, index in enumerate(sorted(set(species)))}
        self._root = writer.table("gibbs_root", len(self._places))
        self._inverse_root = writer.table("inverse_gibbs_root", len(self._places))
        writer.each("thermo", self._places, self._store)

    def inverse_constant(self, lines: Lines, changes: Mapping[int, float]) -> Real:
        """1 / Kc of a reaction that makes so much of each species."""
        terms = [
            factor
            for species, change in sorted(changes.items(), key=lambda entry: entry[1] < 0)
            for factor in factors(
                (self._root if change > 0 else self._inverse_root)[self._places[species]],
                abs(change),
            )
        ]
        value = lines.let("root", product(terms))
        for squarings in range(1, _SQUARINGS + 1):
            value = lines.let(f"root{2**squarings}", value * value)
        return at_most(value, _LARGE)

    def _store(self, lines: Lines, index: int) -> None:
        *lower, (_, highest) = _ranges(self._gas.species(index))
        exponent = self._exponent(highest)
        for place, (end, numbers) in enumerate(reversed(lower)):
            # Inside the choice, each of the table's numbers would be read only if a lane needs it.
            warmer = lines.let(f"warmer{place}", exponent)
            colder = lines.let(f"colder{place}", self._exponent(numbers))
            exponent = choose(self._writer.temperature < end, colder, warmer)
        root = lines.let("root", exp2(exponent))
        lines.put(self._root[self._places[index]], root)
        lines.put(self._inverse_root[self._places[index]], 1 / root)

    def _exponent(self, numbers: Sequence[float]) -> Real:
        """The root's binary logarithm. NASA-7 data are NASA-9 data without the first two."""
        writer, scale = self._writer, LOG2_E * 0.5**_SQUARINGS
        inverse, logarithm = writer.inverse_temperature, writer.log_temperature
        *extra, c0, c1, c2, c3, c4, enthalpy, entropy = (scale * number for number in numbers)
        standard = scale * math.log(cantera().gas_constant / self._gas.reference_pressure)
        powers = [c0 - entropy + standard, -c1 / 2, -c2 / 6, -c3 / 12, -c4 / 20]
        value = polynomial(writer.temperature, powers) + (scale - c0) * logarithm
        if not extra:
            return value + enthalpy * inverse
        return value + (-extra[0] / 2 * inverse + extra[1] * (logarithm + 1) + enthalpy) * inverse


def _ranges(species: Any) -> list[tuple[float, list[float]]]:
    """Each range's numbers, and the temperature at which the next one takes over."""
    library, thermo = cantera(), species.thermo
    if isinstance(thermo, library.NasaPoly2):
        middle, *numbers = thermo.coeffs.tolist()
        return [(math.nextafter(middle, math.inf), numbers[7:]), (math.inf, numbers[:7])]
    if isinstance(thermo, library.Nasa9PolyMultiTempRegion):
        return [(row[1], row[2:]) for row in thermo.coeffs[1:].reshape(-1, 11).tolist()]
    raise KernelError(
        f"the species `{species.name}` has `{thermo.input_data['model']}` thermodynamic data, "
        "but reverse rates need `NASA7` or `NASA9`"
    )
