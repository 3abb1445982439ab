"""One launch of a compiled kernel by the native executor, and all that it reports."""

import ctypes
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import IntFlag
from functools import cache as memoised
from pathlib import Path

import numpy as np

from tilewright.diagnostics import ToolError
from tilewright.emulator import abi
from tilewright.emulator.faults import Fault, Site, fault_of
from tilewright.emulator.memory import Array, Pointer, allocate
from tilewright.emulator.traffic import COUNTS_SHAPE
from tilewright.ir import Launch
from tilewright.workers.cores import allowed_cores
from tilewright.workers.time_limits import clock_limit

Arguments = Mapping[str, Array | np.generic | Pointer]  # in the order of the kernel's parameters

TIMEOUT_SECONDS = 60.0  # A block that takes more processor time hangs.
ANY_WORK = 2**63


class Mark(IntFlag):
    """What a watched launch did to an element."""

    WRITTEN = 1
    READ_FIRST = 2  # read while it still held its input
    ATOMIC = 4


@dataclass(frozen=True)
class Schedule:
    """Which blocks run, and in what order."""

    blocks: Array | None = None  # uint64 numbers, x fastest; None is the whole grid
    work_limit: int = ANY_WORK  # once two blocks have run, a watched launch stops past this work
    backward: bool = False  # threads, and a whole grid's blocks, run from last to first
    timeout_seconds: float = TIMEOUT_SECONDS
    warp_seed: int = 0  # unless 0, it shuffles which warps of each block go first
    counted: bool = False  # a watched launch also counts its traffic
    trusted: bool = False  # a watched launch leaves its hazards open: see `hazards`


@dataclass(frozen=True)
class Build:
    library: Path
    watched: bool
    sites: tuple[Site, ...] = ()  # numbered from 1
    is_program: bool = False
    scratch: frozenset[str] = frozenset()  # a program's arrays whose final contents don't matter


@dataclass(frozen=True)
class Request:
    """The arrays are from `memory`, and are written in place."""

    build: Build
    launch: Launch
    arguments: Mapping[str, Array | np.generic]
    schedule: Schedule
    read_only: Collection[str]
    offsets: Mapping[str, int | None] = field(default_factory=dict)  # as in `Pointer`
    garbage: int | None = None  # each byte of an undefined value; it asks for digests too
    garbage_site: int = 0  # unless 0, the only instruction that gets `garbage`

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: a for name, a in self.arguments.items() if isinstance(a, np.ndarray)}

    def address(self, name: str) -> int:
        """What the kernel gets for this array."""
        array, offset = self.arrays[name], self.offsets.get(name, 0)
        return 0 if offset is None else int(array.ctypes.data + offset * array.itemsize)

    def fault(self, report: abi.Report, suffix: str = "") -> Fault:
        if offset := self.offsets.get(name := report.array.decode(errors="replace")):
            index = report.detail // self.arrays[name].itemsize - offset
            suffix = f", which is index {index} from the kernel's pointer{suffix}"
        build = self.build
        return fault_of(report, self.arrays, build.library, build.sites, suffix, build.is_program)


class Result:
    """Making it runs the launch."""

    def __init__(self, request: Request) -> None:
        self.arrays = arrays = request.arrays
        job = _job(request)
        watched = [name for name in arrays if job.watched and name not in request.read_only]
        self.marks = {name: allocate(arrays[name].shape, np.uint8) for name in watched}
        self.counts = {name: allocate(COUNTS_SHAPE, np.uint64) for name in arrays if job.counted}
        self._unions = {name: allocate((), np.uint8) for name in watched}
        self.results = [name for name in watched if name not in request.build.scratch]
        self.digests = {name: allocate((), np.uint64) for name in self.results if job.garbage >= 0}
        saw_garbage = allocate((job.block_count * job.watched,), bool)
        values = [
            np.array(request.address(name), np.uintp) if name in arrays else np.array(value)
            for name, value in request.arguments.items()
        ]
        job.arguments = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        job.arrays, job.array_count = self._described(), len(arrays)
        job.saw_garbage = saw_garbage.ctypes.data
        self.outcome = _run(request.build, job)
        self.blocks_run: int = min(self.outcome.blocks_started, job.block_count) or job.is_program
        self.saw_garbage = saw_garbage[: self.blocks_run]  # for each block, as they ran

    @property
    def all_marks(self) -> dict[str, Mark]:
        return {name: Mark(int(union)) for name, union in self._unions.items()}

    def hazards(self, kinds: Collection[int]) -> list[abi.Report]:
        noted = self.outcome.hazards[: self.outcome.hazard_count]
        return [hazard for hazard in noted if hazard.fault in kinds]

    def _described(self) -> "ctypes.Array[abi.Array]":
        described = (abi.Array * len(self.arrays))()
        for entry, (name, array) in zip(described, self.arrays.items(), strict=True):
            entry.name, entry.begin = name.encode(), array.ctypes.data
            entry.bytes, entry.item_bytes = array.nbytes, array.itemsize
            entry.marks, entry.all_marks, entry.counts, entry.digest = (
                each[name].ctypes.data if name in each else None
                for each in (self.marks, self._unions, self.counts, self.digests)
            )
        return described


def _job(request: Request) -> abi.Job:
    launch, schedule, watched = request.launch, request.schedule, request.build.watched
    blocks, cores = schedule.blocks, len(allowed_cores())
    workers = cores if request.build.is_program else min(cores, launch.blocks or 1)
    return abi.Job(
        kernel=ctypes.cast(_load(request.build.library).tw_entry, ctypes.c_void_p),
        grid=launch.grid,
        block=launch.block,
        shared_bytes=launch.shared_bytes,
        blocks=None if blocks is None else blocks.ctypes.data,
        block_count=launch.blocks if blocks is None else blocks.size,
        backward=schedule.backward,
        warp_seed=schedule.warp_seed,
        watched=watched,
        counted=watched and schedule.counted,
        work_limit=schedule.work_limit,
        workers=1 if watched else workers,
        timeout_seconds=schedule.timeout_seconds,
        clock_seconds=clock_limit(schedule.timeout_seconds),
        garbage=-1 if request.garbage is None else request.garbage,
        garbage_site=request.garbage_site,
        is_program=request.build.is_program,
    )


def _run(build: Build, job: abi.Job) -> abi.Outcome:
    outcome = abi.Outcome.from_buffer(allocate((ctypes.sizeof(abi.Outcome),), np.uint8).data)
    start = _load(build.library).tw_launch  # of the executor that it was loaded with
    start.restype = ctypes.c_bool
    if not start(ctypes.byref(job), ctypes.byref(outcome)):
        raise ToolError("the system has no room for another process to run a kernel in")
    return outcome


@memoised
def _load(library: Path) -> ctypes.CDLL:
    return ctypes.CDLL(str(library))
