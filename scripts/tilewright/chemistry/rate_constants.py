"""Forward rate constants. Those that depend on more than the temperature are computed first."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from tilewright.chemistry.formulas import (
    LOG2_E,
    Lines,
    Real,
    Table,
    at_least,
    choose,
    exp2,
    log2,
    real,
    total,
)
from tilewright.chemistry.reading import Gas, cantera, reaction_name
from tilewright.chemistry.writer import Writer
from tilewright.diagnostics import KernelError

Rate = Any  # a `cantera.ReactionRate`
_Collider = tuple[float, tuple[tuple[int, float], ...]]  # the usual efficiency, and the others

_SMALL = 1e-300  # Cantera's floor under a logarithm
_LEAST_EXPONENT = -1000.0  # Vector routines are slow where their result would underflow.
_COLLIDERS_AT_ONCE = 4  # Sums are padded to a multiple of this, so that few loops cover them.
_WEAK = 0.01  # of the usual efficiency. A stronger collider cancels two digits at most.
_LOG2_10 = math.log2(10)

_ARRHENIUS, _PLOG, _CHEBYSHEV = "Arrhenius", "pressure-dependent-Arrhenius", "Chebyshev"
_FALLOFFS = ("Lindemann", "Troe", "SRI", "Tsang")
_SUPPORTED = (_ARRHENIUS, *_FALLOFFS, _PLOG, _CHEBYSHEV)


def running_reactions(gas: Gas) -> dict[int, Any]:
    """By number, without those whose rate constant is 0. Refuses a type of rate that we lack."""
    running = {}
    for number, reaction in enumerate(gas.reactions()):
        rate = reaction.rate
        if (kind := _kind(rate)) not in _SUPPORTED:
            raise KernelError(
                f"{reaction_name(gas, number)} has a rate of the type `{kind}`, "
                "which is not supported",
                hint=f"These are: {', '.join(_SUPPORTED)}.",
            )
        parts = [rate.low_rate, rate.high_rate] if kind in _FALLOFFS else [rate]
        if kind in (_PLOG, _CHEBYSHEV) or all(part.pre_exponential_factor for part in parts):
            running[number] = reaction
    return running


def _kind(rate: Rate) -> str:
    return str(rate.sub_type if rate.type in ("falloff", "chemically-activated") else rate.type)


class RateConstants:
    """They include the third body's concentration. `density` is the sum of `concentration`."""

    def __init__(
        self,
        writer: Writer,
        gas: Gas,
        reactions: Mapping[int, Any],
        concentration: Table,
        density: Real,
    ) -> None:
        self._writer, self._reactions = writer, reactions
        self._third_bodies = _third_bodies(writer, gas, reactions, concentration, density)
        involved = [
            number
            for number, reaction in reactions.items()
            if _kind(reaction.rate) != _ARRHENIUS or number in self._third_bodies
        ]
        table = writer.table("rate_constant", len(involved))
        self._stored = {number: table[place] for place, number in enumerate(involved)}
        writer.each("constant", involved, self._store)

    def __getitem__(self, number: int) -> Real:
        if number in self._stored:
            return self._stored[number]
        return self._arrhenius(self._reactions[number].rate)

    def _store(self, lines: Lines, number: int) -> None:
        reaction = self._reactions[number]
        rate, kind = reaction.rate, _kind(reaction.rate)
        if kind in _FALLOFFS:
            value = self._falloff(lines, rate, self._third_bodies[number])
        elif kind == _ARRHENIUS:
            value = self._arrhenius(rate)
        else:
            value = self._plog(lines, rate) if kind == _PLOG else self._chebyshev(lines, rate)
        if number in self._third_bodies and reaction.third_body.mass_action:
            value *= self._third_bodies[number]
        lines.put(self._stored[number], value)

    def _exponent(self, power: float, energy: float) -> Real:
        """In base 2, as are all exponents here."""
        writer, activation = self._writer, LOG2_E * energy / float(cantera().gas_constant)
        return LOG2_E * power * writer.log_temperature - activation * writer.inverse_temperature

    def _arrhenius(self, rate: Rate) -> Real:
        factor, power, energy = _parameters(rate)
        return factor * exp2(self._exponent(power, energy)) if power or energy else real(factor)

    def _falloff(self, lines: Lines, rate: Rate, third_body: Real) -> Real:
        """One power gives the ratio of the two limits, and one a limit with its broadening."""
        low, high = _parameters(rate.low_rate), _parameters(rate.high_rate)
        ratio = low[0] / high[0] * exp2(self._exponent(low[1] - high[1], low[2] - high[2]))
        reduced = lines.let("reduced_pressure", ratio * third_body)
        factor, power, energy = low if rate.chemically_activated else high
        exponent = self._exponent(power, energy)
        if (kind := _kind(rate)) != "Lindemann":
            numbers = [float(number) for number in rate.falloff_coeffs]
            if kind == "SRI":
                a, b, c, d, e = [*numbers, 1.0, 0.0][:5]
                factor, exponent = factor * d, self._exponent(power + e, energy)
                terms = [a * exp2(-b * LOG2_E * self._writer.inverse_temperature)]
                terms += [self._decay(lines, "cooling", c)] if c else []
                decades = _decades(lines, reduced)
                exponent += log2(total(terms)) / (1 + decades * decades)
            else:
                centre = lines.let("centre", self._centre(lines, kind, numbers))
                exponent += _broadening(lines, centre, _decades(lines, reduced))
        share = (1 if rate.chemically_activated else reduced) / (1 + reduced)
        return factor * exp2(exponent) * share

    def _decay(self, lines: Lines, name: str, scale: float) -> Real:
        exponent = lines.let(name, -LOG2_E / scale * self._writer.temperature)
        return exp2(at_least(exponent, _LEAST_EXPONENT))

    def _centre(self, lines: Lines, kind: str, numbers: Sequence[float]) -> Real:
        if kind == "Tsang":
            constant, slope = [*numbers, 0.0][:2]
            return constant + slope * self._writer.temperature
        weight, t3, t1, t2 = [*numbers, 0.0][:4]
        scales = [(share, scale) for share, scale in ((1 - weight, t3), (weight, t1)) if scale]
        terms = [
            share * self._decay(lines, f"cooling{place}", scale)
            for place, (share, scale) in enumerate(scales)
        ]
        if t2:
            exponent = lines.let("warming", -t2 * LOG2_E * self._writer.inverse_temperature)
            terms.append(exp2(at_least(exponent, _LEAST_EXPONENT)))
        return total(terms)

    def _plog(self, lines: Lines, rate: Rate) -> Real:
        """Every level is evaluated and two are chosen, as points differ in their interval."""
        levels: dict[float, list[Rate]] = defaultdict(list)
        for pressure, part in sorted(rate.rates, key=lambda entry: entry[0]):
            levels[math.log(pressure)].append(part)
        firsts = [_parameters(parts[0]) for parts in levels.values()]
        is_simple = len(levels) == len(rate.rates) and all(first[0] > 0 for first in firsts)
        if is_simple:
            values = [math.log2(factor) + self._exponent(*rest) for factor, *rest in firsts]
        else:
            values = [total(map(self._arrhenius, parts)) + _SMALL for parts in levels.values()]
        values = [lines.let(f"level{place}", value) for place, value in enumerate(values)]
        here = self._writer.log_pressure
        slopes = [1 / (high - low) for low, high in pairwise(levels)]
        below, above, share = values[0], values[0], real(0)
        for place, (level, slope) in enumerate(zip(levels, [*slopes, 0.0], strict=True)):
            below = choose(here < level, below, values[place])
            above = choose(here < level, above, values[min(place + 1, len(values) - 1)])
            share = choose(here < level, share, (here - level) * slope)
        below = lines.let("below", below if is_simple else log2(below))
        return exp2(below + ((above if is_simple else log2(above)) - below) * share)

    def _chebyshev(self, lines: Lines, rate: Rate) -> Real:
        writer, data = self._writer, rate.data.tolist()
        inverses = [1 / bound for bound in rate.temperature_range]
        logarithms = [math.log(bound) for bound in rate.pressure_range]
        of_t = _chebyshev_basis(lines, "of_t", writer.inverse_temperature, inverses, len(data))
        of_p = _chebyshev_basis(lines, "of_p", writer.log_pressure, logarithms, len(data[0]))
        rows = (total(c * term for c, term in zip(row, of_p, strict=True)) for row in data)
        return exp2(_LOG2_10 * total(row * term for row, term in zip(rows, of_t, strict=True)))


