"""Textures, after CuPy's `texture.pyx` and the rules of `cudaCreateTextureObject`.

A handle is the address of a `tw_Texture` or `tw_Surface`, which the emulator samples in software.
"""

import struct
from types import SimpleNamespace

import numpy as np

from cupy import _context
from cupy._arrays import asarray, empty

_ARRAY, _LINEAR, _PITCHED = 0, 2, 3
_SURFACE = 2


def _require(holds, what):
    if not holds:
        raise _context.CUDARuntimeError(f"cudaErrorInvalidValue: {what}")


def ChannelFormatDescriptor(x, y, z, w, f):
    bits = [size for size in (x, y, z, w) if size]
    _require(len(bits) in (1, 2, 4) and set(bits) == {x}, "the channels")
    return SimpleNamespace(dtype=np.dtype(f"{'iuf'[f]}{x // 8}"), count=len(bits))


class CUDAarray:
    def __init__(self, desc, width, height=0, depth=0, flags=0):
        self.desc, self.extent, self.flags = desc, (width, height, depth), flags
        self.texels = empty((*filter(None, (depth, height)), desc.count * width), desc.dtype)

    def copy_from(self, in_arr):
        with _context.working("copy"):
            self.texels.set(in_arr.get())

    def copy_to(self, out_arr):
        with _context.working("copy"):
            out_arr.set(self.texels.get())


class ResourceDescriptor:
    def __init__(
        self, restype, cuArr=None, arr=None, chDesc=None, sizeInBytes=0, width=0, height=0,
        pitchInBytes=0,
    ):  # fmt: skip
        self.array, self.desc = cuArr, cuArr.desc if restype == _ARRAY else chDesc
        self.texels = cuArr.texels if restype == _ARRAY else arr
        self.texel_bytes = self.desc.count * self.desc.dtype.itemsize
        _require(self.texels.data.ptr % 512 == 0, "textureAlignment")
        if restype == _PITCHED:
            _require(pitchInBytes % 32 == 0, "texturePitchAlignment")
            assert pitchInBytes == width * self.texel_bytes, "the sampler knows no padding"
        width = sizeInBytes // self.texel_bytes if restype == _LINEAR else width
        self.extent = cuArr.extent if restype == _ARRAY else (width, height, 0)


def TextureDescriptor(addressModes, filterMode=0, normalizedCoords=0):
    return SimpleNamespace(modes=addressModes, linear=filterMode, normalized=normalizedCoords)


class _Handle:
    def __init__(self, resource, layout, *values):
        packed = struct.pack(layout, resource.texels.data.ptr, *values)
        self._kept = resource, asarray(np.frombuffer(packed, np.uint8))
        self.ptr = self._kept[1].data.ptr


class TextureObject(_Handle):
    def __init__(self, resource, it):
        _require(resource.desc.dtype.kind == "f" or not it.linear, "only floats are filtered")
        _context.log.append("texture")
        super().__init__(resource, "P6i2?6x", *resource.extent, *it.modes, it.linear, it.normalized)


class SurfaceObject(_Handle):
    def __init__(self, resource):
        _require(resource.array.flags & _SURFACE, "cudaArraySurfaceLoadStore")
        super().__init__(resource, "Pi4x", resource.extent[0] * resource.texel_bytes)
