"""Checks and times binaries on a device. All of this runs inside a worker process."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.backends import CudaTarget, Target
from tilewright.backends.cpu.native import NativeKernel, load_entry
from tilewright.backends.cpu.timer import CpuStopwatch
from tilewright.backends.cuda.device.arrays import GuardedCopy
from tilewright.backends.cuda.device.launch import GpuKernel, faults_as_crashes, gpu_device
from tilewright.backends.cuda.device.timer import GpuStopwatch
from tilewright.backends.cuda.toolkit.nvrtc import Cubin, compile_cubin
from tilewright.diagnostics import KernelError
from tilewright.emulator.faults import Fault, Kind
from tilewright.emulator.usertext.original import NVRTC_OPTIONS
from tilewright.ir import Launch, Problem
from tilewright.measure.locks import cpu_device, give_way, timing_on
from tilewright.measure.sampling import Sampler, Timing, interleave, time_until_stable
from tilewright.tune.evaluate.candidates import Binary, Candidate
from tilewright.tune.evaluate.stressing import Build
from tilewright.verify.cases import Case
from tilewright.verify.check import Checker, Verdict, check
from tilewright.verify.emitted_cuda import check_on_host
from tilewright.verify.inputs import Arguments
from tilewright.verify.original.reference import Reference
from tilewright.verify.stress.datasets import Dataset
from tilewright.verify.stress.ordeal import GpuOnlyOrdeal, Ordeal
from tilewright.workers.errors import CompileError, Crash
from tilewright.workers.worker_loop import off_the_clock


class CpuRig:
    """Also checks `dsp` programs, which run on the host."""

    def __init__(self, reference: Reference) -> None:
        self.device = cpu_device()
        self._reference, self._problem = reference, reference.problem
        give_way(self.device)
        case = reference.full_case_at_any_cost()
        self.checker = Checker(case)
        self._stopwatch = CpuStopwatch(case.inputs, updated_in_place(self._problem))

    def check(self, binary: Binary) -> Verdict:
        kernel = self._load(binary)

        def run(launch: Launch, arguments: Arguments) -> None:
            kernel.bind(list(arguments.values()), launch)()

        give_way(self.device)
        verdict = self.checker.check(partial(run, binary.launch))
        # Code that is specialised on nothing is also the code for every other size.
        for_any_size = verdict.ok and binary.emitted.specialisation is None
        if for_any_size and (small := self._reference.small_case()):
            return check(small, partial(run, small.problem.launch))
        return verdict

    def ordeal(self, sizes: Mapping[str, int]) -> Ordeal:
        return Ordeal(self._reference, sizes)

    def execute(self, binary: Binary, _: Case, arguments: Arguments) -> None:
        give_way(self.device)
        self._load(binary).bind(list(arguments.values()), binary.launch)()

    def sampler(self, binary: Binary) -> Sampler:
        arguments = in_order(self._problem, self._stopwatch.arrays)
        return self._stopwatch.sampler(self._load(binary).bind(arguments, binary.launch))

    def _load(self, binary: Binary) -> NativeKernel:
        assert isinstance(binary.code, Path)
        try:
            return load_entry(binary.code, binary.emitted.entry, self._problem.kernel.parameters)
        except (OSError, AttributeError) as error:  # An undefined symbol shows only now.
            raise CompileError(str(error)) from None


class GpuRig:
    """The reference is the user's own text, built by NVRTC and run on this GPU."""

    def __init__(self, reference: Reference, target: CudaTarget) -> None:
        self.device = gpu_device()
        self._reference = reference
        self._problem = problem = reference.problem
        text, name = reference.original.text(), reference.original.kernel_expression
        try:
            cubin = compile_cubin(text, name, target.architecture, problem.relaxed, NVRTC_OPTIONS)
            self._original = cubin
            with faults_as_crashes():
                case = reference.full_case_from(partial(self._run, cubin, problem.launch))
                self.checker = Checker(case)
                give_way(self.device)
                self._stopwatch = GpuStopwatch(target, case.inputs, updated_in_place(problem))
        except (CompileError, Crash, Fault) as error:
            raise KernelError(f"the original fails on {target.device}: {error}") from None

    def check(self, binary: Binary) -> Verdict:
        assert isinstance(binary.code, Cubin)
        try:
            return self.checker.check(partial(self._run, binary.code, binary.launch))
        except Fault as error:
            return Verdict(False, str(error))

    def ordeal(self, sizes: Mapping[str, int]) -> Ordeal:
        def original(problem: Problem, arguments: Arguments) -> None:
            self._run(self._original, problem.launch, arguments)

        kind = Ordeal if self._reference.runs_on_host else GpuOnlyOrdeal
        return kind(self._reference, sizes, original)

    def execute(self, binary: Binary, _: Case, arguments: Arguments) -> None:
        assert isinstance(binary.code, Cubin)
        self._run(binary.code, binary.launch, arguments)

    def sampler(self, binary: Binary) -> Sampler:
        assert isinstance(binary.code, Cubin)
        kernel = GpuKernel(binary.code, self._problem.kernel.parameters)
        arguments = in_order(self._problem, self._stopwatch.arrays)
        return self._stopwatch.sampler(kernel.bind(arguments, binary.launch))

    def _run(self, cubin: Cubin, launch: Launch, arguments: Arguments) -> None:
        host: dict[str, Any] = dict(arguments)
        give_way(self.device)
        copies = {name: GuardedCopy(host[name]) for name in self._problem.sizes}
        on_device = [copies[name].array if name in copies else host[name] for name in host]
        GpuKernel(cubin, self._problem.kernel.parameters).bind(on_device, launch)()
        for name, copy in copies.items():
            copy.copy_back()
            if not copy.guards_intact():
                raise Fault(Kind.WRITE_OUTSIDE, f"writes outside `{name}`")


