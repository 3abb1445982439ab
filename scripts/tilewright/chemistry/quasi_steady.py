"""Replaces the concentrations of some species by those at which their net production is 0.

Where no reaction takes two of them at once, that is a linear system. Otherwise Newton's method
solves one such system after another, and gives NaN if it does not settle.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tilewright.chemistry.elimination import OUTSIDE, Entry, eliminate
from tilewright.chemistry.formulas import (
    Lines,
    Real,
    at_least,
    at_most,
    call,
    choose,
    is_small_count,
    product,
    real,
    total,
)
from tilewright.chemistry.reactions import Amounts, Kinetics, Reaction
from tilewright.chemistry.reading import Gas, reaction_name
from tilewright.chemistry.writer import Writer
from tilewright.diagnostics import KernelError
from tilewright.ir import While
from tilewright.ir.build import all_of
from tilewright.problem.expressions import nearest

MAX_STEADY_SPECIES = 64

_MOST_STEPS = 400  # enough to halve a first overshoot all the way down to `_FLOOR`
_FLOOR = 1e-100  # in kmol / m³; at 0, a species that only reacts with itself would have no loss
_SETTLED = 1e-7  # Such a step leaves an error of about its square.


def steady_species(gas: Gas, names: Sequence[str], reactions: Sequence[Reaction]) -> list[int]:
    """Refuses those that can't have a steady state."""
    known = gas.species_names
    for name in names:
        if name not in known:
            other_case = [each for each in known if each.lower() == name.lower()]
            hint = f"Did you mean `{other_case[0]}`?" if other_case else nearest(name, known)
            raise KernelError(f"`quasi_steady` names `{name}`, which is not a species", hint=hint)
    steady = sorted({known.index(name) for name in names})
    if len(steady) > MAX_STEADY_SPECIES:
        raise KernelError(f"`quasi_steady` takes at most {MAX_STEADY_SPECIES} species")
    consumed = set()
    for reaction in reactions:
        for orders, sign in _sides(reaction):
            for k in orders.keys() & steady:
                if not is_small_count(orders[k]):
                    raise KernelError(
                        f"`{known[k]}` can't be quasi-steady: it has the order {orders[k]:g} "
                        f"in {reaction_name(gas, reaction.number)}"
                    )
                consumed |= {k} if sign * reaction.changes.get(k, 0) < 0 else set()
    for k in steady:
        if k not in consumed:
            raise KernelError(f"`{known[k]}` can't be quasi-steady: no reaction consumes it")
    return steady


def _sides(reaction: Reaction) -> Iterator[tuple[Amounts, int]]:
    yield reaction.forward, 1
    if reaction.reverse is not None:
        yield reaction.reverse, -1


@dataclass(frozen=True)
class _Direction:
    """It runs at its *pace* times the concentrations of `takes`."""

    reaction: Reaction
    is_reverse: bool
    takes: tuple[int, ...]  # the steady species among its reactants, as often as their orders say
    others: Amounts  # the other reactants' orders
    changes: Amounts  # of the steady species

    def entries(self, origin: int) -> dict[Entry, float]:
        """Where its rate counts, if that is taken as proportional to `origin`."""
        found = {(k, origin): change for k, change in self.changes.items() if k != origin}
        leak = -sum(self.changes.values())
        return found | ({(OUTSIDE, origin): leak} if leak and origin != OUTSIDE else {})

    def linear_entries(self) -> dict[Entry, float]:
        return self.entries(self.takes[0] if self.takes else OUTSIDE)


