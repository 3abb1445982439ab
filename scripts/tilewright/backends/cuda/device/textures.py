"""Makes the texture or surface that a kernel expects from a plain array, as its host code would.

launch_convention.hpp does the same for a launcher in C++.
"""

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tilewright.ir import Parameter
from tilewright.ir.convention import FETCHES, SURFACE, Texture

# As in CUDA's driver_types.h and texture_types.h.
_ARRAY, _LINEAR, _PITCHED = 0, 2, 3
_KINDS = {"i": 0, "u": 1, "f": 2}
_LAYERED, _SURFACE = 1, 2
_WRAP, _CLAMP, _MIRROR, _BORDER = range(4)
# What every GPU accepts of a texture that lies in plain memory.
_START_BYTES, _PITCH_BYTES, _MOST_ROWS = 512, 32, 65000


class Unfit(ValueError):
    """No texture can be made of these arguments."""


class Description(NamedTuple):
    """Calls with equal ones can share a texture."""

    fetch: str
    dtype: np.dtype[Any]
    components: int
    extent: tuple[int, ...]  # in texels, x first
    addresses: tuple[int, ...]
    is_linear: bool
    is_normalized: bool
    start: int  # of the caller's memory, if the texture can lie there; else 0

    @property
    def row_bytes(self) -> int:
        return self.extent[0] * self.components * self.dtype.itemsize


def describe(texture: Texture, texels: Parameter, values: Mapping[str, Any]) -> Description:
    array, dtype, fetch = values[texels.name], np.dtype(texels.type.value), texture.fetch
    texel_bytes, length = dtype.itemsize * texels.components, getattr(array, "size", 0)
    if fetch == SURFACE:
        width, rest = divmod(int(values[texture.width]), texel_bytes)
        extent: tuple[int, ...] = (width * (not rest), length // max(width * texels.components, 1))
    else:
        extent = tuple(int(values[getattr(texture, axis)]) for axis in FETCHES[fetch])
    if min(extent) < 1 or prod(extent) * texels.components > length:
        size = " by ".join(map(str, extent))
        raise Unfit(f"`{texels.name}` has {length} elements, which make no texture of {size}")
    is_normalized = bool(values.get(texture.is_normalized))
    modes = (_WRAP, _MIRROR, _BORDER) if is_normalized else (_BORDER,)
    asked = (values.get(name) for name in (texture.address_x, texture.address_y, texture.address_z))
    addresses = tuple(int(mode) if mode in modes else _CLAMP for mode in asked)  # type: ignore[arg-type]
    is_linear = bool(values.get(texture.is_linear)) and dtype.kind == "f"
    if fetch == "tex1Dfetch":
        addresses, is_linear, is_normalized = (_CLAMP,) * 3, False, False
    has_pitch = extent[0] * texel_bytes % _PITCH_BYTES == 0 and extent[-1] <= _MOST_ROWS
    can_stay = fetch == "tex1Dfetch" or (fetch == "tex2D" and has_pitch)
    start = array.data.ptr if can_stay and array.data.ptr % _START_BYTES == 0 else 0
    settings = addresses, is_linear, is_normalized
    return Description(fetch, dtype, texels.components, extent, *settings, start)


class DeviceTexture:
    """A texture or a surface on the current device. `handle` is what the kernel takes."""

    def __init__(self, description: Description) -> None:
        import cupy
        from cupy.cuda import texture

        self._description = it = description
        bits = [8 * it.dtype.itemsize * (channel < it.components) for channel in range(4)]
        channels = texture.ChannelFormatDescriptor(*bits, _KINDS[it.dtype.kind])
        self._copy: Any = None
        if it.start:  # A texture that is kept must not keep the caller's array from being freed.
            memory = cupy.cuda.UnownedMemory(it.start, it.row_bytes, None)
            array = cupy.ndarray(1, it.dtype, cupy.cuda.MemoryPointer(memory, 0))
        if it.fetch == "tex1Dfetch":
            if not it.start:
                self._copy = array = cupy.empty(it.extent[0] * it.components, it.dtype)
            place = {"arr": array, "chDesc": channels, "sizeInBytes": it.row_bytes}
            resource = texture.ResourceDescriptor(_LINEAR, **place)
        elif it.start:
            place = {"arr": array, "chDesc": channels, "pitchInBytes": it.row_bytes}
            place |= {"width": it.extent[0], "height": it.extent[1]}
            resource = texture.ResourceDescriptor(_PITCHED, **place)
        else:
            flags = {"tex2DLayered": _LAYERED, SURFACE: _SURFACE}.get(it.fetch, 0)
            self._copy = texture.CUDAarray(channels, *it.extent, flags=flags)
            resource = texture.ResourceDescriptor(_ARRAY, cuArr=self._copy)
        if it.fetch == SURFACE:
            self._object = texture.SurfaceObject(resource)
        else:
            sampling = {"filterMode": int(it.is_linear), "normalizedCoords": int(it.is_normalized)}
            settings = texture.TextureDescriptor(it.addresses, **sampling)
            self._object = texture.TextureObject(resource, settings)
        self.handle: int = self._object.ptr

    def copy_from(self, array: Any) -> None:
        if self._description.start:
            return
        if self._description.fetch == "tex1Dfetch":
            self._copy.data.copy_from_device_async(array.data, self._copy.nbytes)
        else:
            self._copy.copy_from(self._rows(array))

    def copy_to(self, array: Any) -> None:
        self._copy.copy_to(self._rows(array))

    def _rows(self, array: Any) -> Any:
        width, *others = self._description.extent
        shape = *reversed(others), width * self._description.components
        return array.reshape(-1)[: prod(shape)].reshape(shape)
