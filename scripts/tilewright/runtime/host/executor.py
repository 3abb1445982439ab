"""Compiles CUDA C++ text for the host, and launches it on NumPy arrays: fast, or watched."""

import ctypes
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import IntFlag
from functools import cache as memoised
from pathlib import Path

import numpy as np

from tilewright.diagnostics import ToolError
from tilewright.ir import Launch
from tilewright.runtime.cxx import build_library
from tilewright.runtime.host import abi
from tilewright.runtime.host.faults import fault_of
from tilewright.runtime.host.memory import Array, allocate, allocate_copy, is_isolated
from tilewright.runtime.host.shared_memory import hand_over_shared
from tilewright.runtime.host.traffic import COUNTS_SHAPE, Traffic, traffic_of
from tilewright.targets.cpu import allowed_cores
from tilewright.targets.toolchain import cxx_command, native_macros

Arguments = Mapping[str, Array | np.generic]  # in the order of the kernel's parameters

PATIENCE_SECONDS = 60.0  # a block that takes longer hangs

_HERE = Path(__file__).parent
_EXECUTOR_FLAGS = ("-std=c++17", "-O2", "-fvisibility=hidden", "-fno-exceptions", "-Wl,-Bsymbolic")
# As on a GPU: integers wrap, char is signed, and memory may be read as any type.
_KERNEL_FLAGS = (
    *("-std=c++17", "-march=native", "-fwrapv", "-fsigned-char", "-fno-strict-aliasing"),
    *("-ffp-contract=off", "-fno-math-errno", "-fpermissive", "-Wno-narrowing", "-w"),
    *("-fvisibility=hidden", "-fno-exceptions", "-fno-threadsafe-statics", "-fno-plt"),
    *("-include", str(_HERE / "include" / "cuda_host.h"), f"-I{_HERE / 'include'}"),
)
# Without the default libraries, the sanitizers' hooks are left for the executor to supply.
_WATCH_FLAGS = ("-O1", "-gdwarf-4", "-g1", "-fsanitize=thread,alignment", "-nodefaultlibs", "-lc")
# Keeps a `float4` one access, and one access one instruction.
_COUNT_FLAGS = ("-fno-tree-sra", "-fno-thread-jumps", "-fno-tree-ch")


class Mark(IntFlag):
    """What a watched launch did to an element."""

    WRITTEN = 1
    READ_FIRST = 2  # read while it still held its input
    ATOMIC = 4


@dataclass(frozen=True)
class Schedule:
    """Which blocks run, and in what order."""

    blocks: Array | None = None  # uint64 numbers, x fastest; None is the whole grid
    work_limit: int = 2**63  # once two blocks have run, a watched launch stops past this work
    backward: bool = False  # threads, and a whole grid's blocks, run from last to first
    patience_seconds: float = PATIENCE_SECONDS
    warp_seed: int = 0  # unless 0, it shuffles which warps of each block go first
    counted: bool = False  # a watched launch also counts its traffic


@dataclass(frozen=True)
class Trace:
    """What a launch did. Only a watched one has work and marks."""

    blocks_run: int
    work: int  # about one per memory access
    marks: Mapping[str, Array] = field(default_factory=dict)  # per element of a writable array
    all_marks: Mapping[str, Mark] = field(default_factory=dict)  # their union
    traffic: Traffic | None = None


