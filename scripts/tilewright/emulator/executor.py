"""Compiles CUDA C++ text for the host, and launches it on NumPy arrays: fast, or watched."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tilewright.emulator import hazards
from tilewright.emulator.launches import (
    TIMEOUT_SECONDS,
    Arguments,
    Build,
    Mark,
    Request,
    Result,
    Schedule,
)
from tilewright.emulator.lockstep import built_for_lockstep
from tilewright.emulator.memory import Array, allocate_copy, is_isolated, pattern_of, taken_apart
from tilewright.emulator.shared_memory import hand_over_shared
from tilewright.emulator.traffic import Traffic, program_traffic, traffic_of
from tilewright.ir import Launch
from tilewright.preprocessor.standard import library_folders
from tilewright.workers.cxx import build_library
from tilewright.workers.toolchain import cxx_command, native_macros

__all__ = ["TIMEOUT_SECONDS", "HostKernel", "Mark", "Schedule", "Trace", "compile_kernel"]

_WHOLE_GRID = Schedule()
_HERE = Path(__file__).parent
# A first call waits for this build. -O2 takes two thirds longer, and gives about the same speed.
_EXECUTOR_FLAGS = ("-std=c++17", "-O1", "-fvisibility=hidden", "-fno-exceptions", "-Wl,-Bsymbolic")
# As on a GPU: integers wrap, char is signed, and memory may be read as any type.
KERNEL_FLAGS = (
    *("-std=c++17", "-march=native", "-fwrapv", "-fsigned-char", "-fno-strict-aliasing"),
    *("-ffp-contract=off", "-fno-math-errno", "-fpermissive", "-Wno-narrowing", "-w"),
    *("-fvisibility=hidden", "-fno-exceptions", "-fno-threadsafe-statics", "-fno-plt"),
    "-fno-tree-slp-vectorize",  # g++ 12 crashes in it on short vectors, with AVX-512
    *("-include", str(_HERE / "include" / "cuda_host.h"), f"-I{_HERE / 'include'}"),
)
# Without the default libraries, the sanitizers' hooks are left for the executor to supply.
_WATCH_FLAGS = ("-O1", "-gdwarf-4", "-g1", "-fsanitize=thread,alignment", "-nodefaultlibs")
# Keeps a `float4` one access, and one access one instruction.
_COUNT_FLAGS = ("-fno-tree-sra", "-fno-thread-jumps", "-fno-tree-ch")


@dataclass(frozen=True)
class Trace:
    """What a launch did. Only a watched one has work and marks."""

    blocks_run: int
    work: int  # about one per memory access
    marks: Mapping[str, Array] = field(default_factory=dict)  # per element of a writable array
    all_marks: Mapping[str, Mark] = field(default_factory=dict)  # their union
    traffic: Traffic | None = None
    hands_over: bool = False  # an atomic followed a fence, so blocks may build on each other's work
    launches: int = 0  # that a program made


@dataclass(frozen=True)
class HostKernel(Build):
    def launch(
        self,
        launch: Launch,
        arguments: Arguments,
        schedule: Schedule = _WHOLE_GRID,
        read_only: Collection[str] = (),
    ) -> Trace:
        """Writes in place, or raises `Fault`.

        Arrays that are not from `memory.allocate` are copied in and out, so they can't overlap.
        """
        arguments, offsets = taken_apart(arguments)
        given = {name: a for name, a in arguments.items() if isinstance(a, np.ndarray)}
        arrays = {name: a if is_isolated(a) else allocate_copy(a) for name, a in given.items()}
        request = Request(self, launch, {**arguments, **arrays}, schedule, read_only, offsets)
        may_rerun = self.watched and not schedule.trusted
        before = {
            name: array.copy()
            for name, array in arrays.items()
            if may_rerun and name not in read_only and pattern_of(array) is None
        }
        result = Result(request)
        outcome, run = result.outcome, result.blocks_run
        if may_rerun:
            hazards.confirm(replace(request, arguments={**request.arguments, **before}), result)
        if outcome.fault:
            raise request.fault(outcome)
        for name, array in given.items():
            if array is not arrays[name] and array.flags.writeable:
                array[...] = arrays[name]
        traffic = None
        if self.watched and schedule.counted and self.is_program:
            traffic = program_traffic(outcome, result.counts)
        elif self.watched and schedule.counted:
            traffic = traffic_of(outcome, result.counts, arrays, run, launch.blocks)
        marks = result.marks, result.all_marks
        return Trace(run, outcome.work, *marks, traffic, bool(outcome.hands_over), outcome.launches)


def executor_library(cache: Path) -> Path:
    """What every kernel is linked to. It is the same for all, so it can be built ahead of them."""
    return build_library([_HERE / "native" / "executor.cpp"], _EXECUTOR_FLAGS, cache)


def compile_kernel(
    text: str,
    kernel_expression: str,
    cache: Path,
    *,
    watched: bool = False,
    check_indices: bool = False,
    whole_accesses: bool = False,
    more_flags: Sequence[str] = (),
    rough_lockstep: bool = False,
) -> HostKernel:
    """Raises `CompileError`.

    `check_indices` also holds each subscript of a watched kernel to its declared extent. That
    covers private arrays, but refuses the working habit of running over the rows of `a[8][8]`.
    `whole_accesses` is for counting traffic: it keeps the accesses as the text has them.
    """
    executor = executor_library(cache)
    flags = [*KERNEL_FLAGS, f"-L{executor.parent}", "-Wl,--no-as-needed,-rpath,$ORIGIN"]
    flags += [f"-l:{executor.name}", *more_flags]
    flags += library_flags(text)
    flags += ["-fsanitize=bounds"] if check_indices else []
    flags += (
        _COUNT_FLAGS if whole_accesses and "__clang__" not in native_macros(cxx_command()) else []
    )

    def build(text: str, more: Sequence[str]) -> Path:
        source = host_source(text, kernel_expression)
        # With no undefined symbols allowed, a function that is only declared is a compile error.
        return build_library([source], [*flags, *more, "-Wl,-z,defs"], cache)

    in_lockstep = built_for_lockstep(
        text, lambda own, more: build(own, [*_WATCH_FLAGS, *more]), is_rough=rough_lockstep
    )
    return HostKernel(in_lockstep or build(text, _WATCH_FLAGS if watched else ["-O2"]), watched)


def host_source(text: str, kernel_expression: str) -> str:
    """What the compiler is given, with `KERNEL_FLAGS`."""
    return f"{hand_over_shared(text)}\nTW_ENTRY({kernel_expression})\n"


def library_flags(text: str) -> list[str]:
    """The compiler's flags that find libcu++, if `text` includes it."""
    return [f"-isystem{folder}" for folder in library_folders()] if "<cuda/" in text else []
