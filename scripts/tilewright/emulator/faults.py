"""What a kernel did wrong on the emulator, in words."""

import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from pathlib import Path

import numpy as np

from tilewright.emulator.abi import Report
from tilewright.emulator.memory import Array


class Kind(IntEnum):
    """In the order of `Fault` in `native/executor.h`."""

    READ_OUTSIDE = auto()
    WRITE_OUTSIDE = auto()
    ACCESS_OUTSIDE = auto()
    INDEX_OUTSIDE = auto()
    WRITE_TO_READ_ONLY = auto()
    RACE_IN_BLOCK = auto()
    RACE_BETWEEN_BLOCKS = auto()
    STORES_IN_BLOCK = auto()
    STORES_BETWEEN_BLOCKS = auto()
    READ_BESIDE_ATOMICS = auto()
    UNWRITTEN_SHARED = auto()
    DIVERGENT_BARRIER = auto()
    MISALIGNED = auto()
    ASSERTION = auto()
    CRASH = auto()
    HANG = auto()
    DEADLOCK = auto()
    OUTSIDE_MASK = auto()
    DIVERGENT_WARP = auto()
    BARRIER_NUMBER = auto()
    BARRIER_THREADS = auto()
    BARRIER_MISMATCH = auto()
    BARRIER_REUSE = auto()
    BARRIER_LEFT = auto()
    COPY_IN_FLIGHT = auto()
    COPY_SPACES = auto()
    FAULT_AT_SITE = auto()
    UNDEFINED_AT_SITE = auto()
    UNWRITTEN_ALLOCATION = auto()
    INVALID_LAUNCH = auto()
    INVALID_FREE = auto()
    NO_ROOM = auto()
    EXIT = auto()


UNEQUAL_STORES = (Kind.STORES_IN_BLOCK, Kind.STORES_BETWEEN_BLOCKS)
AT_SITES = (Kind.FAULT_AT_SITE, Kind.UNDEFINED_AT_SITE)


@dataclass(frozen=True)
class Site:
    """A check that is written into a kernel's text. `include/site_checks.h` reports its number."""

    text: str  # may hold `{detail}`
    place: str


_TEXTS = {
    Kind.READ_OUTSIDE: "reads out of bounds at {place}",
    Kind.WRITE_OUTSIDE: "writes out of bounds at {place}",
    Kind.ACCESS_OUTSIDE: "goes out of bounds at {place}",
    Kind.INDEX_OUTSIDE: "goes out of bounds of a private array or a table, at index {detail}",
    Kind.WRITE_TO_READ_ONLY: "writes to {place}, which should only be read",
    Kind.RACE_IN_BLOCK: "races on {place}: two threads of a block use it with no barrier between",
    Kind.RACE_BETWEEN_BLOCKS: "races on {place}: one block writes it and another uses it",
    Kind.STORES_IN_BLOCK: "races on {place}: two threads of a block store different values to it "
    "with no barrier between",
    Kind.STORES_BETWEEN_BLOCKS: "races on {place}: one block writes it and another stores a "
    "different value",
    Kind.READ_BESIDE_ATOMICS: "races on {place}: a thread reads it while others update it "
    "atomically",
    Kind.UNWRITTEN_SHARED: "reads {place} before any thread of the block has written it",
    Kind.DIVERGENT_BARRIER: "has threads of one block waiting at different barriers",
    Kind.MISALIGNED: "makes a misaligned access at {place}",
    Kind.ASSERTION: "fails an assertion",
    Kind.CRASH: "crashes: {signal}",
    Kind.HANG: "hangs: one of its blocks does not finish",
    Kind.DEADLOCK: "deadlocks: a thread waits for others that will never come",
    Kind.OUTSIDE_MASK: "calls a warp function in a lane that its mask {detail:#x} leaves out",
    Kind.DIVERGENT_WARP: "has lanes of one mask waiting at different warp functions",
    Kind.BARRIER_NUMBER: "uses barrier {detail}, but they are numbered from 0 to 15",
    Kind.BARRIER_THREADS: "has a barrier for {detail} threads, which are not whole warps "
    "of its block",
    Kind.BARRIER_MISMATCH: "gives barrier {detail} two thread counts at once",
    Kind.BARRIER_REUSE: "reuses barrier {detail} when its last use may not be complete",
    Kind.BARRIER_LEFT: "ends with arrivals left at barrier {detail}",
    Kind.COPY_IN_FLIGHT: "touches {place} before the asynchronous copy to it is awaited",
    Kind.COPY_SPACES: "starts an asynchronous copy that is not from an argument to shared memory",
    Kind.UNWRITTEN_ALLOCATION: "reads {place} before anything has written it",
    Kind.INVALID_LAUNCH: "makes a launch that no GPU takes, with the grid {block}, the block "
    "{thread} and {detail} bytes of shared memory",
    Kind.INVALID_FREE: "frees what it has not allocated",
    Kind.NO_ROOM: "allocates {detail} bytes, which is more than this machine has",
    Kind.EXIT: "calls `exit({detail})`",
}