@dataclass(frozen=True)
class HostKernel:
    executor: Path
    library: Path
    watched: bool

    def launch(
        self,
        launch: Launch,
        arguments: Arguments,
        schedule: Schedule = Schedule(),
        read_only: Collection[str] = (),
    ) -> Trace:
        """Writes in place, or raises `Fault`.

        Arrays that are not from `memory.allocate` are copied in and out, so they can't overlap.
        """
        given = {name: a for name, a in arguments.items() if isinstance(a, np.ndarray)}
        arrays = {name: a if is_isolated(a) else allocate_copy(a) for name, a in given.items()}
        watched = [name for name in arrays if self.watched and name not in read_only]
        marks = {name: allocate(arrays[name].shape, np.uint8) for name in watched}
        unions = {name: allocate((), np.uint8) for name in watched}
        values = [
            np.array(arrays[name].ctypes.data, np.uintp) if name in arrays else np.array(value)
            for name, value in arguments.items()
        ]
        job = self._job(launch, schedule)
        job.arguments = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        counts = {name: allocate(COUNTS_SHAPE, np.uint64) for name in arrays if job.counted}
        job.arrays, job.array_count = _describe(arrays, marks, unions, counts), len(arrays)
        outcome = self._run(job)
        if outcome.fault:
            raise fault_of(outcome, arrays, self.library)
        for name, array in given.items():
            if array is not arrays[name] and array.flags.writeable:
                array[...] = arrays[name]
        all_marks = {name: Mark(int(union)) for name, union in unions.items()}
        run = min(outcome.blocks_started, job.block_count)
        traffic = traffic_of(outcome, counts, arrays, run, launch.blocks) if job.counted else None
        return Trace(run, outcome.work, marks, all_marks, traffic)

    def _job(self, launch: Launch, schedule: Schedule) -> abi.Job:
        blocks = schedule.blocks
        return abi.Job(
            kernel=ctypes.cast(_load(self.library).tw_entry, ctypes.c_void_p),
            grid=launch.grid,
            block=launch.block,
            shared_bytes=launch.shared_bytes,
            blocks=None if blocks is None else blocks.ctypes.data,
            block_count=launch.blocks if blocks is None else blocks.size,
            backward=schedule.backward,
            warp_seed=schedule.warp_seed,
            watched=self.watched,
            counted=self.watched and schedule.counted,
            work_limit=schedule.work_limit,
            workers=1 if self.watched else min(len(allowed_cores()), launch.blocks or 1),
            patience_seconds=schedule.patience_seconds,
        )

    def _run(self, job: abi.Job) -> abi.Outcome:
        outcome = abi.Outcome.from_buffer(allocate((ctypes.sizeof(abi.Outcome),), np.uint8).data)
        start = _load(self.executor).tw_launch
        start.restype = ctypes.c_bool
        if not start(ctypes.byref(job), ctypes.byref(outcome)):
            raise ToolError("the system has no room for another process to run a kernel in")
        return outcome


def compile_kernel(
    text: str,
    kernel_expression: str,
    cache: Path,
    *,
    watched: bool = False,
    check_indices: bool = False,
    whole_accesses: bool = False,
) -> HostKernel:
    """Raises `CompileError`.

    `check_indices` also holds each subscript of a watched kernel to its declared extent. That
    covers private arrays, but refuses the working habit of running over the rows of `a[8][8]`.
    `whole_accesses` is for counting traffic: it keeps the accesses as the text has them.
    """
    executor = build_library(sorted((_HERE / "native").glob("*.cpp")), _EXECUTOR_FLAGS, cache)
    flags = [*_KERNEL_FLAGS, "-Wl,--no-as-needed", str(executor)]
    flags += _WATCH_FLAGS if watched else ["-O2"]
    flags += ["-fsanitize=bounds"] if check_indices else []
    flags += (
        _COUNT_FLAGS if whole_accesses and "__clang__" not in native_macros(cxx_command()) else []
    )
    source = f"{hand_over_shared(text)}\nTW_ENTRY({kernel_expression})\n"
    # With no undefined symbols allowed, a function that is only declared is a compile error.
    library = build_library([source], [*flags, "-Wl,-z,defs"], cache)
    return HostKernel(executor, library, watched)


def _describe(
    arrays: Mapping[str, Array],
    marks: Mapping[str, Array],
    unions: Mapping[str, Array],
    counts: Mapping[str, Array],
) -> "ctypes.Array[abi.Array]":
    described = (abi.Array * len(arrays))()
    for entry, (name, array) in zip(described, arrays.items(), strict=True):
        entry.name, entry.begin = name.encode(), array.ctypes.data
        entry.bytes, entry.item_bytes = array.nbytes, array.itemsize
        entry.counts = counts[name].ctypes.data if counts else None
        if name in marks:
            entry.marks, entry.all_marks = marks[name].ctypes.data, unions[name].ctypes.data
    return described


@memoised
def _load(library: Path) -> ctypes.CDLL:
    return ctypes.CDLL(str(library))