def _parameters(rate: Rate) -> tuple[float, float, float]:
    return rate.pre_exponential_factor, rate.temperature_exponent, rate.activation_energy


def _decades(lines: Lines, value: Real) -> Real:
    return lines.let("decades", log2(at_least(value, _SMALL)) * (1 / _LOG2_10))


def _broadening(lines: Lines, centre: Real, decades: Real) -> Real:
    """The logarithm of Troe's factor, in base 2."""
    logarithm = lines.let("log_centre", log2(at_least(centre, _SMALL)))
    offset = lines.let("offset", decades - 0.4 - 0.67 / _LOG2_10 * logarithm)
    width = lines.let("width", 0.75 - 1.27 / _LOG2_10 * logarithm - 0.14 * offset)
    return logarithm * (width * width) / (width * width + offset * offset)


def _chebyshev_basis(
    lines: Lines, name: str, value: Real, bounds: Sequence[float], count: int
) -> list[Real]:
    first, last = bounds
    x = lines.let(f"{name}1", (2 * value - (first + last)) * (1 / (last - first)))
    terms = [real(1), x]
    for degree in range(2, count):
        terms.append(lines.let(f"{name}{degree}", 2 * x * terms[-1] - terms[-2]))
    return terms[:count]


def _third_bodies(
    writer: Writer, gas: Gas, reactions: Mapping[int, Any], concentration: Table, density: Real
) -> dict[int, Real]:
    """By reaction. Those with the same efficiencies share one sum."""
    index = {name: place for place, name in enumerate(gas.species_names)}
    colliders: dict[int, _Collider] = {}
    for number, reaction in reactions.items():
        body = reaction.third_body
        if body and (body.mass_action or _kind(reaction.rate) in _FALLOFFS):
            usual = body.default_efficiency
            listed = ((index[n], e) for n, e in body.efficiencies.items() if n in index)
            colliders[number] = usual, tuple(sorted(entry for entry in listed if entry[1] != usual))
    distinct = list(dict.fromkeys(colliders.values()))
    table = writer.table("third_body", len(distinct))
    places = {collider: table[place] for place, collider in enumerate(distinct)}
    # To take a weak collider off the density would cancel where it is nearly all of the gas.
    weak = set().union(*map(_weak_species, distinct))
    if weak:
        strong = writer.let("strong", 0)
        others = (k for k in range(gas.n_species) if k not in weak)
        writer.each("species", others, lambda lines, k: lines.add(strong, concentration[k]))

    def write(lines: Lines, collider: _Collider) -> None:
        usual, listed = collider
        apart = weak if _weak_species(collider) else set()
        weights = dict.fromkeys(apart, usual) | {k: e - usual * (k not in apart) for k, e in listed}
        entries = sorted(entry for entry in weights.items() if entry[1])
        entries += [(0, 0.0)] * (-len(entries) % _COLLIDERS_AT_ONCE)
        terms = (weight * concentration[species] for species, weight in entries)
        lines.put(places[collider], total([usual * (strong if apart else density), *terms]))

    writer.each("collider", distinct, write)
    return {number: places[collider] for number, collider in colliders.items()}


def _weak_species(collider: _Collider) -> set[int]:
    usual, listed = collider
    return {species for species, efficiency in listed if efficiency < _WEAK * usual}
