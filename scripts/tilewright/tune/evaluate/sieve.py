"""Drops tuned variants that spill more than the original, or repeat an earlier binary."""

from contextlib import suppress

from tilewright.backends.interface.target import Target
from tilewright.records.files import repr_digest
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.candidates import original_candidate
from tilewright.verify.original.reference import Reference
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.worker import Worker

_SECONDS = 120.0


class Sieve:
    def __init__(self, reference: Reference, target: Target) -> None:
        self._reference, self._target = reference, target
        self._first: dict[object, str] = {}

    def sifted(self, worker: Worker, attempt: Attempt) -> Attempt:
        binary, name = attempt.binary, attempt.candidate.name
        if not attempt.ok or not binary or not binary.emitted.specialisation:
            return attempt
        code = repr_digest(binary.image, binary.launch)
        if (first := self._first.setdefault(code, name)) != name:
            return attempt.failed("skipped", f"it compiles to the same binary as {first}")
        spilled = attempt.row.spill_bytes
        if spilled and spilled > self._most_spills(worker):
            return attempt.failed("skipped", f"a thread spills {spilled} bytes of registers")
        return attempt

    def _most_spills(self, worker: Worker) -> int:
        with suppress(CompileError, Crash, Timeout):
            return worker.call(_spills_of_original, self._reference, self._target, seconds=_SECONDS)
        return 0


def _spills_of_original(reference: Reference, target: Target) -> int:
    problem, compiler = reference.problem, target.compiler
    emitted = original_candidate(reference.original).emit(problem)
    columns, _ = compiler.resources(compiler.compile(emitted, problem, reference.cache, True))
    return int(columns["spill_bytes"])
