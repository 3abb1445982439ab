"""Checks and times cubins on a GPU. The reference is the user's own text, run on that GPU."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from tilewright.backends.cuda.device.guarded import GuardedCopy
from tilewright.backends.cuda.device.launch import GpuKernel, faults_as_crashes, gpu_device
from tilewright.backends.cuda.device.programs import GpuProgram, OwnProgram
from tilewright.backends.cuda.device.timer import GpuStopwatch, copy_on_device
from tilewright.backends.cuda.programs.images import OwnImage, ProgramImage
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner, Stopwatch, updated_in_place
from tilewright.backends.own_text import own_text
from tilewright.diagnostics import KernelError
from tilewright.emulator.faults import Fault, Kind
from tilewright.emulator.memory import Pointer, taken_apart
from tilewright.ir import Launch, Problem
from tilewright.measure.locks import give_way
from tilewright.verify.check import Checker, Verdict
from tilewright.verify.inputs import Arguments, as_passed
from tilewright.verify.original.reference import Reference
from tilewright.verify.stress.harness import GpuOnlyStressTest, StressTest
from tilewright.workers.errors import CompileError, Crash

Image = Cubin | ProgramImage | OwnImage


class CudaRunner(Runner):
    def __init__(self, reference: Reference, target: CudaTarget) -> None:
        import cupy

        super().__init__(reference)
        self.device, self._cupy, problem = gpu_device(), cupy, self.problem
        self._target = target
        original = own_text(reference.original, problem.kernel)
        try:
            cubin = target.compiler.compile(original, problem, reference.cache).image
            self._original = cubin
            with faults_as_crashes():
                case = reference.full_case_from(partial(self._run, cubin, problem.launch))
                self.checker = Checker(case)
                give_way(self.device)
                self.stopwatch = GpuStopwatch(target, case.inputs, updated_in_place(problem))
        except (CompileError, Crash, Fault) as error:
            raise KernelError(f"the original fails on {target.device}: {error}") from None

    def bind(self, binary: Binary, arguments: Sequence[Any]) -> Callable[[], None]:
        return self._loaded(binary.image).bind(arguments, binary.launch)

    def execute(self, binary: Binary, arguments: Arguments) -> None:
        self._run(binary.image, binary.launch, arguments)

    def stopwatch_on(self, inputs: Mapping[str, Any], in_place: Collection[str]) -> Stopwatch:
        return GpuStopwatch(self._target, inputs, in_place)

    def check(self, binary: Binary) -> Verdict:
        try:
            return super().check(binary)
        except Fault as error:
            return Verdict(False, str(error))

    def stress_test(self, sizes: Mapping[str, int]) -> StressTest:
        def original(problem: Problem, arguments: Arguments) -> None:
            self._run(self._original, problem.launch, arguments)

        kind = StressTest if self.reference.runs_on_host else GpuOnlyStressTest
        return kind(self.reference, sizes, original)

    def watching(self) -> AbstractContextManager[None]:
        return faults_as_crashes()

    def to_device(self, values: Any) -> Any:
        return self._cupy.asarray(values)

    def to_host(self, array: Any) -> Any:
        return self._cupy.asnumpy(array)

    def copy(self, destination: Any, source: Any) -> None:
        copy_on_device(destination, source)

    def _loaded(self, image: Image) -> GpuKernel | GpuProgram | OwnProgram:
        parameters = self.problem.kernel.parameters
        if isinstance(image, ProgramImage):
            return GpuProgram(image, parameters)
        if isinstance(image, OwnImage):
            return OwnProgram(image, parameters)
        return GpuKernel(image, parameters)

    def _run(self, image: Image, launch: Launch, arguments: Arguments) -> None:
        host, offsets = taken_apart(arguments)
        give_way(self.device)
        copies = {name: GuardedCopy(np.asarray(host[name])) for name in self.problem.sizes}
        pointers = {name: Pointer(it.array, offsets.get(name, 0)) for name, it in copies.items()}
        # The kernel owns its textures, so it is held until the copies have waited for it.
        kernel = self._loaded(image)
        call = kernel.bind(as_passed({**host, **pointers}), launch)
        if isinstance(kernel, GpuProgram):  # Only a second call replays graphs, as timed ones do.
            call()
            for copy in copies.values():
                copy.restore()
        call()
        for name, copy in copies.items():
            copy.copy_back()
            if not copy.guards_intact():
                raise Fault(Kind.WRITE_OUTSIDE, f"writes outside `{name}`")
