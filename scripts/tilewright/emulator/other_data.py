"""Other contents for an argument, in which values no longer agree by chance."""

import numpy as np

from tilewright.emulator.memory import (
    Array,
    allocate_copy,
    allocate_repeating,
    is_float,
    pattern_of,
)

_PERIOD = 65521  # a prime, so that no stride of a kernel's meets the same values again


def is_uniform(array: Array) -> bool:
    """Or all its rows are alike, as the words of equal structs are."""
    pattern = pattern_of(array)
    flat = array.reshape(-1) if pattern is None else pattern
    has_rows = pattern is None and array.ndim > 1 and array.size > array.shape[-1]
    rows = flat.reshape(-1, array.shape[-1] if has_rows else 1)
    return bool((rows == rows[0]).all())


def varied(
    value: Array | np.generic, random: np.random.Generator, *, wild: bool
) -> Array | np.generic:
    """About half of the elements stay, so that a branch that they take is still taken.

    Integers that differ may be indices, so they are only moved about.
    """
    if not isinstance(value, np.ndarray):
        drawn: np.generic = _draw(np.array([value]), 1, random, wild)[0]
        return drawn
    pattern = pattern_of(value)
    array = allocate_copy(value if pattern is None else pattern)
    flat, count = array.reshape(-1), min(array.size, _PERIOD)
    if is_float(value) or is_uniform(value):
        others = _draw(flat, count, random, wild)
    else:
        others = flat[random.integers(flat.size, size=count)]
    chosen = random.random(count) < 0.5
    chosen[:2] = [True, False][:count]
    for start in range(0, flat.size, count):
        part = flat[start : start + count]
        np.copyto(part, others[: part.size], where=chosen[: part.size])
    return array if pattern is None else allocate_repeating(value.shape, array)


def _draw(flat: Array, count: int, random: np.random.Generator, wild: bool) -> Array:
    drawn: Array
    if is_float(flat):
        spread = random.choice([-1, 1], count) * 10 ** random.uniform(-4, 8, count)
        drawn = spread if wild else random.uniform(0.25, 2, count)
    elif flat.dtype == bool:
        drawn = ~flat[:count]
    else:
        steps = random.integers(-1000, 1000, count) if wild else random.integers(1, 4, count)
        drawn = flat[:count] + steps.astype(flat.dtype)
    with np.errstate(over="ignore"):
        return drawn.astype(flat.dtype)
