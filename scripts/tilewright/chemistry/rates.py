"""Net production rates, in kmol / (m³ s)."""

from collections.abc import Sequence

from tilewright.chemistry.equilibrium import Equilibrium
from tilewright.chemistry.formulas import Lines, Real, Table
from tilewright.chemistry.quasi_steady import solve_quasi_steady, steady_species
from tilewright.chemistry.rate_constants import RateConstants, running_reactions
from tilewright.chemistry.reactions import Kinetics, Reaction, one_by_one
from tilewright.chemistry.reading import Gas, cantera
from tilewright.chemistry.writer import Writer


def write_rates(writer: Writer, gas: Gas, quasi_steady: Sequence[str]) -> None:
    running, species = running_reactions(gas), range(gas.n_species)
    index = dict(zip(gas.species_names, species, strict=True))
    reactions = [Reaction.of(number, reaction, index) for number, reaction in running.items()]
    steady = steady_species(gas, quasi_steady, reactions)

    concentration, density = _concentrations(writer, gas)
    balanced = (k for reaction in reactions if reaction.reverse for k in reaction.changes)
    equilibrium = Equilibrium(writer, gas, balanced)
    constants = RateConstants(writer, gas, running, concentration, density)
    kinetics = Kinetics(concentration, constants, equilibrium)
    if steady:
        solve_quasi_steady(writer, kinetics, reactions, steady, density)

    production = writer.table("production", gas.n_species)

    def react(lines: Lines, reaction: Reaction) -> None:
        if changes := {k: change for k, change in reaction.changes.items() if k not in steady}:
            progress = kinetics.progress(lines, reaction)
            for k, change in one_by_one(changes):
                lines.add(production[k], progress, change)

    writer.each("species", species, lambda lines, k: lines.put(production[k], 0))
    writer.each("reaction", reactions, react)
    writer.each("species", species, lambda lines, k: lines.put(writer.out(k), production[k]))


def _concentrations(writer: Writer, gas: Gas) -> tuple[Table, Real]:
    """In kmol / m³, and their sum."""
    species, weights = range(gas.n_species), gas.molecular_weights.tolist()
    concentration, moles = writer.table("concentration", gas.n_species), writer.let("moles", 0)

    def read(lines: Lines, k: int) -> None:
        amount = lines.let("amount", writer.mass(lines, k) * (1 / weights[k]))
        lines.put(concentration[k], amount)
        lines.add(moles, amount)

    writer.each("species", species, read)
    molar = writer.pressure * writer.inverse_temperature * (1 / cantera().gas_constant)
    density = writer.let("density", molar)
    scale = writer.let("scale", density / moles)
    writer.each(
        "species", species, lambda lines, k: lines.put(concentration[k], concentration[k] * scale)
    )
    return concentration, density
