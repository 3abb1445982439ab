"""Confines launches to a share of a GPU, through green contexts. No setting of the GPU changes.

The multiprocessors are split once, since a context may only combine groups of one split.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from tilewright.backends.cuda.driver import using
from tilewright.backends.interface.divisible import Lane
from tilewright.diagnostics import ToolError


class CudaPartition:
    """The current GPU, in slots of the first size. It is one slot if it can't be split."""

    def __init__(self, sizes: Sequence[int]) -> None:
        import cupy

        self._gpu = cupy.cuda.Device()
        self._gpu.synchronize()  # which makes the primary context
        self.sizes: tuple[int, ...] = (self._gpu.attributes["MultiProcessorCount"],)
        self.obstacle = ""
        try:
            self._split(sizes[0])
        except ToolError as error:
            self.obstacle = (
                f"this GPU can't be divided ({error}): "
                "that takes green contexts, which drivers have from CUDA 12.4"
            )

    def lane(self, slots: Sequence[int]) -> Lane:
        import cupy

        with using(self._gpu):  # Each kernel asks from a thread of its own.
            if len(slots) == len(self.sizes):
                return _StreamLane(self._gpu, cupy.cuda.Stream(non_blocking=True), lambda: None)
            context, stream = self._open([group for slot in slots for group in self._slots[slot]])
        wrapped = cupy.cuda.Stream.from_external(stream)
        return _StreamLane(self._gpu, wrapped, lambda: _destroy(context, stream))

    def _split(self, size: int) -> None:
        from cuda.bindings import driver

        (self._device,) = _call("cuDeviceGet", self._gpu.id)
        kind = driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM
        (whole,) = _call("cuDeviceGetDevResource", self._device, kind)
        wanted = max(whole.sm.smCount // size, 1)
        groups, made, left = _call("cuDevSmResourceSplitByCount", wanted, whole, 0, size)
        if not made:
            raise ToolError(f"it has no group of {size} multiprocessors")
        self._slots = [[group] for group in groups[:made]]
        _destroy(*self._open(self._slots[0]))
        if left.sm.smCount:
            with suppress(ToolError):  # Only the whole device then uses what is left over.
                _destroy(*self._open([*self._slots[-1], left]))
                self._slots[-1].append(left)
        self.sizes = tuple(sum(group.sm.smCount for group in slot) for slot in self._slots)

    def _open(self, groups: list[Any]) -> tuple[Any, Any]:
        from cuda.bindings import driver

        (description,) = _call("cuDevResourceGenerateDesc", groups, len(groups))
        required = driver.CUgreenCtxCreate_flags.CU_GREEN_CTX_DEFAULT_STREAM
        (context,) = _call("cuGreenCtxCreate", description, self._device, required)
        required = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        return context, _call("cuGreenCtxStreamCreate", context, required, 0)[0]


class _StreamLane:
    def __init__(self, gpu: Any, stream: Any, close: Callable[[], None]) -> None:
        self._gpu, self._stream, self._close = gpu, stream, close

    def run(self, call: Callable[[], object]) -> None:
        import cupy

        with using(self._gpu):
            cupy.cuda.get_current_stream().synchronize()  # It may still be writing the inputs.
            try:
                with self._stream:
                    call()
            finally:
                self._stream.synchronize()

    def close(self) -> None:
        self._close()


def _destroy(context: Any, stream: Any) -> None:
    _call("cuStreamDestroy", stream)
    _call("cuGreenCtxDestroy", context)


def _call(name: str, *arguments: Any) -> list[Any]:
    from cuda.bindings import driver

    try:
        status, *results = getattr(driver, name)(*arguments)
    except RuntimeError as error:  # The driver lacks the function.
        raise ToolError(f"{name}: {error}") from None
    if status != driver.CUresult.CUDA_SUCCESS:
        raise ToolError(f"{name}: {status.name}")
    return list(results)
