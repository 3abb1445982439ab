"""A winner as a Python function. It checks a call as the launcher in C does, and its arrays too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

from tilewright.backends.interface.loader import Loader, Repeat
from tilewright.diagnostics import ConfigError
from tilewright.emit.emitted import Specialisation
from tilewright.export.arguments import Signature
from tilewright.export.implied import implied_readers
from tilewright.export.values import as_raw_kernels_see_it, scalar, typed
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.launcher.manifest import Interface, Source, names_used
from tilewright.problem.binding import count, launch_of
from tilewright.problem.expressions import Number, names_in

Path = Literal["tuned", "general"]
Spans = Mapping[str, tuple[int, int]]  # the addresses of each array's start and end


class Misfit(ValueError):
    """The call may be sound, but it is not of the form that this winner was made for."""


class _Choice(NamedTuple):
    source: Source
    launch: Launch
    assumes: Specialisation


@dataclass(frozen=True)
class _Sizes:
    """What follows from a call's scalars."""

    launch: Launch
    shapes: Mapping[str, tuple[int, ...]]
    offsets: Mapping[str, int]  # the scalars before each pointer
    least: Mapping[str, int]  # and from each pointer on
    local_bytes: int
    checked_bytes: int  # of dynamic shared memory, with which the kernel is known to do
    implied: Sequence[Number]
    choices: Sequence[_Choice]  # the versions that admit them, the nearest first


class Start(NamedTuple):
    """A call that has been checked, with the code that it gets."""

    path: Path
    source: Source
    values: Sequence[Any]  # for each of the interface's parameters
    launch: Launch
    spans: Spans
    is_borrowed: bool  # The library that lends an array knows nothing of our stream.


