"""How far a result may lie from the original's."""

from dataclasses import dataclass
from math import ceil, floor, sqrt

import numpy as np

from tilewright.emulator.memory import Array
from tilewright.problem.spec import Tolerance

# Reordering a float32 sum of ten thousand terms moves it by about a tenth of this.
# The half types are computed on as float32, so theirs is two units in the last place.
DEFAULT_RELATIVE = {"float32": 1e-4, "float64": 5e-11, "float16": 2**-9, "bfloat16": 2**-6}

_SCALE_SAMPLE = 1 << 18
LEAST_SAMPLE = _SCALE_SAMPLE // 64
_SENTINEL = 1e30  # such a value stands for "none", and says nothing of the data's scale


@dataclass(frozen=True)
class Allowance:
    """Allows `|got - want| <= absolute + relative * |want|`."""

    relative: float
    absolute: float
    outliers: float  # the fraction of elements that may lie outside
    is_configured: bool = False  # if not, each member of a record has the default for its type
    noise: float = 0.0  # an error that rounding is known to give, and so is no missed update

    def outliers_among(self, count: int, *, is_sample: bool) -> int:
        """A sample's share of outliers scatters, so it gets three standard deviations more."""
        expected = self.outliers * count
        return ceil(expected + 3 * sqrt(expected)) if is_sample else floor(expected + 1e-9)


def allowance_for(given: Tolerance | None, values: Array, written: Array) -> Allowance:
    given = given or Tolerance()
    if given.relative is not None or given.absolute is not None:
        limits = given.relative or 0.0, given.absolute or 0.0
        return Allowance(*limits, given.outliers, is_configured=True)
    relative = DEFAULT_RELATIVE.get(values.dtype.name, 0.0)
    return Allowance(relative, relative and relative * scale_of(values, written), given.outliers)


def sampling_step(size: int) -> int:
    """Between the elements that an array's scale is taken from, if enough of them are written."""
    return size // _SCALE_SAMPLE | 1


def scale_of(values: Array, written: Array) -> float:
    """The mean magnitude, so that a sum that cancels is not held to its own small size.

    A few huge values must not excuse errors in all the others, so the median caps it.
    """
    step = sampling_step(values.size)
    flat, mask = values.reshape(-1), written.reshape(-1)
    sample = flat[::step][mask[::step]]
    if sample.size < LEAST_SAMPLE:
        sample = flat[mask]
    sizes = np.abs(sample[np.isfinite(sample)].astype(np.float64))
    if (sizes < _SENTINEL).any():
        sizes = sizes[sizes < _SENTINEL]
    return float(min(sizes.mean(), 10 * np.median(sizes[sizes > 0]))) if sizes.any() else 0.0
