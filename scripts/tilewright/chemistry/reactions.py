"""A reaction as one or two directions, and how fast each of them runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tilewright.chemistry.equilibrium import Equilibrium
from tilewright.chemistry.formulas import (
    Lines,
    Real,
    Table,
    choose,
    factors,
    is_small_count,
    product,
)
from tilewright.chemistry.rate_constants import RateConstants

Amounts = Mapping[int, float]  # by species


@dataclass(frozen=True)
class Reaction:
    number: int
    changes: Amounts  # what it makes, or takes if negative; never 0
    forward: Amounts  # the orders
    reverse: Amounts | None

    @staticmethod
    def of(number: int, reaction: Any, index: Mapping[str, int]) -> "Reaction":
        """From a `cantera.Reaction`."""

        def numbered(amounts: Mapping[str, float]) -> Amounts:
            return {index[name]: amount for name, amount in amounts.items() if amount}

        taken, made = reaction.reactants, reaction.products
        changes = {name: made.get(name, 0) - taken.get(name, 0) for name in taken | made}
        reverse = numbered(made) if reaction.reversible else None
        return Reaction(number, numbered(changes), numbered(taken | reaction.orders), reverse)


@dataclass(frozen=True)
class Kinetics:
    concentration: Table
    constants: RateConstants
    equilibrium: Equilibrium

    def mass_action(self, orders: Amounts) -> list[Real]:
        """The factors of concentration. As in Cantera, 0 to any power is 0."""
        found = []
        for species, order in orders.items():
            base = self.concentration[species]
            powers = factors(base, order)
            found += powers if is_small_count(order) else [choose(base > 0, powers[0], 0)]
        return found

    def progress(self, lines: Lines, reaction: Reaction) -> Real:
        """The net rate."""
        constant, forward = self.constants[reaction.number], self.mass_action(reaction.forward)
        if reaction.reverse is None:
            return lines.let("progress", constant * product(forward))
        inverse = self.equilibrium.inverse_constant(lines, reaction.changes)
        reverse = product([*self.mass_action(reaction.reverse), inverse])
        return lines.let("progress", constant * (product(forward) - reverse))


def one_by_one(changes: Amounts) -> Iterable[tuple[int, float]]:
    """Two of a species count as two species, so that more reactions look alike."""
    for species, change in sorted(changes.items(), key=lambda entry: entry[1] > 0):
        if is_small_count(abs(change)):
            yield from [(species, change / abs(change))] * int(abs(change))
        else:
            yield species, change
