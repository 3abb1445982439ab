"""Mixture-averaged transport properties, from the polynomials in log T that Cantera has fitted."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement, product

from tilewright.chemistry.formulas import (
    Lines,
    Real,
    Table,
    at_least,
    call,
    choose,
    exp,
    polynomial,
)
from tilewright.chemistry.reading import Gas
from tilewright.chemistry.writer import Writer

Pair = tuple[int, int]

_TILE = 4  # The pairs of so many species with so many others share their loads and their sums.
_LEAST_FRACTION = 1e-20  # Cantera's floor under mole fractions. Only diffusion can show it.


def write_viscosity(writer: Writer, gas: Gas) -> None:
    """Wilke's rule, in Pa s. With a = sqrt(viscosity) / W^(1/4), its weights are

    phi[k, j] = (a[k] + a[j])² / sqrt(8 (W[k] + W[j]))  *  sqrt(W[j]) / a[j]²

    whose first part is symmetric. A factor that all species share cancels, so the mole fractions
    need not be normalised.
    """
    species, weights = range(gas.n_species), gas.molecular_weights.tolist()
    root, presence, sums = (
        writer.table(name, gas.n_species) for name in ("viscosity_root", "presence", "weight_sum")
    )
    mixture = writer.let("mixture", 0)

    def read(lines: Lines, k: int) -> None:
        fit = gas.get_viscosity_polynomial(k)
        value = _fitted(writer, gas, fit / 2 if gas.CK_mode else fit) * weights[k] ** -0.25
        own = lines.let("own", value)
        mass = lines.let("mass", writer.mass(lines, k))
        lines.put(root[k], own)
        lines.put(presence[k], mass * weights[k] ** -0.5 / (own * own))
        lines.put(sums[k], mass * (1 / weights[k]))

    def couplings(lines: Lines, pairs: Sequence[Pair]) -> Iterator[Real]:
        own = {k: lines.let(f"root_{n}", root[k]) for n, k in enumerate(_members(pairs))}
        for n, (k, j) in enumerate(pairs):
            both = lines.let(f"both_{n}", own[k] + own[j])
            yield 1 / math.sqrt(8 * (weights[k] + weights[j])) * both * both

    def mix(lines: Lines, k: int) -> None:
        square = lines.let("square", root[k] * root[k])
        lines.add(mixture, presence[k] * square * square / sums[k])

    writer.each("species", species, read)
    _add_symmetric_product(writer, gas.n_species, couplings, presence, sums)
    writer.each("species", species, mix)
    writer.put(writer.out(), mixture if gas.CK_mode else mixture * _root_temperature(writer))


def write_conductivity(writer: Writer, gas: Gas) -> None:
    """The mean of the arithmetic and the harmonic mean, in W / (m K)."""
    weights = gas.molecular_weights.tolist()
    moles, parallel, serial = (writer.let(name, 0) for name in ("moles", "parallel", "serial"))

    def add(lines: Lines, k: int) -> None:
        amount = lines.let("amount", writer.mass(lines, k) * (1 / weights[k]))
        own = lines.let("own", _fitted(writer, gas, gas.get_thermal_conductivity_polynomial(k)))
        lines.add(moles, amount)
        lines.add(parallel, amount * own)
        lines.add(serial, amount / own)

    writer.each("species", range(gas.n_species), add)
    mixture = 0.5 * (parallel / moles + moles / serial)
    writer.put(writer.out(), mixture if gas.CK_mode else mixture * _root_temperature(writer))


def write_diffusion(writer: Writer, gas: Gas) -> None:
    """Cantera's `mix_diff_coeffs`, in m² / s.

    In a nearly pure gas its numerator cancels, so that is rounded at the same places as there.
    """
    species, weights = range(gas.n_species), gas.molecular_weights.tolist()
    fraction, sums = (writer.table(name, gas.n_species) for name in ("fraction", "resistance"))
    masses, moles = writer.let("masses", 0), writer.let("moles", 0)

    def read(lines: Lines, k: int) -> None:
        mass = lines.let("mass", writer.mass(lines, k))
        lines.put(fraction[k], mass)
        lines.add(masses, mass)

    def count(lines: Lines, k: int) -> None:
        amount = lines.let("amount", fraction[k] * normaliser * (1 / weights[k]))
        lines.put(fraction[k], amount)
        lines.add(moles, amount)

    def normalise(lines: Lines, k: int) -> None:
        share = lines.let("share", fraction[k] * mean_weight)
        lines.put(fraction[k], at_least(share, _LEAST_FRACTION))
        lines.put(sums[k], 0)

    def binary(k: int, j: int) -> Real:
        return _fitted(writer, gas, gas.get_binary_diff_coeffs_polynomial(k, j))

    def resistances(lines: Lines, pairs: Sequence[Pair]) -> Iterator[Real]:
        values = (lines.let(f"binary_{n}", binary(*pair)) for n, pair in enumerate(pairs))
        return _reciprocals(lines, values)

    def mix(lines: Lines, k: int) -> None:
        others = mean_weight - call("mul_rn", fraction[k], weights[k])
        mixed = others / (mean_weight * sums[k])
        lines.put(writer.out(k), scale * choose(sums[k] <= 0, binary(k, k), mixed))

    writer.each("species", species, read)
    normaliser = writer.let("normaliser", 1 / masses)
    writer.each("species", species, count)
    mean_weight = writer.let("mean_weight", 1 / moles)
    writer.each("species", species, normalise)
    _add_symmetric_product(writer, gas.n_species, resistances, fraction, sums)
    growth = 1 if gas.CK_mode else writer.temperature * _root_temperature(writer)
    scale = writer.let("scale", growth / writer.pressure)
    writer.each("species", species, mix)


def _fitted(writer: Writer, gas: Gas, fit: Sequence[float]) -> Real:
    """A property without its power of T. In CHEMKIN's mode the fit is of its logarithm."""
    value = polynomial(writer.log_temperature, fit)
    return exp(value) if gas.CK_mode else value


