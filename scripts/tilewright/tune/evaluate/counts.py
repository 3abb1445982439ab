"""What can be known of a compiled variant that no device runs: its time, traffic and main loop."""

from contextlib import suppress

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Parts
from tilewright.emulator.faults import Fault
from tilewright.emulator.traffic import Traffic
from tilewright.measure.locks import cpu_device, give_way
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.verify.original.reference import Reference
from tilewright.verify.traffic import count_launches, count_original, count_traffic
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.worker import Worker

_SECONDS = 120.0
_COUNTS = (
    *("sectors", "ideal_sectors", "compulsory_sectors"),
    *("shared_wavefronts", "bank_conflicts", "barriers"),
)


def counted(worker: Worker, attempt: Attempt, reference: Reference, target: Target) -> Attempt:
    """Adds a time and the instruction mix to the row, and the counts unless a check has."""
    if not attempt.ok or not attempt.binary:
        return attempt
    wanted = attempt.row.sectors is None and reference.runs_on_host
    job = target, attempt.binary, attempt.candidate.is_original, reference, wanted
    with suppress(Crash, Timeout):
        return attempt.noting(**worker.call(columns_of, *job, seconds=_SECONDS))
    return attempt


def columns_of(
    target: Target, binary: Binary, is_original: bool, reference: Reference, with_traffic: bool
) -> dict[str, float]:
    """Each part may fail, and is then left out."""
    give_way(cpu_device())
    found = dict[str, float](target.compiler.instruction_mix(binary))
    if predict := target.compiler.predictor(binary, reference.inputs):
        found["predicted_ms"] = predict(target)
    with suppress(CompileError, Fault):
        if with_traffic and binary.emitted.parts:
            found |= program_columns(reference, binary.emitted.parts)
        elif with_traffic:
            found |= traffic_columns(traffic_of(reference, binary, is_original))
    return found


def traffic_columns(traffic: Traffic | None) -> dict[str, int]:
    return {name: round(getattr(traffic, name)) for name in _COUNTS if traffic}


def program_columns(reference: Reference, parts: Parts) -> dict[str, int]:
    arrays = reference.inputs.arrays(repeating=True)
    launches = count_launches(reference.problem, parts, reference.cache, arrays)
    return {name: round(sum(n * getattr(it, name) for n, it in launches)) for name in _COUNTS}


def traffic_of(reference: Reference, binary: Binary, is_original: bool) -> Traffic:
    emitted, problem = binary.emitted, reference.problem
    arrays = reference.inputs.arrays(repeating=True)
    if is_original:
        return count_original(problem, *emitted.for_emulator, reference.cache, arrays)
    return count_traffic(problem, emitted, reference.cache, arrays)
