"""Times a launch on the GPU with events, after nvbench."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.backends.cuda.device.launch import Call, GpuKernel
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.measure.sampling import Sampler

_HOLD_CYCLES = 500_000  # about 0.3 ms: ten times what Python needs to queue a sample
_EVENT_RESOLUTION_MS = 0.0005


class GpuStopwatch:
    """Holds the device arrays that every variant is timed on. Those of the host are copied."""

    def __init__(
        self, target: CudaTarget, inputs: Mapping[str, Any], in_place: Collection[str]
    ) -> None:
        import cupy

        self.arrays: dict[str, Any] = {name: cupy.asarray(v) for name, v in inputs.items()}
        self._restore = [(self.arrays[name], duplicate(self.arrays[name])) for name in in_place]
        self._l2_filler = cupy.empty(target.l2_bytes, np.uint8)
        self._start, self._end = cupy.cuda.Event(), cupy.cuda.Event()
        text = Path(__file__).with_name("hold.cu").read_text()
        cubin = compile_cubin(text, "hold", target.architecture, relaxed=True)
        hold = GpuKernel(cubin, [Parameter("cycles", Scalar.I64)])
        self._hold = hold.bind([_HOLD_CYCLES], Launch((1, 1, 1), (1, 1, 1)))

    def sampler(self, run: Callable[[], object]) -> Sampler:
        """Each sample starts with a cold L2, and leaves out the cost of launching."""
        import cupy

        def sample() -> float:
            for array, values in self._restore:
                copy_on_device(array, values)
            timed = run.set_up() if isinstance(run, Call) else run
            self._l2_filler.data.memset_async(0, self._l2_filler.nbytes)
            self._hold()
            self._start.record()
            timed()
            self._end.record()
            self._end.synchronize()
            elapsed: float = cupy.cuda.get_elapsed_time(self._start, self._end)
            return max(elapsed, _EVENT_RESOLUTION_MS)

        return sample


def duplicate(array: Any) -> Any:
    import cupy

    copy = cupy.empty(array.shape, array.dtype)
    copy_on_device(copy, array)
    return copy


def copy_on_device(destination: Any, source: Any) -> None:
    destination.data.copy_from_device_async(source.data, source.nbytes)
