"""Checks and times the user's function. All of this runs inside the function's own process."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tilewright.backends.interface.runner import updated_in_place
from tilewright.emulator.memory import Array
from tilewright.ir import Parameter, Problem
from tilewright.measure.busy import wait_for_own_threads
from tilewright.measure.sampling import Sampler, one_turn
from tilewright.tune.against.function import Against, Binder
from tilewright.tune.against.python import exceptions_told, load_python
from tilewright.verify.cases import Case, SecondLook
from tilewright.verify.check import Checker
from tilewright.verify.inputs import Arguments, arguments_of, as_passed

_RETURNS = (
    "It returns its result, but must write it into the array that it is given, "
    "as in `out[...] = result`."
)

_against: Against
_binder: Binder
_names: list[str]
_sampler: Sampler


def load(against: Against, parameters: Sequence[Parameter]) -> None:
    global _against, _binder, _names
    os.chdir(against.spec.folder)
    own = [parameter for parameter in parameters if not parameter.is_implied]
    _against, _names = against, [parameter.name for parameter in own]
    if against.spec.language == "python":
        _binder = load_python(against, own)
    else:
        from tilewright.tune.against.native import load_native  # which loads libclang

        _binder = load_native(against, own)


def disagreement(case: Case, look: SecondLook | None) -> tuple[str, str] | None:
    """What is wrong, with any hint. `look` is the case's second look, which can't be sent."""
    checker = Checker(replace(case, second_look=(lambda: look) if look else None))
    checker.prepare()
    call = _bound(checker.arguments)
    with exceptions_told(_against):
        result = call()
    if (verdict := checker.judge()).ok:
        return None
    is_in_place = result is None or (
        isinstance(result, np.ndarray)
        and any(np.may_share_memory(result, array) for array in checker.arrays.values())
    )
    return verdict.message, "" if is_in_place else _RETURNS


def use(problem: Problem, inputs: Mapping[str, Array]) -> None:
    """Its arrays are allocated and restored as a variant's are on a processor."""
    global _sampler
    arrays = {name: np.array(values) for name, values in inputs.items()}
    restored = [(arrays[name], inputs[name]) for name in updated_in_place(problem)]
    call = _bound(arguments_of(problem, arrays))

    def sample() -> float:
        for array, values in restored:
            np.copyto(array, values)
        start = time.perf_counter_ns()
        call()
        return (time.perf_counter_ns() - start) / 1e6

    _sampler = sample


def take_turn() -> list[float]:
    """Every sample of one turn, with the one that warms the caches."""
    samples: list[float] = []

    def recorded() -> float:
        samples.append(_sampler())
        return samples[-1]

    with exceptions_told(_against):
        one_turn(recorded)
    wait_for_own_threads()
    return samples


def _bound(arguments: Arguments) -> Callable[[], Any]:
    return _binder(as_passed({name: arguments[name] for name in _names}))
