"""Cantera as the reference of a chemistry kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from tilewright.chemistry.reading import Gas, cantera, read_gas
from tilewright.diagnostics import KernelError
from tilewright.emit.cuda import cuda_source
from tilewright.emulator.memory import Array
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Kernel
from tilewright.problem.spec import MechanismSpec
from tilewright.transforms.loops.points import unrolled_if_short
from tilewright.verify.cases import Case, Output, bits, everywhere, poison
from tilewright.verify.check import Run
from tilewright.verify.chemistry.states import States, draw_states
from tilewright.verify.chemistry.steady_states import SteadyRates
from tilewright.verify.original.outline import KnownAnswers, Outline
from tilewright.verify.original.reference import MOST_BYTES, Reference
from tilewright.verify.tolerance import Allowance

RELATIVE = 1e-10  # for rates, of a species' gross rate
NEARLY_PURE, RELATIVE_IF_NEARLY_PURE = 1e-4, 1e-6  # for diffusion, whose formula cancels there

_LEAST_IMPURITY = 1e-8
_STATES = 256  # distinct ones; the points are drawn from them
_SMALL_POINTS = 269  # a prime, and more than two blocks
_UNDERFLOW, _STEADY_FLOOR = 1e-250, 1e-60  # Rates below these are not told from 0.
PROPERTIES = {
    "viscosity": "viscosity",
    "conductivity": "thermal_conductivity",
    "diffusion": "mix_diff_coeffs",
}


@dataclass(frozen=True)
class Answers:
    """The last axis counts states."""

    states: States
    values: Array
    margins: Array  # how far a result may lie from each value


def answers_for(gas: Gas, spec: MechanismSpec, states: States) -> Answers:
    """Without the states that have no answer, such as no steady state."""
    gas = gas if spec.quantity in PROPERTIES else _with_every_efficiency(gas)
    rates = _Rates(gas) if not spec.quasi_steady else SteadyRates(gas, spec.quasi_steady)
    places, values, margins = [], [], []
    for place in range(len(states)):
        states.visit(gas, place)
        if spec.quantity in PROPERTIES:
            value = getattr(gas, PROPERTIES[spec.quantity])
            cancels = spec.quantity == "diffusion" and gas.Y > 1 - NEARLY_PURE
            margin = np.where(cancels, RELATIVE_IF_NEARLY_PURE, RELATIVE) * abs(value)
        elif found := rates.net_and_gross():
            value, gross = found
            margin = RELATIVE * gross + (_STEADY_FLOOR if spec.quasi_steady else _UNDERFLOW)
        else:
            continue
        if np.isfinite(value).all():
            places.append(place)
            values.append(value)
            margins.append(margin)
    return Answers(states.at(np.array(places, int)), np.array(values).T, np.array(margins).T)


def _with_every_efficiency(gas: Gas) -> Gas:
    """Cantera takes a weak collider off the density, which cancels where it is nearly all of the
    gas. If every species has an efficiency of its own, it only adds."""
    library, reactions = cantera(), []
    for reaction in gas.reactions():
        body = reaction.third_body
        if body and min(body.efficiencies.values(), default=inf) < body.default_efficiency:
            efficiencies = {name: body.efficiency(name) for name in gas.species_names}
            data = reaction.input_data | {"default-efficiency": 0.0, "efficiencies": efficiencies}
            reaction = library.Reaction.from_dict(data, gas)
        reactions.append(reaction)
    return library.Solution(
        thermo=gas.thermo_model, kinetics="gas", species=gas.species(), reactions=reactions
    )


def drawn_answers(gas: Gas, spec: MechanismSpec, count: int, seed: tuple[int, ...]) -> Answers:
    states = draw_states(gas, count, np.random.default_rng(seed), purest=_LEAST_IMPURITY)
    return answers_for(gas, spec, states)


@dataclass(frozen=True)
class _Rates:
    gas: Gas

    @cached_property
    def _touches(self) -> Array:
        touches: Array = self.gas.reactant_stoich_coeffs + self.gas.product_stoich_coeffs
        return touches

    def net_and_gross(self) -> tuple[Array, Array]:
        gas = self.gas
        both_ways = abs(gas.forward_rates_of_progress) + abs(gas.reverse_rates_of_progress)
        return gas.net_production_rates, self._touches @ both_ways


@dataclass(frozen=True, kw_only=True)
class OneThreadPerPoint(Original):
    """A mechanism has no text of the user's, so on a GPU this is its baseline."""

    kernel: Kernel

    def text(self) -> str:
        kernel = unrolled_if_short(self.kernel)
        return cuda_source(kernel, self.entry, [], launch=None, alignment=1)


class MechanismReference(Reference):
    """Nothing of ours has a part in these cases, on any target."""

    def small_case(self) -> Case | None:
        return self._stored("small", lambda: self._case({"N": _SMALL_POINTS}))

    def full_case(self) -> Case | None:
        return None if self.inputs.bytes > MOST_BYTES else self.full_case_at_any_cost()

    def full_case_from(self, run: Run) -> Case:
        return self.full_case_at_any_cost()

    def full_case_at_any_cost(self) -> Case:
        case = self._stored("full", lambda: self._case({}))
        assert case
        return case

    def outline(self, scalars: Mapping[str, int]) -> Outline:
        output = frozenset([self._answers.output])
        return Outline(replace(self.inputs, scalars=scalars), output, output, self._answers)

    @cached_property
    def _answers(self) -> KnownAnswers:
        source, spec = self.spec.source, self.spec.mechanism
        assert spec
        answers = drawn_answers(read_gas(source, spec), spec, _STATES, self.inputs.seed)
        if len(answers.states) < _STATES // 4:
            lacking = "steady state" if spec.quasi_steady else "finite answer from Cantera"
            raise KernelError(
                f"{source}: {_STATES - len(answers.states)} of {_STATES} drawn states have no "
                f"{lacking}, so the kernel can't be checked"
            )
        states = answers.states
        inputs = {"T": states.temperature, "P": states.pressure, "Y": states.fractions}
        return KnownAnswers(inputs, "out", answers.values, answers.margins, "Cantera")

    def _case(self, scalars: Mapping[str, int]) -> Case:
        inputs, answers = replace(self.inputs, scalars=scalars), self._answers
        places = answers.places(inputs)
        arrays = {name: states.take(places, axis=-1) for name, states in answers.inputs.items()}
        values, margins = (a.take(places, axis=-1) for a in (answers.values, answers.margins))
        arrays[answers.output] = blank = np.empty_like(values)
        bits(blank)[...] = poison(blank)
        output = Output(values, everywhere(values), Allowance(0, 0, 0), margins, answers.authority)
        return Case(inputs.problem, arrays, {answers.output: output}, scalars)
