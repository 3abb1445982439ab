"""The memory of one GPU, with CuPy's arrays and those that other libraries lend."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from tilewright.backends.cuda.device.dlpack import Loan
from tilewright.backends.cuda.driver import using
from tilewright.backends.cuda.target import visible_gpus
from tilewright.backends.cuda.toolkit.extras import suitable_extra
from tilewright.backends.interface.memory import HostArray, Memory
from tilewright.diagnostics import ToolError


@dataclass(frozen=True)
class _Handle:
    """Another library's stream, as CuPy takes it."""

    address: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.address


@dataclass(frozen=True)
class CudaMemory(Memory):
    dlpack_types = (2, 13)  # plain, and managed

    number: int

    @classmethod
    def numbered(cls, number: int) -> Self:
        return cls(number)

    @cached_property
    def _cupy(self) -> Any:
        try:
            import cupy
        except ImportError:
            hint = f"Install it with: pip install 'tilewright[{suitable_extra()}]'"
            raise ToolError("arrays on a GPU need CuPy", hint=hint) from None
        return cupy

    @property
    def model(self) -> str:
        return str(self._cupy.cuda.runtime.getDeviceProperties(self.number)["name"].decode())

    @property
    def environment(self) -> Mapping[str, str]:
        return visible_gpus()[self.number][0].environment

    def array(self, name: str, value: Any, written: bool) -> tuple[Any, int]:
        is_own = isinstance(value, self._cupy.ndarray)
        array = value if is_own else self._borrow(name, value, written)
        if array.size and array.device.id != self.number:
            raise ValueError(
                f"`{name}` is on GPU {array.device.id}, but the kernel was loaded on GPU "
                f"{self.number}"
            )
        return array, array.data.ptr

    def room_before(self, array: Any) -> int | None:
        kinds, allocation = self._cupy.cuda.memory, array.data.mem
        is_whole = isinstance(allocation, (kinds.Memory, kinds.PooledMemory))
        return array.data.ptr - allocation.ptr if is_whole else None

    def copy_of(self, values: HostArray) -> Any:
        return self._cupy.asarray(values)

    def contents(self, array: Any, before: int, count: int) -> HostArray:
        start = array.data + -before * array.itemsize
        found: HostArray = self._cupy.ndarray(count, array.dtype, start).get()
        return found

    @contextmanager
    def as_caller(self, values: Sequence[Any], stream: Any) -> Iterator[bool]:
        """A library whose stream can't be known is ordered before us by DLPack, but not after."""
        cupy, torch = self._cupy, sys.modules.get("torch")
        lent = [value for value in values if not isinstance(value, cupy.ndarray | np.ndarray)]
        is_mixed = any(isinstance(value, cupy.ndarray) for value in values)
        if stream is None and torch and not is_mixed and all(map(torch.is_tensor, lent)):
            stream = torch.cuda.current_stream(self.number)
        with using(cupy.cuda.Device(self.number)), self._entered(stream):
            yield bool(lent) and stream is None

    def _entered(self, stream: Any) -> Any:
        if stream is None:
            return nullcontext()
        if hasattr(stream, "ptr"):  # CuPy's own
            return stream
        if not hasattr(stream, "__cuda_stream__"):
            stream = _Handle(int(getattr(stream, "cuda_stream", stream)))
        return self._cupy.cuda.Stream.from_external(stream)

    def _borrow(self, name: str, value: Any, written: bool) -> Any:
        if not hasattr(value, "__dlpack_device__"):
            kind = type(value).__name__
            raise TypeError(f"`{name}` must be a CuPy, PyTorch or other DLPack array, not {kind}")
        if getattr(value, "requires_grad", False):  # PyTorch lends none with its gradient.
            value = value.detach()
        try:
            array = self._cupy.from_dlpack(loan := Loan(value))
        except (BufferError, RuntimeError, TypeError) as error:
            raise TypeError(f"`{name}` can't be used on the GPU: {error}") from None
        if written and loan.is_read_only:
            raise ValueError(f"`{name}` is read-only, but the kernel writes it")
        return array
