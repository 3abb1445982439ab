"""Times a call on the processor."""

import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from tilewright.measure.sampling import Sampler


class CpuStopwatch:
    """Holds the arrays that every variant is timed on, allocated as a user's would be."""

    def __init__(self, inputs: Mapping[str, np.ndarray], in_place: Collection[str]) -> None:
        self.arrays: dict[str, Any] = {name: np.array(values) for name, values in inputs.items()}
        self._restore = [(self.arrays[name], inputs[name]) for name in in_place]

    def sampler(self, run: Callable[[], None]) -> Sampler:
        def sample() -> float:
            for array, values in self._restore:
                np.copyto(array, values)
            start = time.perf_counter_ns()
            run()
            return (time.perf_counter_ns() - start) / 1e6

        return sample
