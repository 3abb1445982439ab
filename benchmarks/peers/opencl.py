"""An OpenCL runtime as a contender: checked as it is configured, and timed at its best."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from peers.contenders import Contender

_FAST = "-cl-fast-relaxed-math"
_WORK_GROUPS: dict[int, list[tuple[int, ...]]] = {
    1: [(16,), (64,), (1024,)],
    2: [(16, 1), (64, 4), (256, 1), (16, 64)],
    3: [(16, 1, 1), (64, 1, 1), (16, 4, 4)],
}
_TRIAL_SECONDS = 0.03
_SLOW_MS, _SLAB_ROWS = 100, 64  # A slow launch of several axes is tried on that many of its last.

Way = tuple[str, tuple[int, ...]]  # options and work-group


@dataclass
class OpenCL(Contender):
    source: Path

    @cached_property
    def cl(self) -> Any:
        import pyopencl

        return pyopencl

    @cached_property
    def context(self) -> Any:
        return self.cl.Context(self.cl.get_platforms()[0].get_devices())

    @cached_property
    def queue(self) -> Any:
        return self.cl.CommandQueue(self.context)

    @cached_property
    def kernels(self) -> dict[str, Any]:
        cl, text = self.cl, self.source.read_text(encoding="utf-8")
        programs = {it: cl.Program(self.context, text).build(it) for it in ("", _FAST)}
        return {options: cl.Kernel(it, self.source.stem) for options, it in programs.items()}

    def prepare(self) -> None:
        flags = self.cl.mem_flags.READ_WRITE | self.cl.mem_flags.COPY_HOST_PTR
        self.held = {
            name: self.cl.Buffer(self.context, flags, hostbuf=value) if value.ndim else value
            for name, value in self.arguments.items()
        }
        self.threads = self.call.threads
        self.way: Way = "", self.call.block[: len(self.call.threads)]

    def launch(self) -> None:
        options, group = self.way
        sizes = zip(self.threads, group, strict=True)
        total = [math.ceil(n / size) * size for n, size in sizes]
        self.kernels[options](self.queue, total, group, *self.held.values()).wait()

    def outputs(self) -> dict[str, Any]:
        for name in self.call.written:
            self.cl.enqueue_copy(self.queue, self.arguments[name], self.held[name])
        return super().outputs()

    def restore(self) -> None:
        for name in self.call.written:
            self.cl.enqueue_copy(self.queue, self.held[name], self.call.arguments[name])

    def settle(self) -> str:
        """Tries each group with fast math, and then the best group without."""
        if min(self.times(0)) > _SLOW_MS and len(self.threads) > 1:
            self.threads = *self.threads[:-1], min(self.threads[-1], _SLAB_ROWS)
        trials: dict[Way, float] = {}

        def best_with(way: Way) -> Way:
            self.way = way
            trials[way] = min(self.times(_TRIAL_SECONDS, 2))  # The first may include compiling.
            return min(trials, key=trials.__getitem__)

        own = self.way[1]
        has_local_memory = "__local" in self.source.read_text(encoding="utf-8")
        for group in [own] if has_local_memory else [own, *_WORK_GROUPS[len(own)]]:
            _, best = best_with((_FAST, group))
        self.way = options, group = best_with(("", best))
        self.threads = self.call.threads
        version = self.context.devices[0].driver_version
        return f"version {version}, groups of {'x'.join(map(str, group))} {options}".strip()