def _root_temperature(writer: Writer) -> Real:
    return call("sqrt", writer.temperature)


def _reciprocals(lines: Lines, values: Iterator[Real]) -> Iterator[Real]:
    """Two for one division."""
    for place, first in enumerate(values):
        if (second := next(values, None)) is None:
            yield 1 / first
        else:
            shared = lines.let(f"shared_{place}", 1 / (first * second))
            yield from (shared * second, shared * first)


def _members(pairs: Sequence[Pair]) -> list[int]:
    return sorted({k for pair in pairs for k in pair})


def _add_symmetric_product(
    writer: Writer,
    count: int,
    entries: Callable[[Lines, Sequence[Pair]], Iterator[Real]],
    vector: Table,
    sums: Table,
) -> None:
    """sums[k] += Σ entry(k, j) vector[j] over j ≠ k. Each entry is computed once, for k < j."""

    def tile(lines: Lines, sides: tuple[range, ...]) -> None:
        pairs = [(k, j) for k, j in product(*sides) if k < j]
        members = list(enumerate(_members(pairs)))
        own = {k: lines.let(f"own_{n}", vector[k]) for n, k in members}
        parts: dict[int, Real] = {}  # Entries are used as they come, which saves registers.
        for n, ((k, j), value) in enumerate(zip(pairs, entries(lines, pairs), strict=True)):
            entry = lines.let(f"entry_{n}", value)
            for side, (to, other) in enumerate([(k, j), (j, k)]):
                term = entry * own[other]
                parts[to] = lines.let(f"part_{n}_{side}", parts[to] + term if to in parts else term)
        for _, k in members:
            lines.add(sums[k], parts[k])

    groups = [range(first, min(first + _TILE, count)) for first in range(0, count, _TILE)]
    writer.each("tile", combinations_with_replacement(groups, 2), tile)
