"""A winner as a Python function. It checks a call as the launcher in C does, and its arrays too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

from tilewright.backends.interface.loader import Loader
from tilewright.diagnostics import ConfigError
from tilewright.emit.emitted import Specialisation
from tilewright.export.arguments import Signature
from tilewright.ir import Launch, Parameter
from tilewright.ir.structs import holds_records, layout
from tilewright.launcher.manifest import Interface, Source, names_used
from tilewright.problem.binding import convert, count, launch_of
from tilewright.problem.expressions import Number, names_in


class _Choice(NamedTuple):
    source: Source
    launch: Launch
    assumes: Specialisation


@dataclass(frozen=True)
class _Sizes:
    """What follows from a call's scalars."""

    launch: Launch
    shapes: Mapping[str, tuple[int, ...]]
    nbytes: Mapping[str, int]
    offsets: Mapping[str, int]  # the scalars before each pointer
    local_bytes: int
    choices: Sequence[_Choice]  # the versions that admit them, the nearest first


class TunedKernel:
    """Call it with the original's arguments in its order, and globals by name. It writes in place.

    `last_path` is "tuned" or "general" after a call, and None before the first.
    """

    def __init__(self, interface: Interface, device: Loader) -> None:
        self.last_path: Literal["tuned", "general"] | None = None
        self._interface, self._device = interface, device
        optional = [p for p in interface.parameters if p.default]
        self._initial = {p.name: np.array(p.default, p.type.value) for p in optional}
        self._defaults = {
            p.name: device.copy_of(self._initial[p.name]) if p.is_array else p.default[0]
            for p in optional
        }
        self._signature = Signature(interface, self._defaults)
        numbered = list(enumerate(interface.parameters))
        self._scalars = [(at, p) for at, p in numbered if not p.is_array]
        self._arrays = [(at, p, np.dtype(p.type.value)) for at, p in numbered if p.is_array]
        # Others, such as a time step, may change with every call without a cache miss.
        deciding = interface.formulas.behind(interface.sizing_names())
        for version in device.winner.versions:
            deciding |= version.names()
        self._optional = {p.name: (at, p) for at, p in numbered if p.default}
        self._deciding = {p.name: at for at, p in self._scalars if p.name in deciding}
        self._sizes = lru_cache(maxsize=4096)(self._work_out_sizes)

    def __repr__(self) -> str:
        winner = self._device.winner
        return f"<{self._signature}: variant {winner.variant}, {winner.basis} {winner.device}>"

    def __call__(self, /, *arguments: Any, **globals: Any) -> None:
        values = self._signature.flattened(arguments, globals)
        for at, parameter in self._scalars:
            values[at] = _scalar(parameter, values[at])
        sizes = self._sizes(*[values[at] for at in self._deciding.values()])
        self._signature.check_local_sizes(arguments, sizes.local_bytes)
        # The library that lends an array knows nothing of our stream, so the call must wait.
        spans, borrowed = {}, False
        for at, parameter, dtype in self._arrays:
            name, value = parameter.name, values[at]
            if value is None and name in self._interface.nullable:
                continue
            array, address = self._device.array(name, value, name in self._interface.written)
            borrowed |= array is not value
            before = sizes.offsets[name] * dtype.itemsize
            if before and (room := self._device.room_before(array)) is not None and room < before:
                raise _no_room(parameter, room, before)
            if parameter.members and value is not self._defaults.get(name):
                array = _as_words(parameter, array)
            _check_array(name, array, address, dtype, sizes)
            values[at] = array
            spans[name] = address - before, address + array.size * dtype.itemsize
        chosen = next((c for c in sizes.choices if self._suits(c.assumes, spans, values)), None)
        if all(sizes.launch.grid):
            source, launch = chosen[:2] if chosen else (self._device.winner.general, sizes.launch)
            self._device.run(source, values, launch, wait=borrowed)
        self.last_path = "tuned" if chosen else "general"

    def _work_out_sizes(self, *scalars: Number) -> _Sizes:
        interface = self._interface
        names = {**interface.constants, **dict(zip(self._deciding, scalars, strict=True))}
        shapes, nbytes, offsets = {}, {}, {}
        place = "the launch"

        def counted(text: str) -> int:
            return count(text, interface.formulas.values(names, names_in(text)))

        try:
            names = interface.formulas.values(names, names_used(interface.launch, {}))
            launch = launch_of(interface.launch, names)
            for array in (p for p in interface.parameters if p.is_array):
                place = f"the shape of `{array.name}`"
                axes = interface.shapes[array.name] if launch.blocks else ("0",)
                shape = list(map(counted, axes))
                shapes[array.name] = (*shape, *[array.components] * (array.components > 1))
                nbytes[array.name] = prod(shapes[array.name]) * array.type.size
                place = f"the offset of `{array.name}`"
                offset = counted(interface.offsets.get(array.name, "0")) if launch.blocks else 0
                if offset > prod(shape):
                    raise ConfigError(f"it is {offset}, and so lies beyond the shape {shape}")
                offsets[array.name] = offset * array.components
        except ConfigError as error:
            raise ValueError(f"{place}: {error}") from None
        local_bytes = launch.shared_bytes - count(interface.local_padding, names)
        choices = [
            choice
            for choice in self._choices(names, launch, shapes)
            if choice.assumes.offsets.items() <= offsets.items()
        ]
        return _Sizes(launch, shapes, nbytes, offsets, local_bytes, choices)

    def _choices(
        self, names: Mapping[str, Number], launch: Launch, shapes: Mapping[str, tuple[int, ...]]
    ) -> Iterator[_Choice]:
        winner = self._device.winner
        for version in sorted(winner.versions, key=lambda version: version.distance(names)):
            source, assumes = version.source or winner.general, version.assumes
            are_long = all(prod(shapes[name]) >= least for name, least in assumes.lengths.items())
            if are_long and assumes.launch in (None, launch) and assumes.admits(names):
                own = launch_of(source.launch, names) if source.launch else launch
                if not version.source or self._device.fits(source, own):
                    yield _Choice(source, own, assumes)

    def _suits(
        self, assumes: Specialisation, spans: Mapping[str, tuple[int, int]], values: Sequence[Any]
    ) -> bool:
        """A span is a whole array, since data may lead the kernel beyond the configured shape."""
        outputs = self._interface.written & spans.keys()
        for name, (start, end) in spans.items():
            if start % assumes.alignment:
                return False
            for output in outputs:
                if spans[output][0] < end and start < spans[output][1] and output != name:
                    return False
        assumed = map(self._optional.__getitem__, assumes.defaults)
        are_defaults = all(self._is_default(parameter, values[at]) for at, parameter in assumed)
        are_given = assumes.lengths.keys() <= spans.keys()
        return are_defaults and are_given and spans.keys().isdisjoint(assumes.absent)

    def _is_default(self, parameter: Parameter, value: Any) -> bool:
        """A GPU's memory can't be compared without waiting for it."""
        if value is self._defaults[parameter.name]:
            return True
        initial = self._initial[parameter.name]
        is_on_host = isinstance(value, np.ndarray | int | float)
        return is_on_host and np.asarray(value, initial.dtype).tobytes() == initial.tobytes()


