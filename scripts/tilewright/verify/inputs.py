"""The contents of a kernel's arrays: from a file, a fill, or a seeded draw."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilewright.diagnostics import ConfigError
from tilewright.emulator.memory import Array, Pointer, allocate, allocate_repeating, is_float
from tilewright.ir import Kernel, Parameter, Problem, Scalar
from tilewright.problem.binding import array_specs, bind, defaulted, shapes, typed_names
from tilewright.problem.expressions import evaluate, evaluate_integer
from tilewright.problem.spec import ArraySpec, KernelSpec
from tilewright.verify.cases import with_its_type
from tilewright.verify.room import COPIES_IN_A_CHECK, NoRoom, require_room
from tilewright.verify.structs import as_words, fill_members, parts_of

Arguments = dict[str, Array | np.generic | Pointer]  # in the order of the kernel's parameters

_CHUNK = 1 << 18  # elements drawn at once
_PATTERN = 251 * 4096  # elements: whole pages of any type, and no power of two
_MOST_PATTERNS = 50_000  # Each is a mapping, of which Linux gives a process 65,530.


def arguments_of(problem: Problem, arrays: Mapping[str, Array]) -> Arguments:
    """`arrays` are whole, and may be on any device."""

    def argument(parameter: Parameter) -> Any:
        if not parameter.is_array:
            return np.dtype(parameter.type.value).type(problem.scalars[parameter.name])
        offset = (
            None if parameter.name in problem.absent else problem.offsets.get(parameter.name, 0)
        )
        return arrays[parameter.name] if offset == 0 else Pointer(arrays[parameter.name], offset)

    return {parameter.name: argument(parameter) for parameter in problem.kernel.parameters}


def as_passed(arguments: Arguments) -> list[Any]:
    """For compiled code, which takes a view or None where the emulator takes a `Pointer`."""
    return [it.view() if isinstance(it, Pointer) else it for it in arguments.values()]


def constant_arrays(problem: Problem) -> set[str]:
    return {p.name for p in problem.kernel.parameters if p.is_array and p.is_const}


@dataclass(frozen=True)
class Inputs:
    """How to make the arrays at one size. `scalars` stand in for the configured ones."""

    kernel: Kernel
    spec: KernelSpec
    seed: tuple[int, ...]
    scalars: Mapping[str, int]

    @property
    def problem(self) -> Problem:
        return bind(self.kernel, self.spec, self.scalars)

    @property
    def parameters(self) -> list[Parameter]:
        return [parameter for parameter in self.kernel.parameters if parameter.is_array]

    @property
    def array_bytes(self) -> dict[str, int]:
        sizes = self.problem.sizes
        return {p.name: sizes[p.name] * p.type.size for p in self.parameters}

    @property
    def bytes(self) -> int:
        return sum(self.array_bytes.values())

    def arrays(self, *, repeating: bool = False) -> dict[str, Array]:
        """With `repeating`, a drawn array repeats a few megabytes and takes no more memory."""
        self._require_room(repeating)
        shape_of = shapes(self.kernel, self.spec, self.scalars)
        return {p.name: self._array(p, shape_of[p.name], repeating) for p in self.parameters}

    def array(self, parameter: Parameter) -> Array:
        shape = shapes(self.kernel, self.spec, self.scalars)[parameter.name]
        return self._array(parameter, shape, repeating=False)

    def given(self, array: str) -> ArraySpec:
        return array_specs(self.kernel, self.spec)[array]

    def is_left_open(self, parameter: Parameter) -> bool:
        """Whether this is an integer array whose contents the config doesn't give."""
        given = self.given(parameter.name)
        all_floats = all(kind.type.is_float for kind in parameter.members or (parameter,))
        has_contents = given.file or given.fill or given.range or self._keeps_default(parameter)
        return not (all_floats or has_contents or given.absent)

    def is_uniform(self, parameter: Parameter) -> bool:
        """Whether the config gives all its elements one value."""
        given = self.given(parameter.name)
        if not given.file:
            return given.fill is not None
        shape = shapes(self.kernel, self.spec, self.scalars)[parameter.name]
        parts = parts_of(parameter, self._load(parameter, shape))
        return all(part.size and part.min() == part.max() for part in parts)

    def has_rule(self, parameter: Parameter) -> bool:
        """Whether `rule` is all that there is to its contents."""
        is_stored = self._keeps_default(parameter) or self.given(parameter.name).file
        return not (is_stored or parameter.members)

    def rule(self, parameter: Parameter) -> float | tuple[float, float]:
        """The value that fills it, or the range that it is drawn from."""
        given = self.given(parameter.name)
        if given.fill is not None or self.is_left_open(parameter):
            return self._number(parameter, "fill", given.fill or "0")
        return self._range(parameter, given.range or ("-1", "1"))

    def random(self, parameter: Parameter) -> np.random.Generator:
        return np.random.default_rng([*self.seed, zlib.crc32(parameter.name.encode())])

    def _require_room(self, repeating: bool) -> None:
        sizes = self.array_bytes
        if not repeating:
            require_room(sizes, COPIES_IN_A_CHECK)
            return
        whole = [p.name for p in self.parameters if p.members or self.given(p.name).file]
        require_room({name: sizes[name] for name in whole}, 1)
        if sum(self.problem.sizes.values()) > _MOST_PATTERNS * _PATTERN:
            raise NoRoom(sizes, "not even a sample of its blocks can be run")

    def _array(self, parameter: Parameter, shape: tuple[int, ...], repeating: bool) -> Array:
        dtype = np.dtype(parameter.type.value)
        array = allocate(shape, dtype)
        if self._keeps_default(parameter):
            array.reshape(-1)[...] = parameter.default
        elif self.given(parameter.name).file:
            array[...] = self._load(parameter, shape)
        elif parameter.members:
            fill_members(array, parameter, self._fill)
        elif repeating and array.size > _PATTERN:
            return allocate_repeating(shape, self._fill(parameter, np.empty(_PATTERN, dtype)))
        else:
            self._fill(parameter, array.reshape(-1))
        return array

    def _keeps_default(self, parameter: Parameter) -> bool:
        return parameter.name in defaulted(self.kernel, self.spec)

    def _fill(self, parameter: Parameter, flat: Array) -> Array:
        if not flat.size:  # Its range may be empty too.
            return flat
        if isinstance(rule := self.rule(parameter), tuple):
            random = self.random(parameter)
            for start in range(0, flat.size, _CHUNK):
                part = flat[start : start + _CHUNK]
                part[...] = _draw(random, *rule, part)
        else:
            flat[...] = rule
        return flat

    def _range(self, parameter: Parameter, texts: tuple[str, str]) -> tuple[float, float]:
        low = self._number(parameter, "range", texts[0])
        high = self._number(parameter, "range", texts[1], excluded=True)
        if not (low < high and isfinite(high - low)):
            raise ConfigError(
                f"arrays.{parameter.name}.range: [{low}, {high}] must be finite and not empty",
                hint="The high end is excluded.",
            )
        return low, high

    def _number(self, parameter: Parameter, key: str, text: str, excluded: bool = False) -> float:
        names, kind = typed_names(self.kernel, self.spec, self.scalars), parameter.type
        try:
            value = evaluate(text, names) if kind.is_float else evaluate_integer(text, names)
        except ConfigError as error:
            raise ConfigError(f"arrays.{parameter.name}.{key}: {error}") from None
        if not _fits(value, kind, excluded):
            raise ConfigError(f"arrays.{parameter.name}.{key}: {kind.c_name} can't hold {value}")
        return value

    def _load(self, parameter: Parameter, shape: tuple[int, ...]) -> Array:
        """At other sizes, each axis of the file is cut short or repeated."""
        values = self._read(parameter, shapes(self.kernel, self.spec)[parameter.name])
        if values.shape == shape:
            return values
        if not values.size:
            return np.zeros(shape, values.dtype)
        places = (np.arange(new) % old for new, old in zip(shape, values.shape, strict=True))
        fitted: Array = values[np.ix_(*places)]
        return fitted

    def _read(self, parameter: Parameter, shape: tuple[int, ...]) -> Array:
        file = self.given(parameter.name).file
        assert file
        subject = f"arrays.{parameter.name}.file: {file}"
        try:
            values = with_its_type(np.lib.format.open_memmap(file, mode="r"))
        except OSError as error:
            raise ConfigError(f"{subject}: {error.strerror}") from None
        except ValueError as error:
            raise ConfigError(f"{subject} is not a whole .npy file of numbers: {error}") from None
        if parameter.members:
            return as_words(values, parameter, shape, subject)
        if values.dtype.name != parameter.type.value:
            raise ConfigError(
                f"{subject} holds {values.dtype.name}, but the kernel takes {parameter.type.value}",
                hint=f"Save it with `.astype(numpy.{parameter.type.value})`.",
            )
        if values.shape != shape:
            raise ConfigError(
                f"{subject} has the shape {values.shape}, but the config says {shape}"
            )
        return values


def _fits(value: float, kind: Scalar, excluded: bool) -> bool:
    if kind.is_float:
        number = np.dtype(kind.value).type  # NumPy has no `finfo` for bfloat16.
        return not isfinite(value) or abs(value) <= float(np.nextafter(number(inf), number(0)))
    low, high = kind.limits
    return low <= value <= high + excluded


def highest_below(dtype: np.dtype[Any], low: float, high: float) -> Any:
    """Rounding a draw to a narrower type must not reach the excluded end."""
    return np.nextafter(dtype.type(high), dtype.type(low))


def _draw(random: np.random.Generator, low: float, high: float, like: Array) -> NDArray[np.generic]:
    if not is_float(like):
        return random.integers(int(low), int(high), like.size, dtype=like.dtype)
    highest = highest_below(like.dtype, low, high)
    drawn: Array = np.minimum(random.uniform(low, high, like.size).astype(like.dtype), highest)
    return drawn
