"""What can be known of a compiled GPU variant without a GPU: its traffic and its main loop."""

from contextlib import suppress

from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.backends.cuda.toolkit.sass import main_loop
from tilewright.diagnostics import ToolError
from tilewright.emulator.faults import Fault
from tilewright.emulator.traffic import Traffic
from tilewright.measure.locks import cpu_device, give_way
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.candidates import Binary
from tilewright.verify.original.reference import Reference
from tilewright.verify.traffic import count_original, count_traffic
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.worker import Worker

_SECONDS = 120.0
_COUNTS = ("sectors", "ideal_sectors", "shared_wavefronts", "bank_conflicts", "barriers")


def counted(worker: Worker, attempt: Attempt, reference: Reference) -> Attempt:
    """Adds the instruction mix to the row, and the counts unless a check has. Both may fail."""
    if not attempt.ok or not attempt.binary or not isinstance(attempt.binary.code, Cubin):
        return attempt
    wanted = attempt.row.sectors is None and reference.runs_on_host
    job = attempt.binary, attempt.candidate.is_original, reference if wanted else None
    with suppress(Crash, Timeout):
        return attempt.noting(**worker.call(columns_of, *job, seconds=_SECONDS))
    return attempt


def columns_of(binary: Binary, is_original: bool, reference: Reference | None) -> dict[str, int]:
    """Without a reference, only the instruction mix."""
    assert isinstance(binary.code, Cubin)
    found: dict[str, int] = {}
    give_way(cpu_device())
    with suppress(ToolError):
        mix = main_loop(binary.code)
        found |= {"loop_instructions": mix.instructions, "loop_arithmetic": mix.arithmetic}
        found["loop_memory"] = mix.memory
    with suppress(CompileError, Fault):
        if reference:
            found |= traffic_columns(traffic_of(reference, binary, is_original))
    return found


def traffic_columns(traffic: Traffic | None) -> dict[str, int]:
    return {name: round(getattr(traffic, name)) for name in _COUNTS if traffic}


def traffic_of(reference: Reference, binary: Binary, is_original: bool) -> Traffic:
    emitted, problem = binary.emitted, reference.problem
    arrays = reference.inputs.arrays(repeating=True)
    if is_original:
        return count_original(problem, emitted.source, emitted.entry, reference.cache, arrays)
    return count_traffic(problem, emitted, reference.cache, arrays)
