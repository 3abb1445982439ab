"""Borrows another library's array. CuPy ignores that one is read-only, so this looks for it."""

import ctypes
from contextlib import suppress
from typing import Any

_VERSIONED = b"dltensor_versioned"
_FLAGS_OFFSET, _READ_ONLY = 24, 1  # in DLManagedTensorVersioned
_is_named = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Loan:
    """Give it to `cupy.from_dlpack` in the array's place, and then read `is_read_only`."""

    def __init__(self, array: Any) -> None:
        self._array, self.is_read_only = array, False
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._array.__dlpack__(**options)
        if _is_named(capsule, _VERSIONED):
            flags = ctypes.c_uint64.from_address(_address_in(capsule, _VERSIONED) + _FLAGS_OFFSET)
            self.is_read_only = bool(flags.value & _READ_ONLY)
        else:  # The older capsule has no flags. JAX, which uses it, says so in this way.
            with suppress(AttributeError, KeyError, RuntimeError, TypeError):
                self.is_read_only = self._array.__cuda_array_interface__["data"][1]
        return capsule
