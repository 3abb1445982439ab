"""Times a `cpu` winner and Cantera on the same states, in turns, on one core."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cantera
import numpy as np
import tilewright
from tilewright.chemistry.reading import Gas, read_gas
from tilewright.problem.spec import MechanismSpec, Quantity
from tilewright.verify.chemistry.reference import PROPERTIES, drawn_answers
from tilewright.verify.chemistry.states import States

_STATES, _ROUNDS = 256, 150  # Many short turns: conductivity is a small difference of two times.


@dataclass(frozen=True)
class CanteraTimes:
    """Times are for one state, the least of all rounds."""

    quantity: str
    points: int
    tilewright_ns: float
    cantera_ns: float  # to set the state and get the quantity from Python
    overhead_ns: float  # of the same calls on a gas of two species and no reaction
    speedup: float  # with that overhead taken out
    worst_error: float  # as a fraction of what is allowed


def time_against_cantera(
    results: Path, mechanism: Path, quantity: str, points: int
) -> CanteraTimes:
    spec = MechanismSpec(cast(Quantity, quantity))
    gas = read_gas(mechanism, spec)
    answers = drawn_answers(gas, spec, _STATES, seed=(1,))
    places = np.arange(points) % len(answers.states)
    states, want = answers.states.at(places), answers.values.take(places, axis=-1)
    out = np.empty_like(want)
    kernel = tilewright.load(results, quantity, target="cpu")

    def ours() -> int:
        kernel(states.temperature, states.pressure, states.fractions, out, points)
        return points

    pair = States(answers.states.temperature, answers.states.pressure, np.ones((2, _STATES)))
    name = PROPERTIES.get(quantity, "net_production_rates")
    contenders = [ours, _calls(gas, answers.states, name), _calls(_emptied(gas), pair, name)]
    rounds = [[_nanoseconds(contender) for contender in contenders] for _ in range(_ROUNDS)]
    own, whole, overhead = np.min(rounds, axis=0).tolist()
    error = float(np.max(abs(out - want) / answers.margins.take(places, axis=-1)))
    return CanteraTimes(quantity, points, own, whole, overhead, (whole - overhead) / own, error)


def _emptied(gas: Gas) -> Gas:
    """What little Cantera computes for it counts as overhead, which favours Cantera.

    With a single species, Cantera's Python code would take a longer path than for any real gas.
    """
    return cantera.Solution(
        thermo="ideal-gas",
        kinetics="gas",
        species=gas.species()[:2],
        transport_model=gas.transport_model,
    )


def _calls(gas: Gas, states: States, name: str) -> Callable[[], int]:
    columns = map(np.ascontiguousarray, states.fractions.T)
    each = list(zip(states.temperature.tolist(), states.pressure.tolist(), columns, strict=False))

    def run() -> int:
        for state in each:
            gas.TPY = state
            getattr(gas, name)
        return len(each)

    return run


def _nanoseconds(run: Callable[[], int]) -> float:
    run()
    start = time.perf_counter_ns()
    count = run()
    return (time.perf_counter_ns() - start) / count
