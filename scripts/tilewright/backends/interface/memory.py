"""The memory of one device, in which a Python caller's arrays lie."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self

import numpy as np

HostArray = np.ndarray[Any, Any]


class Memory(ABC):
    """Two that are equal belong to the same device."""

    dlpack_types: ClassVar[tuple[int, ...]]  # by which other libraries name this kind of memory

    @classmethod
    @abstractmethod
    def numbered(cls, number: int) -> Self:
        """That of the device which DLPack gives this number."""

    @property
    @abstractmethod
    def model(self) -> str:
        """The device's name, as a target has it."""

    @property
    def environment(self) -> Mapping[str, str]:
        """With which a new process uses this device."""
        return {}

    @abstractmethod
    def array(self, name: str, value: Any, written: bool) -> tuple[Any, int]:
        """`value` as an array with NumPy's attributes, never a copy, and its address."""

    @abstractmethod
    def room_before(self, array: Any) -> int | None:
        """The bytes of its allocation that lie before it. None if another library holds that."""

    @abstractmethod
    def copy_of(self, values: HostArray) -> Any:
        """An array of the device's own."""

    @abstractmethod
    def contents(self, array: Any, before: int, count: int) -> HostArray:
        """`count` elements on the host, of which `before` lie before the array's start."""

    def as_caller(self, values: Sequence[Any], stream: Any) -> AbstractContextManager[bool]:
        """Makes the caller's device and stream current. Gives whether a call must be waited for."""
        return nullcontext(False)