def solve_quasi_steady(
    writer: Writer,
    kinetics: Kinetics,
    reactions: Sequence[Reaction],
    steady: Sequence[int],
    density: Real,
) -> None:
    directions = [each for reaction in reactions for each in _directions(reaction, steady)]
    linear = [direction for direction in directions if len(direction.takes) < 2]
    nonlinear = [direction for direction in directions if len(direction.takes) > 1]
    needed = sorted({entry for direction in linear for entry in direction.linear_entries()})
    balance, paces = writer.table("balance", len(needed)), writer.table("paces", len(nonlinear))
    entries = {entry: balance[place] for place, entry in enumerate(needed)}

    def gather(lines: Lines, direction: _Direction) -> None:
        pace = lines.let("pace", _pace(lines, kinetics, direction))
        for entry, times in sorted(direction.linear_entries().items(), key=lambda item: item[1]):
            lines.add(entries[entry], pace, times)

    def keep(lines: Lines, place: int) -> None:
        lines.put(paces[place], _pace(lines, kinetics, nonlinear[place]))

    def solve(lines: Lines, species: Sequence[int]) -> None:
        for k, value in eliminate(lines, species, entries).items():
            lines.put(kinetics.concentration[k], value)

    writer.each("entry", entries.values(), lambda lines, place: lines.put(place, 0))
    writer.each("direction", linear, gather)
    if not nonlinear:
        writer.each("solve", [steady], solve)
        return
    writer.each("direction", range(len(nonlinear)), keep)
    paced = [(direction, paces[place]) for place, direction in enumerate(nonlinear)]
    for k, value in _newton(writer, steady, entries, paced, density).items():
        writer.put(kinetics.concentration[k], value)


def _directions(reaction: Reaction, steady: Sequence[int]) -> Iterator[_Direction]:
    for orders, sign in _sides(reaction):
        if changes := {k: sign * change for k, change in reaction.changes.items() if k in steady}:
            takes = tuple(k for k in steady for _ in range(int(orders.get(k, 0))))
            others = {k: order for k, order in orders.items() if k not in steady}
            yield _Direction(reaction, sign < 0, takes, others, changes)


def _pace(lines: Lines, kinetics: Kinetics, direction: _Direction) -> Real:
    reaction = direction.reaction
    terms = [kinetics.constants[reaction.number], *kinetics.mass_action(direction.others)]
    if direction.is_reverse:
        terms.append(kinetics.equilibrium.inverse_constant(lines, reaction.changes))
    return product(terms)


def _newton(
    writer: Writer,
    steady: Sequence[int],
    linear: Mapping[Entry, Real],
    paced: Sequence[tuple[_Direction, Real]],
    density: Real,
) -> dict[int, Real]:
    guess = {k: writer.let(f"guess_{k}", _FLOOR) for k in steady}
    answer = {k: writer.let(f"answer_{k}", 0) for k in steady}
    steps, unsettled = writer.let("steps", 0), writer.let("unsettled", 1)
    step = Lines()
    for k, value in eliminate(step, steady, _linearised(step, linear, paced, guess)).items():
        step.put(answer[k], value)
    moves = (call("fabs", answer[k] - guess[k]) > _SETTLED * guess[k] + 2 * _FLOOR for k in steady)
    step.put(unsettled, total(choose(moved, 1, 0) for moved in moves))
    # Where chains branch, the first tangent points below 0, and the root is reached from above.
    negatives = total(choose(answer[k] < -_FLOOR, 1, 0) for k in steady)
    least = step.let("least", choose(all_of([steps < 1, negatives > 0]), density, _FLOOR))
    for k in steady:
        step.put(guess[k], at_most(at_least(answer[k], least), density + 4 * guess[k]))
    step.add(steps, real(1))
    goes_on = all_of([unsettled > 0, steps < _MOST_STEPS])
    writer.statements.append(While(goes_on, tuple(step.statements)))
    return {k: choose(unsettled > 0, float("nan"), answer[k]) for k in steady}


def _linearised(
    lines: Lines,
    linear: Mapping[Entry, Real],
    paced: Sequence[tuple[_Direction, Real]],
    guess: Mapping[int, Real],
) -> dict[Entry, Real]:
    """The balance with each product of steady species replaced by its tangent at `guess`."""
    terms = {entry: [value] for entry, value in linear.items()}
    for number, (direction, pace) in enumerate(paced):
        takes = direction.takes
        for place, origin in enumerate([*takes, OUTSIDE]):
            rest = (guess[k] for other, k in enumerate(takes) if other != place)
            value = lines.let(f"tangent_{number}_{place}", product([pace, *rest]))
            weight = 1 - len(takes) if origin == OUTSIDE else 1
            for entry, times in direction.entries(origin).items():
                terms.setdefault(entry, []).append(weight * times * value)
    return {
        entry: lines.let(f"entry_{place}", total(parts))
        for place, (entry, parts) in enumerate(terms.items())
    }
