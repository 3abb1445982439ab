"""A config's kernel as a Python caller has it: a text, a launch and arrays."""

import pickle
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Launch:
    name: str
    text: str
    entry: str | None
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    arguments: tuple[Any, ...]

    def save(self, path: Path) -> None:
        path.write_bytes(pickle.dumps(self))

    @staticmethod
    def load(path: Path) -> "Launch":
        """Its arrays are as NumPy allocates them."""
        stored: Launch = pickle.loads(path.read_bytes())
        own = tuple(np.array(it) if isinstance(it, np.ndarray) else it for it in stored.arguments)
        return Launch(**{**vars(stored), "arguments": own})


def launches_in(config: Path, only: Collection[str]) -> Iterator[tuple[str, Launch]]:
    # A process that is being timed must not have imported these.
    from tilewright.config.load import load_config
    from tilewright.frontend.parse import parse_kernel
    from tilewright.verify.inputs import Inputs, arguments_of

    for name, spec in load_config(config).kernels.items():
        if only and name not in only:
            continue
        inputs = Inputs(parse_kernel(spec.source, spec.entry).kernel, spec, (1,), {})
        arrays = {array: np.array(values) for array, values in inputs.arrays().items()}
        arguments, own = tuple(arguments_of(inputs.problem, arrays).values()), inputs.problem.launch
        call = own.grid, own.block, own.shared_bytes, arguments
        yield name, Launch(name, spec.source.read_text(), spec.entry, *call)
