"""Turns flat parameters into a kernel's own arguments and globals, as its host code would.

launch_convention.hpp does the same for a launcher in C++.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from tilewright.backends.cuda.device.textures import Description, DeviceTexture, describe
from tilewright.ir import Parameter
from tilewright.ir.convention import Convention, Field, Record

Values = Mapping[str, Any]  # by parameter

_TEXTURES_KEPT = 8
_HOST_TO_DEVICE = 1


class HostCode:
    """For one loaded module, whose globals and textures all its launches share."""

    def __init__(
        self, module: Any, convention: Convention, parameters: Sequence[Parameter]
    ) -> None:
        import cupy

        self._cupy, self._convention = cupy, convention
        self._parameters = {parameter.name: parameter for parameter in parameters}
        self._globals = {one.symbol: module.get_global(one.symbol) for one in convention.globals}
        self._untouched = {one.symbol for one in convention.globals if one.is_initialised}
        self._textures: dict[tuple[str, Description], DeviceTexture] = {}  # the latest last
        self._lock, self._ended = Lock(), cupy.cuda.Event(disable_timing=True)
        self._captured: list[object] = []  # what a graph may still need
        self._is_capturing = False
        self._copies_back: list[Callable[[], None]] = []
        fields = [field for record in convention.arguments for field in record.fields]
        self._has_state = bool(convention.globals) or any(field.texture for field in fields)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A launch on another stream must not change the globals while this one reads them."""
        stream = self._cupy.cuda.get_current_stream()
        with self._lock:
            self._is_capturing = self._has_state and stream.is_capturing()
            takes_turns = self._has_state and not self._is_capturing
            if takes_turns:
                stream.wait_event(self._ended)
            try:
                yield
            finally:
                if takes_turns:
                    self._ended.record(stream)

    def set_up(self, values: Values, at_default: Collection[str]) -> tuple[Any, ...]:
        """Queues what the launch needs, and gives its arguments."""
        self._copies_back = []
        for record in self._convention.globals:
            is_default = all(field.parameter in at_default for field in record.fields)
            if self._is_capturing or not (is_default and record.symbol in self._untouched):
                self._untouched.discard(record.symbol)
                self._set_global(record, values)
        return tuple(self._argument(record, values) for record in self._convention.arguments)

    def copy_back(self) -> None:
        for copy in self._copies_back:
            copy()

    def _argument(self, record: Record, values: Values) -> Any:
        """CuPy passes an array of one record by value."""
        image = self._image(record, values)
        for field in (field for field in record.fields if field.copied_bytes):
            table = values[field.parameter].get().tobytes()[: field.copied_bytes]
            image[field.offset : field.offset + len(table)] = table
        return np.frombuffer(image, f"V{record.size}")

    def _set_global(self, record: Record, values: Values) -> None:
        start, cuda = self._globals[record.symbol], self._cupy.cuda
        if not all(field.copied_bytes for field in record.fields):
            image = np.frombuffer(self._image(record, values), np.uint8)
            self._captured += [image] * self._is_capturing
            copy = start.ptr, image.ctypes.data, record.size, _HOST_TO_DEVICE
            cuda.runtime.memcpyAsync(*copy, cuda.get_current_stream().ptr)
        for field in (field for field in record.fields if field.copied_bytes):
            place, array = start + field.offset, values[field.parameter]
            if size := 0 if array is None else min(field.copied_bytes, array.nbytes):
                place.copy_from_device_async(array.data, size)
                if field.is_written:
                    self._copies_back.append(
                        partial(array.data.copy_from_device_async, place, size)
                    )

    def _image(self, record: Record, values: Values) -> bytearray:
        """With no array's contents yet."""
        image = bytearray(record.size)
        for field in (field for field in record.fields if not field.copied_bytes):
            parameter, value = self._parameters[field.parameter], values[field.parameter]
            if field.texture:
                value = self._texture(field, values).handle
            elif parameter.is_array:
                value = 0 if value is None else value.data.ptr
            spelt = np.array(value, np.uint64 if parameter.is_array else parameter.type.value)
            image[field.offset : field.offset + spelt.nbytes] = spelt.tobytes()
        return image

    def _texture(self, field: Field, values: Values) -> DeviceTexture:
        assert field.texture
        array = values[field.parameter]
        description = describe(field.texture, self._parameters[field.parameter], values)
        key = field.parameter, description
        texture = self._textures.pop(key, None) or DeviceTexture(description)
        self._textures[key] = texture
        if self._is_capturing:
            self._captured.append(texture)
        elif len(self._textures) > _TEXTURES_KEPT + len(self._parameters):
            self._ended.synchronize()
            del self._textures[next(iter(self._textures))]
        texture.copy_from(array)
        if field.is_written:
            self._copies_back.append(partial(texture.copy_to, array))
        return texture
