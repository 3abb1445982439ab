"""The host's own memory, with NumPy's arrays and those that other libraries lend."""

import ctypes
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from tilewright.backends.host.processor import processor_model
from tilewright.backends.interface.memory import HostArray, Memory


@dataclass(frozen=True)
class HostMemory(Memory):
    dlpack_types = (1, 3)  # plain, and pinned for a GPU

    @classmethod
    def numbered(cls, number: int) -> Self:
        return cls()

    @property
    def model(self) -> str:
        return processor_model()

    def array(self, name: str, value: Any, written: bool) -> tuple[Any, int]:
        array = value if isinstance(value, np.ndarray) else self._borrow(name, value)
        if written and not array.flags.writeable:
            raise ValueError(f"`{name}` is read-only, but the kernel writes to it")
        return array, array.ctypes.data

    def room_before(self, array: Any) -> int | None:
        owner = array
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        return array.ctypes.data - owner.ctypes.data if owner.flags.owndata else None

    def copy_of(self, values: HostArray) -> Any:
        return values.copy()

    def contents(self, array: Any, before: int, count: int) -> HostArray:
        start = array.ctypes.data - before * array.itemsize
        raw = (ctypes.c_char * (count * array.itemsize)).from_address(start)
        values: HostArray = np.frombuffer(raw, np.uint8).view(array.dtype)
        return values

    def _borrow(self, name: str, value: Any) -> HostArray:
        place = getattr(value, "__dlpack_device__", None)
        if not place or place()[0] not in self.dlpack_types:
            kind = type(value).__name__ + " on a GPU" * bool(place)
            raise TypeError(f"`{name}` must be a NumPy array or a CPU tensor, not {kind}")
        try:
            # NumPy takes what older PyTorch lends through DLPack as read-only.
            view = value.detach().numpy() if hasattr(value, "data_ptr") else np.from_dlpack(value)
            return cast(HostArray, view)
        except (BufferError, RuntimeError, TypeError) as error:
            raise TypeError(f"`{name}` can't be used as a NumPy array: {error}") from None
