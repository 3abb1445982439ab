"""Ways to change an array's contents. Each takes a flat array and gives one as long.

*Keys* are integers that steer addresses or loops. They stay within the range that they came with.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tilewright.emulator.memory import Array
from tilewright.verify.stress.landmarks import Number

_FLOAT32_RANGE = 128  # binary orders of magnitude above 1
_RANGES = {"float16": 16, "float64": 1024}
_MODERATE = 32  # Up to here, a scale is about the kernel's constants and not the type's limits.
_SPREAD = 2.0**-10
_FACTORS = np.array([1, 1, 1, 1, 1.0001, 0.9999, 1.01, 0.99, 1.3, 0.8, 2.5, 0.4])
_STEPS = (0, 0, 0, 1, -1, 2, -2)


@dataclass(frozen=True)
class Change:
    """Leaves everything as it is."""

    def floats(self, values: Array, name: str, random: Generator) -> Array:
        return values

    def integers(self, values: Array, name: str, random: Generator) -> Array:
        return values

    def keys(self, values: Array, name: str, random: Generator) -> Array:
        return values


@dataclass(frozen=True)
class Drawn(Change):
    """Random numbers of both signs. Floats spread over `orders` binary orders of magnitude."""

    orders: int = 0

    def floats(self, values: Array, name: str, random: Generator) -> Array:
        most = min(self.orders, _range_of(values) // 2) // 2
        return np.ldexp(
            random.uniform(-1, 1, values.size), random.integers(-most, most + 1, values.size)
        )

    def integers(self, values: Array, name: str, random: Generator) -> Array:
        if not self.orders:
            return random.integers(-100 * (values.dtype.kind == "i"), 100, values.size)
        shifts = random.integers(0, 8 * values.itemsize, values.size).astype(values.dtype)
        spread: Array = _any_integers(values, random) >> shifts
        return spread

    def keys(self, values: Array, name: str, random: Generator) -> Array:
        return random.integers(values.min(), values.max(), values.size, values.dtype, endpoint=True)


@dataclass(frozen=True)
class Negated(Change):
    def floats(self, values: Array, name: str, random: Generator) -> Array:
        return 0 - _varied(values, random)

    def integers(self, values: Array, name: str, random: Generator) -> Array:
        return -values if values.dtype.kind == "i" else ~values


@dataclass(frozen=True)
class Scaled(Change):
    """By a power of two, which is given for `float` and follows the range of other types."""

    exponent: int

    def floats(self, values: Array, name: str, random: Generator) -> Array:
        exponent, own = self.exponent, _range_of(values)
        if abs(exponent) > _MODERATE or own < _FLOAT32_RANGE:
            exponent = exponent * own // _FLOAT32_RANGE
        limit = 2.0 ** (own - 2)
        return np.clip(np.ldexp(_varied(values, random), exponent), -limit, limit)

    def integers(self, values: Array, name: str, random: Generator) -> Array:
        if self.exponent < 0:
            return values
        shift = max(0, 8 * values.itemsize - self.exponent - 1)
        return _any_integers(values, random) >> shift


@dataclass(frozen=True)
class Shifted(Scaled):
    """All to one side of zero, and far from it compared with their spread."""

    sign: int

    def floats(self, values: Array, name: str, random: Generator) -> Array:
        near_one = (1 + random.uniform(0, _SPREAD, values.size)).astype(values.dtype)
        return self.sign * super().floats(near_one, name, random)

    def integers(self, values: Array, name: str, random: Generator) -> Array:
        start = 1 << min(self.exponent, 8 * values.itemsize - 2)
        far: Array = self.sign * (start + random.integers(0, min(start, 100), values.size))
        return far


@dataclass(frozen=True)
class Zeroed(Change):
    fraction: float = 1.0

    def floats(self, values: Array, name: str, random: Generator) -> Array:
        return self.integers(_varied(values, random), name, random)

    def integers(self, values: Array, name: str, random: Generator) -> Array:
        return np.where(random.random(values.size) < self.fraction, 0, values)

    def keys(self, values: Array, name: str, random: Generator) -> Array:
        return np.where(random.random(values.size) < self.fraction, values.min(), values)


@dataclass(frozen=True)
class Repeated(Change):
    """Few values, on which arithmetic is exact, so that ties are ties in any order."""

    distinct: int

    def floats(self, values: Array, name: str, random: Generator) -> Array:
        few = np.array([2, 0.5, -1 if values.min() < 0 else 1])
        return random.choice(few[: self.distinct], values.size)

    def integers(self, values: Array, name: str, random: Generator) -> Array:
        return random.integers(1, self.distinct + 1, values.size)

    def keys(self, values: Array, name: str, random: Generator) -> Array:
        few = np.array([values.max(), *random.choice(values, self.distinct - 1)])
        return random.choice(few, values.size)


@dataclass(frozen=True)
class Near(Change):
    """Puts values at, just beside and well beside its array's boundaries, in equal runs."""

    boundaries: tuple[tuple[str, tuple[Number, ...]], ...]
    run: int = 1
    fraction: float = 0.75

    def floats(self, values: Array, name: str, random: Generator) -> Array:
        points = np.array(dict(self.boundaries).get(name, ()), np.float64)
        own = points.astype(values.dtype)
        beside = [np.nextafter(own, values.dtype.type(end)) for end in (np.inf, -np.inf)]
        pool = np.concatenate([np.outer(points, _FACTORS).ravel(), *beside], dtype=np.float64)
        pool = np.append(pool, [1e-3, -1e-3, 1, -1] * (0 in points))
        return self._mixed(_varied(values, random), pool, random)

    def integers(self, values: Array, name: str, random: Generator) -> Array:
        points = [int(point) for point in dict(self.boundaries).get(name, ()) if abs(point) < 2**64]
        near = [(point + step) % 2**64 for point in points for step in _STEPS]
        return self._mixed(values, np.array(near, np.uint64).astype(values.dtype), random)

    def keys(self, values: Array, name: str, random: Generator) -> Array:
        near = self.integers(values, name, random)
        return np.where((values.min() <= near) & (near <= values.max()), near, values)

    def _mixed(self, values: Array, pool: Array, random: Generator) -> Array:
        if not pool.size:
            return values
        runs = -(-values.size // self.run)
        drawn, taken = random.choice(pool, runs), random.random(runs) < self.fraction
        run_of = np.arange(values.size) // self.run
        return np.where(taken[run_of], drawn[run_of], values)


def _varied(values: Array, random: Generator) -> Array:
    """As doubles. An array of one value, as `fill` makes, would hide a mix-up of its elements."""
    wide = values.astype(np.float64)
    if (wide != wide[0]).any():
        return wide
    if wide[0] == 0 or not np.isfinite(wide[0]):
        return random.uniform(-1, 1, wide.size)
    return wide * random.uniform(0.5, 1, wide.size)


def _any_integers(like: Array, random: Generator) -> Array:
    return np.frombuffer(random.bytes(like.nbytes), like.dtype)


def _range_of(values: Array) -> int:
    return _RANGES.get(values.dtype.name, _FLOAT32_RANGE)
