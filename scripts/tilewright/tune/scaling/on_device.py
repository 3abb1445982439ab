"""Makes the arrays of one size, and times binaries on them. This runs in a device's worker."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner, in_order, updated_in_place
from tilewright.diagnostics import UserError
from tilewright.emulator.memory import Array
from tilewright.measure.locks import cpu_device, give_way, timing_on
from tilewright.measure.sampling import Sampler, Timing, one_turn, summarise
from tilewright.problem.binding import shapes
from tilewright.tune.against.function import Against
from tilewright.tune.evaluate import device_calls
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.programs import ProgramRunner
from tilewright.verify.original.runner import OriginalRunner

_FEWEST_ROUNDS, _MOST_ROUNDS, _BUDGET_SECONDS = 3, 7, 0.04
_TURN_RUNS, _TURN_SECONDS = 3, 0.003
_WATCHED_WORK, _WATCHED_PROGRAM_BYTES, _WATCHED_SECONDS = 200_000, 1 << 20, 2.0


def may_be_ragged() -> bool:
    """No sample of a program can be watched, so its small case must speak for other sizes."""
    reference = device_calls.runner().reference
    if not reference.kernel.is_program or not (small := reference.small_case()):
        return True
    lengths = [n for n in small.scalars.values() if n > 5]
    return not lengths or any(n.bit_count() > 1 for n in lengths)


def time_at(sizes: Mapping[str, int], binaries: Sequence[Binary]) -> list[Timing] | None:
    """None where the original itself is unsound. No `sizes` stand for the configured ones."""
    runner = device_calls.runner()
    inputs = replace(runner.reference.inputs, scalars=sizes)
    give_way(runner.device)
    if sizes and not _is_sound(runner, inputs):
        return None
    problem, stopwatch = inputs.problem, runner.stopwatch
    with runner.watching():
        if sizes:
            stopwatch = runner.stopwatch_on(_arrays(runner, inputs), updated_in_place(problem))
        arguments = in_order(problem, stopwatch.arrays)
        samplers = [stopwatch.sampler(runner.bind(it.at(problem), arguments)) for it in binaries]
        with timing_on(runner.device):
            return in_turns(samplers)


def time_against_at(sizes: Mapping[str, int], against: Against) -> Timing | None:
    """None if the user's function fails there, as it may be written for one size."""
    runner = device_calls.runner()
    inputs = replace(runner.reference.inputs, scalars=sizes)
    try:
        sampler = device_calls.against_sampler(against, inputs.problem, _arrays(runner, inputs))
        with timing_on(cpu_device()):
            return summarise([min(one_turn(sampler)) for _ in range(_FEWEST_ROUNDS)])
    except UserError:
        return None


def in_turns(samplers: Sequence[Sampler]) -> list[Timing]:
    """As in the finals, with fewer and shorter turns. The budget covers resetting the arrays."""
    for sampler in samplers:
        sampler()
    times: list[list[float]] = [[] for _ in samplers]
    end = time.monotonic() + _BUDGET_SECONDS
    for round_ in range(_MOST_ROUNDS):
        if round_ >= _FEWEST_ROUNDS and time.monotonic() > end:
            break
        for turn in range(len(samplers)):
            index = (round_ + turn) % len(samplers)
            turn_end = time.monotonic() + _TURN_SECONDS
            samples = [samplers[index]()]
            while len(samples) < _TURN_RUNS and time.monotonic() < turn_end:
                samples.append(samplers[index]())
            times[index].append(min(samples))
    return [summarise(own) for own in times]


def _is_sound(runner: Runner, inputs: Inputs) -> bool:
    """The emulator watches the blocks at the edges, where a missing guard would show."""
    if inputs.spec.mechanism:
        return True
    original = _original(runner)
    try:
        if not isinstance(original, ProgramRunner):
            original.profile(inputs, _WATCHED_WORK)
        elif inputs.bytes <= _WATCHED_PROGRAM_BYTES:
            original.require_sound(inputs, _WATCHED_WORK)
    except UserError:
        return False
    return True


@cache
def _original(runner: Runner) -> OriginalRunner:
    return runner.reference.runner(_WATCHED_SECONDS)


def _arrays(runner: Runner, inputs: Inputs) -> dict[str, Array]:
    if not inputs.spec.mechanism:
        return inputs.arrays(repeating=True)
    # Drawn numbers are no states of a gas, so the configured points are repeated.
    states = runner.reference.full_case_at_any_cost().inputs
    return {
        name: states[name].take(np.arange(shape[-1]), axis=-1, mode="wrap")
        for name, shape in shapes(inputs.kernel, inputs.spec, inputs.scalars).items()
    }