class Fault(Exception):
    """Its message completes a sentence whose subject is the kernel."""

    def __init__(self, kind: Kind, message: str, array: str = "") -> None:
        super().__init__(kind, message, array)
        self.kind, self.message, self.array = kind, message, array

    def __str__(self) -> str:
        return self.message


def fault_of(
    report: Report,
    arrays: Mapping[str, Array],
    library: Path,
    sites: Sequence[Site],
    suffix: str,
    is_program: bool = False,
) -> Fault:
    """A text with `sites` is not the user's, so its own lines are not named."""
    kind = Kind(report.fault)
    if kind in AT_SITES:
        site = sites[report.code_offset - 1]
        text, lines = site.text, [site.place]
    else:
        text, lines = _TEXTS[kind], [] if sites else _source_lines(library, report.code_offset)
    array = report.array.decode(errors="replace")
    text = text.format(
        place=_place(array, report.detail, arrays),
        detail=report.detail,
        signal=_signal_name(report.detail) if kind is Kind.CRASH else "",
        block=tuple(report.block),
        thread=tuple(report.thread),
    )
    if kind is Kind.HANG:
        return Fault(kind, ("does not finish in time" if is_program else text) + suffix)
    thread = f"thread {tuple(report.thread)} of block {tuple(report.block)}"
    places = [*lines[:1], "on the host" if is_program and not report.launch_offset else thread]
    places += (f"launched at {at}" for at in _source_lines(library, report.launch_offset)[:1])
    return Fault(kind, f"{text} ({', '.join(filter(None, places))}){suffix}", array)


def element_name(name: str, shape: tuple[int, ...], flat_index: int) -> str:
    """As in `C[3, 17]`."""
    return f"{name}[{', '.join(map(str, np.unravel_index(flat_index, shape)))}]"


def _place(name: str, offset: int, arrays: Mapping[str, Array]) -> str:
    if not name:
        return "an address far from every array"
    if name.startswith("&"):  # The text of `cudaMalloc`'s first argument follows.
        pointer = re.sub(r"[\s)]+$", "", name.rpartition("&")[2]).lstrip("( ")
        return f"byte {offset} of the allocation `{pointer}`"
    if name not in arrays:
        return f"byte {offset} of the shared array `{name}`"
    array = arrays[name]
    index = offset // array.itemsize
    if 0 <= index < array.size:
        return f"`{element_name(name, array.shape, index)}`"
    return f"element {index} of `{name}`, which has {array.size}"


def _signal_name(number: int) -> str:
    return (
        "an integer division by zero" if number == signal.SIGFPE else f"{signal.strsignal(number)}"
    )


def _source_lines(library: Path, code_offset: int) -> list[str]:
    """`file:line` of an instruction and of the calls that it was inlined into, but not ours."""
    if not code_offset or not shutil.which("addr2line"):
        return []
    command = ["addr2line", "--inlines", "--basenames", "-e", str(library), hex(code_offset)]
    found = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    lines = [line.partition(" (discriminator")[0] for line in found.stdout.splitlines()]
    ours = tuple(f"{header.name}:" for header in Path(__file__).parent.rglob("*.h"))
    return [line for line in lines if not line.startswith((*ours, "??"))]
