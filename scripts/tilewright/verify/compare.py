"""Finds the first way in which arrays differ from a case's. It works in chunks that fit a cache."""

from collections.abc import Iterator

import numpy as np

from tilewright.emulator.faults import element_name
from tilewright.emulator.memory import Array, is_float
from tilewright.verify.cases import Output, bits, poison
from tilewright.verify.tolerance import Allowance
from tilewright.verify.updates import beyond_noise, skipped_integer, suspect_updates

_CHUNK = 1 << 16


def changed_input(name: str, got: Array, before: Array) -> str | None:
    """The complaint about an array that the original only reads."""
    for chunk in _chunks(got):
        changed = bits(got)[chunk] != bits(before)[chunk]
        if changed.any():
            element = element_name(name, got.shape, chunk.start + int(changed.argmax()))
            return f"`{element}` was changed, but the original never writes `{name}`"
    return None


def wrong_output(
    name: str, got: Array, before: Array, output: Output, *, only: Array | None, is_sample: bool
) -> str | None:
    """The complaint about an array that the original writes, or about the elements in `only`."""
    have, want, old = got.reshape(-1), output.values.reshape(-1), before.reshape(-1)
    compared = None if only is None else only.reshape(-1)

    def mismatch(index: int) -> str:
        element = element_name(name, got.shape, index)
        return f"`{element}` is {have[index]!s}, but {output.authority} gives {want[index]!s}"

    def unwritten(index: int) -> str:
        return f"`{element_name(name, got.shape, index)}` was left unwritten"

    outliers, first_outlier, is_exact, suspects = 0, 0, True, []
    for chunk in _chunks(got):
        differs = bits(have)[chunk] != bits(want)[chunk]
        if compared is not None:
            differs &= compared[chunk]
        if not differs.any():
            continue
        if (stray := differs & ~output.written.reshape(-1)[chunk]).any():
            element = element_name(name, got.shape, chunk.start + int(stray.argmax()))
            return f"`{element}` was changed, but the original leaves it alone"
        margins = 0.0 if output.margins is None else output.margins.reshape(-1)[chunk]
        close, is_exact = _close(have[chunk], want[chunk], output.allowance, margins), False
        far = chunk.start + np.flatnonzero(differs & ~close)
        if (same := far[bits(have)[far] == bits(old)[far]]).size:
            return unwritten(same[0])
        if (undefined := far[np.isnan(have[far]) | np.isnan(want[far])]).size:
            return mismatch(undefined[0])
        first_outlier = first_outlier if outliers or not far.size else far[0]
        outliers += far.size
        if is_float(got):
            is_suspect = suspect_updates(
                have[chunk], want[chunk], old[chunk], output.allowance.noise
            )
            suspects.append(chunk.start + np.flatnonzero(differs & close & is_suspect))
    if not is_exact and (place := skipped_integer(have, want, old, compared)) is not None:
        return unwritten(place)
    if any(places.size for places in suspects):
        missed = beyond_noise(np.concatenate(suspects), have, want, old)
        if missed.size > output.allowance.outliers_among(got.size, is_sample=is_sample):
            if have[missed[0]] == old[missed[0]]:
                return unwritten(missed[0])
            return f"{mismatch(missed[0])}, from {old[missed[0]]!s}, so its update is wrong"
    if not outliers:
        return None
    count = int(np.count_nonzero(output.written if only is None else only))
    allowed = output.allowance.outliers_among(count, is_sample=is_sample)
    if outliers <= allowed:
        return None
    limit = f", and {allowed} may" if output.allowance.outliers else ""
    return f"{mismatch(first_outlier)} ({outliers} of {count} elements differ{limit})"


def _close(got: Array, want: Array, allowance: Allowance, margins: Array | float) -> Array:
    with np.errstate(all="ignore"):
        if is_float(got):
            return _close_floats(got, want, allowance.absolute + margins, allowance.relative)
        # Unsigned subtraction gives the exact distance of any two integers.
        distance = bits(np.maximum(got, want)) - bits(np.minimum(got, want))
        limit = allowance.absolute + allowance.relative * np.abs(want, dtype=np.float64)
        close: Array = distance <= limit
        return close


def _close_floats(got: Array, want: Array, absolute: Array | float, relative: float) -> Array:
    if got.itemsize < 4:  # Its own arithmetic would round the limits, or overflow.
        want = want.astype(np.float32)
    distance = np.abs(got.astype(want.dtype, copy=False) - want)
    close: Array = distance <= absolute + relative * np.abs(want)
    if not np.isfinite(distance).all():
        special = ~(np.isfinite(got) & np.isfinite(want))
        # Any NaN stands for any other, except the poison of an element that was never written.
        both_nan = np.isnan(got) & np.isnan(want) & (bits(got) != poison(got))
        close[special] = ((got == want) | both_nan)[special]
    return close


def _chunks(array: Array) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, array.size, _CHUNK))