def _scalar(parameter: Parameter, value: Any) -> Number:
    if isinstance(value, (np.generic, np.ndarray)) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (int, float)):
        raise TypeError(f"`{parameter.name}` must be a number, not {type(value).__name__}")
    try:
        return convert(parameter, value)
    except ConfigError as error:
        raise ValueError(str(error)) from None
    except OverflowError:
        raise ValueError(f"`{parameter.name}` is too large for {parameter.type.c_name}") from None


def _as_words(parameter: Parameter, array: Any) -> Any:
    """Raw bytes will do as well, as most GPU libraries have no records."""
    if array.dtype != np.uint8 and not holds_records(array.dtype, parameter):
        raise TypeError(f"`{parameter.name}` must hold {layout(parameter)}, not {array.dtype}")
    if not array.flags.c_contiguous or array.nbytes % parameter.type.size:
        raise ValueError(f"`{parameter.name}` must be C-contiguous, and hold whole records")
    return array.reshape(-1).view(parameter.type.value)


def _no_room(parameter: Parameter, room: int, wanted: int) -> ValueError:
    name, element = parameter.name, parameter.type.size * parameter.components
    return ValueError(
        f"`{name}` starts {room // element} elements into its allocation, but has the offset "
        f"{wanted // element}: pass a view that leaves as many before it, "
        f"as `{name}[{wanted // element}:]` does"
    )


def _check_array(name: str, array: Any, address: int, dtype: np.dtype[Any], sizes: _Sizes) -> None:
    if array.dtype != dtype:
        raise TypeError(f"`{name}` must have dtype {dtype}, not {array.dtype}")
    if not array.flags.c_contiguous:
        raise ValueError(f"`{name}` must be C-contiguous, not a strided or transposed view")
    if (array.size + sizes.offsets[name]) * dtype.itemsize < sizes.nbytes[name]:
        shape, offset = sizes.shapes[name], sizes.offsets[name]
        raise ValueError(
            f"`{name}` is too small: it has {array.size} elements, and these scalars "
            f"need {prod(shape) - offset}, for the shape {list(shape)}"
            + f" less the {offset} before the view"
            * bool(offset)
        )
    if address % dtype.itemsize and array.size:
        raise ValueError(f"`{name}` must be aligned to its elements of {dtype.itemsize} bytes")
