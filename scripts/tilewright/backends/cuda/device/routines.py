"""Fills, draws and compares flat arrays where they lie, with the kernels of `routines.cu`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tilewright.backends.cuda.device.launch import GpuKernel
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.nvrtc import Cubin, compile_cubin
from tilewright.emulator.memory import Array
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.verify.inputs import highest_below
from tilewright.verify.tolerance import Allowance

_THREADS, _BLOCKS_PER_MULTIPROCESSOR = 256, 8
_WORDS = 1 << 64
_EXACT = Allowance(0.0, 0.0, 0.0)


class Tally(NamedTuple):
    doubtful: int  # Only the host's comparison can tell whether these are right.
    outliers: int


def is_wide_float(dtype: np.dtype[Any]) -> bool:
    return dtype.name in ("float32", "float64")


class Routines:
    def __init__(self, target: CudaTarget) -> None:
        import cupy

        self._cupy, self._target = cupy, target
        self._kernels: dict[str, GpuKernel] = {}

    def fill(self, array: Any, word: int) -> None:
        """Gives every element these bits."""
        self._draw(array, 0, word, 1)

    def draw(self, array: Any, low: float, high: float, seed: int) -> None:
        """Integers, or wide floats. The high end is excluded."""
        if is_wide_float(array.dtype):
            self._draw(array, seed, 0, 0, (low, high, highest_below(array.dtype, low, high)))
        else:
            self._draw(array, seed, int(low) % _WORDS, min(int(high) - int(low), _WORDS - 1))

    def take(self, array: Any, source: Any, places: Array) -> None:
        """Makes it `source.take(places, axis=-1)`. `source` may be on the host."""
        if isinstance(source, np.ndarray):
            source = np.ascontiguousarray(source)  # CuPy would keep Fortran's order.
        table, chosen = self._cupy.asarray(source), self._cupy.asarray(places.astype(np.uint64))
        self._launch(
            "take", array, table, np.uint64(source.shape[-1]), chosen, np.uint64(len(places))
        )

    def differences(self, array: Any, other: Any) -> int:
        """How many elements have other bits."""
        return sum(self.screen(array, other, other))

    def screen(
        self,
        got: Any,
        wanted: Any,
        before: Any,
        allowance: Allowance = _EXACT,
        margins: Any = None,
        *,
        is_float: bool = False,
        is_poisoned: bool = False,
    ) -> Tally:
        """An element that is not counted is right. The allowance is only for wide floats."""
        tally = self._cupy.asarray(np.zeros(2, np.uint64))
        kind = np.bool_(is_float), np.bool_(is_poisoned)
        limits = np.float64(allowance.absolute), np.float64(allowance.relative)
        own = tally if margins is None else margins, np.bool_(margins is not None)
        self._launch("screen", got, wanted, before, *kind, *limits, *own, tally)
        return Tally(*tally.get().tolist())

    def _draw(
        self, array: Any, seed: int, first: int, span: int, ends: tuple[float, ...] = (0, 0, 0)
    ) -> None:
        self._launch("draw", array, *map(np.uint64, (seed, first, span)), *map(np.float64, ends))

    def _launch(self, name: str, array: Any, *rest: Any) -> None:
        arguments = [array, np.uint64(array.size), np.int32(array.itemsize), *rest]
        if name not in self._kernels:
            parameters = [_parameter_for(value, place) for place, value in enumerate(arguments)]
            self._kernels[name] = GpuKernel(_cubin(name, self._target.architecture), parameters)
        most = _BLOCKS_PER_MULTIPROCESSOR * self._target.multiprocessors
        blocks = min(-(-array.size // _THREADS), most)
        self._kernels[name].bind(arguments, Launch((blocks, 1, 1), (_THREADS, 1, 1)))()


def _parameter_for(value: Any, place: int) -> Parameter:
    if isinstance(value, np.generic):
        return Parameter(f"number{place}", Scalar(value.dtype.name))
    return Parameter(f"array{place}", Scalar.U8, is_array=True)


def _cubin(name: str, architecture: str) -> Cubin:
    text = Path(__file__).with_name("routines.cu").read_text()
    return compile_cubin(text, name, architecture, relaxed=False)  # It rounds as NumPy does.