class TunedKernel:
    """Call it with the original's arguments in its order, and globals by name. It writes in place.

    `last_path` is "tuned" or "general" after a call, and None before the first.
    """

    def __init__(self, interface: Interface, device: Loader) -> None:
        self.last_path: Path | None = None
        self.interface, self.device = interface, device
        optional = [p for p in interface.parameters if p.default]
        self._initial = {p.name: np.array(p.default, p.type.value) for p in optional}
        self._defaults = {
            p.name: device.default_of(self._initial[p.name]) if p.is_array else p.default[0]
            for p in optional
        }
        self.signature = Signature(
            interface.name, interface.parameters, interface.arguments, self._defaults
        )
        numbered = [(at, p) for at, p in enumerate(interface.parameters) if not p.is_implied]
        self._scalars = [(at, p) for at, p in numbered if not p.is_array]
        self._arrays = [(at, p) for at, p in numbered if p.is_array]
        self._readers = implied_readers(interface)
        self._implied = [p.name for p in interface.parameters if p.is_implied]
        # Others, such as a time step, may change with every call without a cache miss.
        deciding = interface.formulas.behind({*interface.sizing_names(), *self._implied})
        for version in device.winner.versions:
            deciding |= version.names()
        self._optional = {p.name: (at, p) for at, p in numbered if p.default}
        self._deciding = {p.name: at for at, p in self._scalars if p.name in deciding}
        self._sizes = lru_cache(maxsize=4096)(self._work_out_sizes)

    def __repr__(self) -> str:
        winner = self.device.winner
        return f"<{self.signature}: variant {winner.variant}, {winner.basis} {winner.device}>"

    def __call__(self, /, *arguments: Any, **globals: Any) -> None:
        start = self.start(arguments, globals)
        self.run(start, wait=start.is_borrowed)
        self.last_path = start.path

    def run(self, start: Start, *, wait: bool) -> None:
        if all(start.launch.grid):
            self.device.run(start.source, start.values, start.launch, wait)

    def repeat(self, start: Start) -> tuple[Repeat | None, list[int]]:
        """For calls that differ from this one only in the floats whose places it gives too."""
        changing = [
            at
            for at, p in self._scalars
            if p.type in (Scalar.F32, Scalar.F64) and p.name not in self._deciding
        ]
        return self.device.repeat(start.source, start.values, start.launch, changing), changing

    def start(
        self, arguments: Sequence[Any], named: Mapping[str, Any], launch: Launch | None = None
    ) -> Start:
        """With a `launch`, the call is made as to `cupy.RawKernel`, and may raise `Misfit`."""
        values = self.signature.flattened(arguments, named)
        for at, parameter in self._scalars:
            values[at] = scalar(parameter, values[at])
        addresses, is_borrowed = self._adopt_arrays(values, is_raw=launch is not None)
        given = tuple((name, read(launch, values)) for name, read in self._readers if launch)
        sizes = self._sizes(given, *[values[at] for at in self._deciding.values()])
        if launch:
            _require_launch(launch, sizes)
        else:
            self.signature.check_local_sizes(arguments, sizes.local_bytes)
            self._require_known_launch(values)
        spans = {
            p.name: self._span(p, values[at], addresses[p.name], sizes)
            for at, p in self._arrays
            if p.name in addresses
        }
        values += sizes.implied
        for source, own, assumes in sizes.choices:
            if self._suits(assumes, spans, values):
                own = own if all(sizes.launch.grid) else sizes.launch
                return Start("tuned", source, values, own, spans, is_borrowed)
        general = self.device.winner.general
        return Start("general", general, values, sizes.launch, spans, is_borrowed)

    def _require_known_launch(self, values: Sequence[Any]) -> None:
        known = self.interface.launched_at
        for at, parameter in self._scalars if known else ():
            if known.get(name := parameter.name, values[at]) != values[at]:
                raise ValueError(
                    f"the grid was captured at `{name}` = {known[name]}, and is not known at "
                    f"{values[at]}: give it a formula in the config, or use `tilewright.Kernel`"
                )

    def _adopt_arrays(self, values: list[Any], *, is_raw: bool) -> tuple[dict[str, int], bool]:
        """Puts arrays of the declared types in `values`. Gives the addresses of those not null."""
        interface, addresses, is_borrowed = self.interface, {}, False
        for at, parameter in self._arrays:
            name, value = parameter.name, values[at]
            if is_raw and (value is None) != (interface.shapes[name] == ("0",)):
                raise Misfit(f"`{name}` is null in one call, and not in the other")
            if value is None and name in interface.nullable:
                continue
            array, address = self.device.memory.array(name, value, name in interface.written)
            is_borrowed |= array is not value
            if value is not self._defaults.get(name):
                array = as_raw_kernels_see_it(parameter, array) if is_raw else array
                values[at] = typed(parameter, array, address)
            addresses[name] = address
        return addresses, is_borrowed

    def _span(
        self, parameter: Parameter, array: Any, address: int, sizes: _Sizes
    ) -> tuple[int, int]:
        name, before = parameter.name, sizes.offsets[parameter.name] * array.itemsize
        room = self.device.memory.room_before(array) if before else None
        if room is not None and room < before:
            raise _no_room(parameter, room, before)
        if array.size < sizes.least[name]:
            offset = sizes.offsets[name]
            raise Misfit(
                f"`{name}` is too small: it has {array.size} elements, and these scalars "
                f"need {sizes.least[name]}, for the shape {list(sizes.shapes[name])}"
                + f" less the {offset} before the view"
                * bool(offset)
            )
        return address - before, address + array.nbytes

    def _work_out_sizes(self, given: Sequence[tuple[str, int]], *scalars: Number) -> _Sizes:
        interface = self.interface
        names = {**interface.constants, **dict(zip(self._deciding, scalars, strict=True))}
        names.update(given)
        shapes, offsets = {}, {}
        place = "the launch"

        def counted(text: str) -> int:
            return count(text, interface.formulas.values(names, names_in(text)))

        try:
            wanted = {*names_used(interface.launch, {}), *self._implied}
            names = interface.formulas.values(names, wanted)
            launch = launch_of(interface.launch, names)
            checked_bytes = self._usual_shared_bytes(names) if given else 0
            for array in (p for p in interface.parameters if p.is_array):
                place = f"the shape of `{array.name}`"
                axes = interface.shapes[array.name] if launch.blocks else ("0",)
                shape = list(map(counted, axes))
                shapes[array.name] = (*shape, *[array.components] * (array.components > 1))
                place = f"the offset of `{array.name}`"
                offset = counted(interface.offsets.get(array.name, "0")) if launch.blocks else 0
                if offset > prod(shape):
                    raise ConfigError(f"it is {offset}, and so lies beyond the shape {shape}")
                offsets[array.name] = offset * array.components
        except ConfigError as error:
            raise Misfit(f"{place}: {error}") from None
        local_bytes = launch.shared_bytes - count(interface.local_padding, names)
        choices = [
            choice
            for choice in self._choices(names, launch, shapes)
            if choice.assumes.offsets.items() <= offsets.items()
        ]
        least = {name: prod(shape) - offsets[name] for name, shape in shapes.items()}
        implied = [names[name] for name in self._implied]
        return _Sizes(launch, shapes, offsets, least, local_bytes, checked_bytes, implied, choices)

    def _usual_shared_bytes(self, names: Mapping[str, Number]) -> int:
        """As the config has them, where the call gives its own."""
        interface, text = self.interface, self.interface.launch.shared_bytes
        own = names_in(text).intersection(self._implied)
        others = {name: value for name, value in names.items() if name not in own}
        return count(text, interface.formulas.values({**interface.constants, **others}, own))

    def _choices(
        self, names: Mapping[str, Number], launch: Launch, shapes: Mapping[str, tuple[int, ...]]
    ) -> Iterator[_Choice]:
        winner = self.device.winner
        for version in sorted(winner.versions, key=lambda version: version.distance(names)):
            source, assumes = version.source or winner.general, version.assumes
            are_long = all(prod(shapes[name]) >= least for name, least in assumes.lengths.items())
            if are_long and assumes.launch in (None, launch) and assumes.admits(names):
                own = launch_of(source.launch, names) if source.launch else launch
                if not version.source or self.device.fits(source, own):
                    yield _Choice(source, own, assumes)

    def _suits(self, assumes: Specialisation, spans: Spans, values: Sequence[Any]) -> bool:
        if any(start % assumes.alignment for start, _ in spans.values()):
            return False
        assumed = map(self._optional.__getitem__, assumes.defaults)
        are_defaults = all(self._is_default(parameter, values[at]) for at, parameter in assumed)
        are_given = assumes.lengths.keys() <= spans.keys()
        are_as_assumed = are_defaults and are_given and spans.keys().isdisjoint(assumes.absent)
        return are_as_assumed and not overlap(spans, self.interface.written)

    def _is_default(self, parameter: Parameter, value: Any) -> bool:
        """A GPU's memory can't be compared without waiting for it."""
        if value is self._defaults[parameter.name]:
            return True
        initial = self._initial[parameter.name]
        is_on_host = isinstance(value, np.ndarray | int | float)
        return is_on_host and np.asarray(value, initial.dtype).tobytes() == initial.tobytes()


def overlap(spans: Spans, written: frozenset[str]) -> bool:
    """A span is a whole array, since data may lead the kernel beyond the configured shape."""
    return any(
        spans[output][0] < end and start < spans[output][1] and output != name
        for output in written & spans.keys()
        for name, (start, end) in spans.items()
    )


def _require_launch(launch: Launch, sizes: _Sizes) -> None:
    """A kernel with no dynamic shared memory takes no notice of how much it is given."""
    own, room = sizes.launch, sizes.local_bytes
    if (launch.grid, launch.block) != (own.grid, own.block) or 0 < room < launch.shared_bytes:
        raise Misfit(f"it is for the launch {own}")
    if own.shared_bytes < sizes.checked_bytes:
        raise Misfit(f"it was checked with {sizes.checked_bytes} bytes of shared memory")


def _no_room(parameter: Parameter, room: int, wanted: int) -> Misfit:
    name, element = parameter.name, parameter.type.size * parameter.components
    return Misfit(
        f"`{name}` starts {room // element} elements into its allocation, but has the offset "
        f"{wanted // element}: pass a view that leaves as many before it, "
        f"as `{name}[{wanted // element}:]` does"
    )
