"""Production rates with quasi-steady species, found apart from the kernels' own method.

Cantera gives the rate constants. Newton's method then runs on the dense system, with pivoting, in
decimal arithmetic that has digits to spare for any cancellation.
"""

from collections.abc import Sequence
from decimal import Decimal, localcontext
from math import prod

import numpy as np

from tilewright.chemistry.reading import Gas
from tilewright.emulator.memory import Array

_DIGITS = 120
_MOST_STEPS = 80
_FLOOR, _SETTLED = Decimal("1e-90"), Decimal("1e-12")

_Term = tuple[Decimal, list[int], list[tuple[int, Decimal]]]  # coefficient, unknowns taken, changes


class SteadyRates:
    """Rows are the forward directions, then the reverse ones."""

    def __init__(self, gas: Gas, names: Sequence[str]) -> None:
        self._gas, self._steady = gas, sorted({gas.species_names.index(name) for name in names})
        taken, made = gas.reactant_stoich_coeffs.T, gas.product_stoich_coeffs.T
        orders = taken.copy()
        for number, reaction in enumerate(gas.reactions()):
            for name, order in reaction.orders.items():
                orders[number, gas.species_index(name)] = order
        bodies = (reaction.third_body for reaction in gas.reactions())
        self._collides = np.array([bool(body and body.mass_action) for body in bodies])
        self._changes = np.vstack([made - taken, taken - made])
        self._touches = np.vstack([made + taken] * 2)
        self._other_orders = np.vstack([orders, made])
        self._steady_orders = self._other_orders[:, self._steady].astype(int)
        self._other_orders[:, self._steady] = 0
        self._involved = np.flatnonzero(self._changes[:, self._steady].any(axis=1))

    def net_and_gross(self) -> tuple[Array, Array] | None:
        """At the gas's state. None where no steady state is found, or none is physical."""
        coefficients = self._coefficients()
        with localcontext(prec=_DIGITS):
            terms = [
                self._term(int(row), coefficients[row])
                for row in self._involved
                if coefficients[row]
            ]
            solution = _newton(terms, len(self._steady), Decimal(self._gas.density_mole))
        if solution is None:
            return None
        progress = coefficients * (np.array(solution, float) ** self._steady_orders).prod(axis=1)
        net, gross = progress @ self._changes, abs(progress) @ self._touches
        net[self._steady] = gross[self._steady] = 0
        return net, gross

    def _coefficients(self) -> Array:
        gas, orders = self._gas, self._other_orders
        colliders = np.where(self._collides, gas.third_body_concentrations, 1)
        constants = np.array([gas.forward_rate_constants, gas.reverse_rate_constants]) * colliders
        rows, species = np.nonzero(orders)
        present = gas.concentrations[species]
        powers = np.power(present, orders[rows, species], where=present > 0, out=0 * present)
        coefficients: Array = constants.reshape(-1)
        np.multiply.at(coefficients, rows, powers)
        return coefficients

    def _term(self, row: int, coefficient: float) -> _Term:
        takes = [k for k, order in enumerate(self._steady_orders[row]) for _ in range(order)]
        changes = enumerate(self._changes[row, self._steady].tolist())
        return (
            Decimal(coefficient),
            takes,
            [(k, Decimal(change)) for k, change in changes if change],
        )


def _newton(terms: Sequence[_Term], size: int, density: Decimal) -> list[Decimal] | None:
    """From nothing; or from above, where the species would multiply if there were few."""
    guess = [_FLOOR] * size
    for count in range(_MOST_STEPS):
        system = [[Decimal(0)] * (size + 1) for _ in range(size)]
        for coefficient, takes, changes in terms:
            rate = coefficient * prod(guess[k] for k in takes)
            for i, change in changes:
                system[i][size] -= change * rate
                for k in takes:
                    system[i][k] += change * rate / guess[k]
        if (steps := _solve(system)) is None:
            return None
        pairs = list(zip(guess, steps, strict=True))
        if all(abs(step) <= _SETTLED * x + 2 * _FLOOR for x, step in pairs):
            return [x + step for x, step in pairs]
        least = density if not count and any(x + step < -_FLOOR for x, step in pairs) else _FLOOR
        guess = [min(max(x + step, least), density + 4 * x) for x, step in pairs]
    return None


def _solve(system: list[list[Decimal]]) -> list[Decimal] | None:
    """Each row ends with its right-hand side. None if the matrix is singular."""
    size = len(system)
    scales = [max(abs(row[column]) for row in system) for column in range(size)]
    for column in range(size):
        best = max(range(column, size), key=lambda row: abs(system[row][column]))
        system[column], system[best] = system[best], system[column]
        pivot = system[column]
        if abs(pivot[column]) <= scales[column].scaleb(20 - _DIGITS):
            return None
        for row in system:
            if row is not pivot and row[column]:
                factor = row[column] / pivot[column]
                row[:] = [own - factor * other for own, other in zip(row, pivot, strict=True)]
    return [row[size] / row[place] for place, row in enumerate(system)]
