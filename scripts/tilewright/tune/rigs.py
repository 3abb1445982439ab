"""Checks and times binaries on a device. All of this runs inside a worker process."""

import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.diagnostics import KernelError
from tilewright.ir import Launch, Problem
from tilewright.measure.cpu import CpuStopwatch
from tilewright.measure.gpu import GpuStopwatch
from tilewright.measure.locks import cpu_device, using
from tilewright.measure.sampling import Sampler, Timing, interleave, time_until_stable
from tilewright.runtime.errors import CompileError, Crash
from tilewright.runtime.gpu import GpuKernel, faults_as_crashes, gpu_device
from tilewright.runtime.gpu_arrays import GuardedCopy
from tilewright.runtime.native import NativeKernel, load_entry
from tilewright.runtime.nvrtc import Cubin, compile_cubin
from tilewright.runtime.original import NVRTC_OPTIONS
from tilewright.runtime.worker_loop import off_the_clock
from tilewright.targets import CudaTarget, Target
from tilewright.tune.candidates import Binary, Candidate
from tilewright.verify.check import Checker, Verdict, check
from tilewright.verify.emitted_cuda import check_on_host
from tilewright.verify.inputs import Arguments
from tilewright.verify.reference import Reference


class CpuRig:
    """Also checks `dsp` programs, which run on the host."""

    def __init__(self, reference: Reference) -> None:
        self.device = cpu_device()
        self._reference, self._problem = reference, reference.problem
        with using(self.device, alone=False):
            case = reference.full_case_at_any_cost()
            self.checker = Checker(case)
            self._stopwatch = CpuStopwatch(case.inputs, updated_in_place(self._problem))

    def check(self, binary: Binary) -> Verdict:
        kernel = self._load(binary)

        def run(launch: Launch, arguments: Arguments) -> None:
            kernel.bind(list(arguments.values()), launch)()

        with using(self.device, alone=False):
            verdict = self.checker.check(partial(run, binary.launch))
            # Code that is specialised on nothing is also the code for every other size.
            for_any_size = verdict.ok and binary.program.specialisation is None
            if for_any_size and (small := self._reference.small_case()):
                return check(small, partial(run, small.problem.launch))
        return verdict

    def sampler(self, binary: Binary) -> Sampler:
        arguments = in_order(self._problem, self._stopwatch.arrays)
        return self._stopwatch.sampler(self._load(binary).bind(arguments, binary.launch))

    def _load(self, binary: Binary) -> NativeKernel:
        assert isinstance(binary.code, Path)
        try:
            return load_entry(binary.code, binary.program.entry, self._problem.kernel.parameters)
        except (OSError, AttributeError) as error:  # An undefined symbol shows only now.
            raise CompileError(str(error)) from None


class GpuRig:
    """The reference is the user's own text, built by NVRTC and run on this GPU."""

    def __init__(self, reference: Reference, target: CudaTarget) -> None:
        self.device = gpu_device()
        self._problem = problem = reference.problem
        text, name = reference.original.text(), reference.original.kernel_expression
        try:
            cubin = compile_cubin(text, name, target.architecture, problem.relaxed, NVRTC_OPTIONS)
            with faults_as_crashes():
                case = reference.full_case_from(partial(self._run, cubin, problem.launch))
                self.checker = Checker(case)
                with using(self.device, alone=False):
                    self._stopwatch = GpuStopwatch(target, case.inputs, updated_in_place(problem))
        except (CompileError, Crash, _OutOfBounds) as error:
            raise KernelError(f"the original fails on {target.device}: {error}") from None

    def check(self, binary: Binary) -> Verdict:
        assert isinstance(binary.code, Cubin)
        try:
            return self.checker.check(partial(self._run, binary.code, binary.launch))
        except _OutOfBounds as error:
            return Verdict(False, str(error))

    def sampler(self, binary: Binary) -> Sampler:
        assert isinstance(binary.code, Cubin)
        kernel = GpuKernel(binary.code, self._problem.kernel.parameters)
        arguments = in_order(self._problem, self._stopwatch.arrays)
        return self._stopwatch.sampler(kernel.bind(arguments, binary.launch))

    def _run(self, cubin: Cubin, launch: Launch, arguments: Arguments) -> None:
        host: dict[str, Any] = dict(arguments)
        with using(self.device, alone=False):
            copies = {name: GuardedCopy(host[name]) for name in self._problem.sizes}
            on_device = in_order(self._problem, {name: c.array for name, c in copies.items()})
            GpuKernel(cubin, self._problem.kernel.parameters).bind(on_device, launch)()
            for name, copy in copies.items():
                copy.copy_back()
                if not copy.guards_intact():
                    raise _OutOfBounds(f"writes outside `{name}`")


class _OutOfBounds(Exception):
    pass


def updated_in_place(problem: Problem) -> set[str]:
    body = problem.kernel.body
    return read_arrays(body) & written_arrays(body) & problem.sizes.keys()


def in_order(problem: Problem, arrays: dict[str, Any]) -> list[Any]:
    """The kernel's arguments. The arrays may be on any device."""
    values = {**problem.scalars, **arrays}
    return [values[parameter.name] for parameter in problem.kernel.parameters]


_rig: CpuRig | GpuRig


def set_up(reference: Reference, target: Target, cores: Sequence[int]) -> None:
    """A worker's first call, which pins it to any `cores`. The functions below use the rig."""
    global _rig
    if cores and sys.platform == "linux":
        os.sched_setaffinity(0, cores)
    _rig = GpuRig(reference, target) if isinstance(target, CudaTarget) else CpuRig(reference)


def check_binary(binary: Binary) -> Verdict:
    with _watching():
        return _rig.check(binary)


def time_binary(binary: Binary, best_ms: float | None) -> Timing:
    with using(_rig.device, alone=True), _watching():
        return time_until_stable(_rig.sampler(binary), best_ms)


def time_interleaved(binaries: Sequence[Binary], budget_ms: float) -> list[list[float]]:
    with using(_rig.device, alone=True), _watching():
        return interleave([_rig.sampler(binary) for binary in binaries], budget_ms)


def check_without_device(reference: Reference, candidate: Candidate) -> Verdict:
    """Runs CUDA on the host, which also sees races that a GPU may happen to survive."""
    with using(cpu_device(), alone=False):
        with off_the_clock():
            reference.examine()
        return check_on_host(reference, candidate.program_for)


def _watching() -> AbstractContextManager[None]:
    return faults_as_crashes() if isinstance(_rig, GpuRig) else nullcontext()
