"""Gas states on which chemistry kernels are checked and timed."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tilewright.chemistry.reading import Gas, cantera
from tilewright.emulator.memory import Array

TEMPERATURES = (300.0, 3000.0)  # K
PRESSURES = (0.1 * 101_325, 100 * 101_325.0)  # Pa

_USUAL_JOINT = 1000.0  # of two thermodynamic fits, where the side taken matters
_LEAST_TRACE = 1e-40  # Products of less would underflow, which some processors are slow at.


@dataclass(frozen=True)
class States:
    temperature: Array  # [count]
    pressure: Array  # [count]
    fractions: Array  # [species, count], of mass

    def __len__(self) -> int:
        return len(self.temperature)

    def at(self, places: Array) -> "States":
        fractions = self.fractions.take(places, axis=1)
        return States(self.temperature[places], self.pressure[places], fractions)

    def visit(self, gas: Gas, place: int) -> None:
        gas.TPY = self.temperature[place], self.pressure[place], self.fractions[:, place]


def draw_states(gas: Gas, count: int, random: np.random.Generator, *, purest: float) -> States:
    """Of every eight, one has all species in like amounts, one is nearly pure, one has zeros and
    slightly negative values, one is not normalised, and one is at equilibrium, where rates cancel.
    The others spread over twelve decades. `purest` is the least impurity.
    """
    temperature = random.uniform(*TEMPERATURES, count)
    temperature[:3] = [*TEMPERATURES, _USUAL_JOINT][:count]
    pressure = np.exp(random.uniform(np.log(PRESSURES[0]), np.log(PRESSURES[1]), count))
    pressure[:2] = PRESSURES[::-1][:count]
    states = States(temperature, pressure, np.empty((gas.n_species, count)))
    for place in range(count):
        kind, fractions = place % 8, states.fractions[:, place]
        fractions[...] = _mixture(kind, gas.n_species, random, purest)
        if kind == 4:
            with suppress(cantera().CanteraError):
                states.visit(gas, place)
                gas.equilibrate("TP", solver="element_potential")
                if gas.Y.max() < 1 - purest:
                    fractions[...] = np.where(gas.Y > _LEAST_TRACE, gas.Y, 0)
    return states


def _mixture(kind: int, species: int, random: np.random.Generator, purest: float) -> Array:
    fractions: Array = 10 ** random.uniform(-1 if kind in (0, 1) else -12, 0, species)
    major = random.permutation(species)[:3]
    if kind == 2:
        absent = random.random(species) < 0.5
        fractions[absent] = random.choice([0, 0, -1e-12, -1e-8], species)[absent]
    fractions[major] = random.uniform(0.1, 1, len(major))
    fractions /= fractions.sum()
    if kind == 1:
        fractions *= purest ** random.uniform(0.3, 1)
        fractions[major[0]] = 1
    return fractions * (random.uniform(0.9, 1.1) if kind == 3 else 1)
