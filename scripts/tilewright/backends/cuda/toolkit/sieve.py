"""Drops tuned GPU variants that spill more than the original, or repeat an earlier binary."""

import hashlib
from contextlib import suppress

from tilewright.backends import CudaTarget
from tilewright.backends.cuda.toolkit.cubins import cached_cubin
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.emulator.usertext.original import NVRTC_OPTIONS
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.verify.original.reference import Reference
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.worker import Worker

_SECONDS = 120.0


class Sieve:
    def __init__(self, reference: Reference, target: CudaTarget) -> None:
        self._reference, self._target = reference, target
        self._first: dict[object, str] = {}

    def sifted(self, worker: Worker, attempt: Attempt) -> Attempt:
        binary, name = attempt.binary, attempt.candidate.name
        if not attempt.ok or not binary or not binary.emitted.specialisation:
            return attempt
        assert isinstance(binary.code, Cubin)
        code = hashlib.sha256(binary.code.image).digest(), binary.launch
        if (first := self._first.setdefault(code, name)) != name:
            return attempt.failed("skipped", f"it compiles to the same binary as {first}")
        spilled = binary.code.spill_bytes
        if spilled and spilled > self._most_spills(worker):
            return attempt.failed("skipped", f"a thread spills {spilled} bytes of registers")
        return attempt

    def _most_spills(self, worker: Worker) -> int:
        with suppress(CompileError, Crash, Timeout):
            return worker.call(_spills_of_original, self._reference, self._target, seconds=_SECONDS)
        return 0


def _spills_of_original(reference: Reference, target: CudaTarget) -> int:
    original, relaxed = reference.original, reference.problem.relaxed
    kernel = original.text(), original.kernel_expression, target.architecture, relaxed
    return cached_cubin(*kernel, NVRTC_OPTIONS, reference.cache / "cubins").spill_bytes