def updated_in_place(problem: Problem) -> set[str]:
    body = problem.kernel.body
    return read_arrays(body) & written_arrays(body) & problem.sizes.keys()


def in_order(problem: Problem, arrays: dict[str, Any]) -> list[Any]:
    """The kernel's arguments. The arrays may be on any device."""
    values = {**problem.scalars, **arrays}
    return [values[parameter.name] for parameter in problem.kernel.parameters]


_rig: CpuRig | GpuRig
_ordeals: dict[object, Ordeal] = {}  # by size


def set_up(reference: Reference, target: Target, cores: Sequence[int]) -> None:
    """A worker's first call, which pins it to any `cores`. The functions below use the rig."""
    global _rig
    if cores and sys.platform == "linux":
        os.sched_setaffinity(0, cores)
    _rig = GpuRig(reference, target) if isinstance(target, CudaTarget) else CpuRig(reference)


def check_binary(binary: Binary) -> Verdict:
    with _watching():
        return _rig.check(binary)


def stress_binary(build: Build, dataset: Dataset) -> Verdict:
    assert build.binary
    with _watching():
        return _ordeal(build).verdict(dataset, partial(_rig.execute, build.binary))


def is_fair(build: Build, dataset: Dataset) -> bool:
    with _watching():
        return _ordeal(build).is_fair(dataset)


def _ordeal(build: Build) -> Ordeal:
    if (key := tuple(build.sizes.items())) not in _ordeals:
        _ordeals[key] = _rig.ordeal(build.sizes)
    return _ordeals[key]


def time_binary(binary: Binary, best_ms: float | None) -> Timing:
    with _watching():
        sampler = _rig.sampler(binary)
        with timing_on(_rig.device):
            return time_until_stable(sampler, best_ms)


def time_interleaved(binaries: Sequence[Binary], budget_ms: float) -> list[list[float]]:
    with _watching():
        samplers = [_rig.sampler(binary) for binary in binaries]
        with timing_on(_rig.device):
            return interleave(samplers, budget_ms)


def check_without_device(reference: Reference, candidate: Candidate, is_finalist: bool) -> Verdict:
    """Runs CUDA on the host, which also sees races that a GPU may happen to survive."""
    give_way(cpu_device())
    with off_the_clock():
        reference.examine()
    return check_on_host(
        reference,
        candidate.emit,
        is_finalist=is_finalist,
        may_need_its_size=bool(candidate.setting),
    )


def _watching() -> AbstractContextManager[None]:
    return faults_as_crashes() if isinstance(_rig, GpuRig) else nullcontext()
