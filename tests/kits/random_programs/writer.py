"""What is known while a random program is written: its kernels, and what its arrays hold."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from random_programs.space import SIZES, Space

UNDEFINED = math.inf


@dataclass
class Writer:
    rng: Random
    name: str
    space: Space
    # The arrays with a number for each cell, latest written last. Each is defined inside a margin.
    margins: dict = field(default_factory=dict)
    aliases: list = field(default_factory=list)  # which may be any of those: read at the own cell
    totals: list = field(default_factory=list)  # pointers to sums on the device
    step: str = "steps"  # an integer from 0 to `steps`
    target: str | None = None  # the array that the next stage should write
    definitions: list = field(default_factory=list)
    allocations: dict = field(default_factory=dict)  # each one's count
    numbers: Iterator[int] = field(default_factory=itertools.count)
    stencils: list = field(default_factory=list)  # which may be launched again
    kinds: set = field(default_factory=set)

    def chance(self, probability):
        return self.rng.random() < probability

    def kernel(self, wish, parameters, body):
        """Its name. `T` is the type of the elements, and the sizes are its last parameters."""
        name = f"{self.name}_{wish}{len(self.definitions)}"
        self.definitions.append(f"__global__ void {name}({parameters}, {SIZES}) {{\n{body}\n}}")
        return name

    def launch(self, wish, parameters, body, chevrons, arguments):
        return f"{self.kernel(wish, parameters, body)}<<<{chevrons}>>>({arguments}, nz, ny, nx);"

    def allocate(self, wish, count):
        name = f"{wish}{next(self.numbers)}"
        self.allocations[name] = count
        return name

    def temporary(self):
        name = self.allocate("tmp", self.space.cells)
        self.margins = {name: UNDEFINED, **self.margins}
        return name

    def source(self, *, besides=(), margin=0):
        """An array that is defined inside `margin`, most often the latest."""
        names = [n for n, own in self.margins.items() if own <= margin and n not in besides]
        return names[-1] if self.chance(0.65) else self.rng.choice(names)

    def written(self):
        """An array for a stage to overwrite."""
        if self.target:
            name, self.target = self.target, None
            return name
        if self.chance(0.45):
            return self.temporary()
        return self.rng.choice([name for name in self.margins if name != "w"])

    def updated(self):
        """An array for a stage to change in place."""
        return self.source(besides=("w",))

    def wrote(self, name, margin=0):
        self.margins[name] = min(self.margins.pop(name), margin)
