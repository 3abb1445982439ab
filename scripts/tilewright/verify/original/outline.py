"""All that a device needs to make a case by itself, with the original as its reference."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tilewright.emulator.memory import Array
from tilewright.verify.inputs import Inputs


@dataclass(frozen=True)
class KnownAnswers:
    """For a few states, which a case repeats. The last axis of each array counts them."""

    inputs: Mapping[str, Array]
    output: str
    values: Array
    margins: Array  # how far a result may lie from each value
    authority: str

    def places(self, inputs: Inputs) -> Array:
        """The state at each point of a case."""
        points = inputs.problem.sizes[self.output] * len(self.values.T) // self.values.size
        order: Array = np.random.default_rng(inputs.seed).permutation(points)
        return order % len(self.values.T)


@dataclass(frozen=True)
class Outline:
    inputs: Inputs
    written: frozenset[str] = frozenset()  # the arrays that the original was seen to write
    poisoned: frozenset[str] = frozenset()  # those of them that it was not seen to read
    answers: KnownAnswers | None = None  # They stand in for the original.

    def fresh(self) -> "Outline":
        """The same case on other inputs."""
        seed, draw = self.inputs.seed
        return replace(self, inputs=replace(self.inputs, seed=(seed, draw + 1)))
