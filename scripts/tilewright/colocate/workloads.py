"""A kernel's arrays on the device, to be run on again and again and then judged."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.backends import CudaTarget
from tilewright.backends.cpu.native import load_entry
from tilewright.backends.cuda.device.launch import GpuKernel
from tilewright.backends.cuda.device.timer import copy_on_device
from tilewright.colocate.shares import Machine
from tilewright.tune.evaluate.candidates import Binary
from tilewright.tune.evaluate.device_calls import CpuRig, GpuRig, in_order, updated_in_place
from tilewright.verify.check import Verdict
from tilewright.verify.inputs import Arguments
from tilewright.verify.original.reference import Reference


class Workload:
    def __init__(self, reference: Reference, machine: Machine) -> None:
        rig: CpuRig | GpuRig
        self._to_device: Callable[[Any], Any]
        self._to_host: Callable[[Any], Any]
        self._copy: Callable[[Any, Any], None]
        if isinstance(machine, CudaTarget):
            import cupy

            rig = GpuRig(reference, machine)
            self._to_device, self._to_host, self._copy = cupy.asarray, cupy.asnumpy, copy_on_device
        else:
            rig = CpuRig(reference)
            self._to_device, self._to_host, self._copy = np.array, np.asarray, np.copyto
        self.device, self._checker, problem = rig.device, rig.checker, reference.problem
        case, self._parameters = rig.checker.case, problem.kernel.parameters
        self._arrays = {name: self._to_device(values) for name, values in case.inputs.items()}
        self._before = {name: self._to_device(case.inputs[name]) for name in case.outputs}
        self.in_place = updated_in_place(problem) & case.outputs.keys()
        self.arguments = in_order(problem, self._arrays)

    def bind(self, binary: Binary) -> Callable[[], None]:
        if isinstance(binary.code, Path):
            native = load_entry(binary.code, binary.emitted.entry, self._parameters)
            return native.bind(self.arguments, binary.launch)
        return GpuKernel(binary.code, self._parameters).bind(self.arguments, binary.launch)

    def reset(self) -> None:
        """Every output, so that code which writes nothing is wrong."""
        for name, before in self._before.items():
            self._copy(self._arrays[name], before)

    def restore(self) -> None:
        """What a call reads and writes, so that every call does the same work."""
        for name in self.in_place:
            self._copy(self._arrays[name], self._before[name])

    def judge(self) -> Verdict:
        """Compares what the last call left with what the original leaves."""

        def fetch(arguments: Arguments) -> None:
            host: dict[str, Any] = dict(arguments)
            for name, array in self._arrays.items():
                host[name][...] = self._to_host(array)

        return self._checker.check(fetch)
