"""Finds an in-place update that is too small for the tolerance to see, and was not made as it is.

`pos += 1e-5 * speed` may be left out, or made twice, without moving `pos` by a part in 10,000.
"""

import numpy as np

from tilewright.emulator.memory import Array, is_float

_ULPS = 2
_NOISE_QUANTILE, _NOISE_FACTOR = 0.99, 8
_NOISE_SAMPLE = 1 << 16
_FEWEST_INTEGERS = 8


def suspect_updates(got: Array, want: Array, before: Array, noise: float) -> Array:
    """A mask of the floats that miss by more than half their update, and by more than rounding."""
    with np.errstate(all="ignore"):
        error = _distance(got, want)
        mask: Array = error > _distance(want, before) / 2
        if mask.any():
            larger = np.maximum(np.abs(want), np.abs(before))
            ulp = _distance(np.nextafter(larger, larger.dtype.type(np.inf)), larger)
            mask &= error > _ULPS * ulp + noise + np.finfo(np.result_type(error)).tiny
        return mask


def beyond_noise(places: Array, got: Array, want: Array, before: Array) -> Array:
    """Those of the suspect `places` whose error is far more than that of the array's other updates.

    A sum that cancels leaves an update that is all rounding, but its error is a usual one.
    """
    with np.errstate(all="ignore"):
        some = slice(None, None, got.size // _NOISE_SAMPLE | 1)
        errors = _distance(got[some], want[some])
        made = errors[errors < _distance(want[some], before[some]) / 2]
        noise = np.quantile(made, _NOISE_QUANTILE, method="higher") if made.size else 0.0
        found: Array = places[_distance(got[places], want[places]) > _NOISE_FACTOR * noise]
        return found


def skipped_integer(got: Array, want: Array, before: Array, only: Array | None) -> int | None:
    """A tolerance on integers is for a few that round the other way, and not for most updates."""
    if is_float(got):
        return None
    updated = want != before if only is None else (want != before) & only
    skipped = updated & (got == before)
    is_most = np.count_nonzero(skipped) >= max(_FEWEST_INTEGERS, np.count_nonzero(updated) / 2)
    return int(skipped.argmax()) if is_most else None


def _distance(a: Array, b: Array) -> Array:
    wide = np.float64 if a.itemsize == 8 else np.float32
    distance: Array = np.abs(a.astype(wide, copy=False) - b.astype(wide, copy=False))
    return distance
