"""The rows of `measurements.parquet`."""

from dataclasses import dataclass, field, replace
from typing import Literal

Status = Literal["ok", "compile_error", "wrong", "crash", "timeout", "skipped"]

GENERAL_VARIANT = "general"  # the general mapping: the baseline on `cpu`
ORIGINAL_VARIANT = "original"  # the user's own text: the baseline on `cuda`
_MESSAGE_CHARACTERS = 2000


@dataclass(frozen=True)
class Measurement:
    """What became of one variant on one device. Only `ok` rows have times."""

    variant: str
    device: str
    status: Status
    key: str = ""  # a hash of code, inputs, compiler and device: equal keys need one run
    message: str = ""  # the cause of any other status than `ok`
    median_ms: float | None = None  # None where there is no GPU to time on
    low_ms: float | None = None  # the quartiles of the samples
    high_ms: float | None = None
    samples: int = 0
    noisy: bool = field(default=False, compare=False)  # other work took the cores meanwhile
    predicted_ms: float | None = None  # the model's figure, never a measurement
    place: str = ""  # which of the devices ran it, and on a cluster which node
    anchor_ms: float | None = None  # the baseline's time in that place, shortly before
    sweep: str = field(default="", compare=False)  # a hash that comparable rows share
    outdated: str = ""  # what has changed since, if anything
    # What the row cost, which is no part of what it says.
    emit_s: float | None = field(default=None, compare=False)
    compile_s: float | None = field(default=None, compare=False)
    check_s: float | None = field(default=None, compare=False)
    timing_s: float | None = field(default=None, compare=False)
    elapsed_s: float | None = field(default=None, compare=False)  # since its job's previous row
    # The rest are for `cuda` only.
    registers: int | None = None  # per thread
    spill_bytes: int | None = None  # stored per thread
    stack_bytes: int | None = None
    shared_bytes: int | None = None  # per block, static and dynamic
    occupancy: float | None = None  # the fraction of a multiprocessor's warps that are resident
    # Counted per warp on the host, on a sample of blocks scaled to the grid.
    sectors: int | None = None  # of 32 bytes, requested from global memory
    ideal_sectors: int | None = None  # if every request were fully coalesced
    compulsory_sectors: int | None = None  # each once in a launch; a program's launches add up
    shared_wavefronts: int | None = None
    bank_conflicts: int | None = None
    barriers: int | None = None
    # In the SASS of the main loop.
    loop_instructions: int | None = None
    loop_arithmetic: int | None = None  # on floating-point numbers
    loop_memory: int | None = None  # its loads and stores

    def failed(self, status: Status, message: str) -> "Measurement":
        untimed = replace(self, median_ms=None, low_ms=None, high_ms=None, samples=0, noisy=False)
        return replace(untimed, status=status, message=message[:_MESSAGE_CHARACTERS])
