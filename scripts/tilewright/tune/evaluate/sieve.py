"""Drops tuned variants that repeat an earlier binary."""

from tilewright.records.files import repr_digest
from tilewright.tune.evaluate.attempts import Attempt


class Sieve:
    def __init__(self) -> None:
        self._first: dict[object, str] = {}

    def sifted(self, attempt: Attempt) -> Attempt:
        binary, name = attempt.binary, attempt.candidate.name
        if not attempt.ok or not binary or not binary.emitted.specialisation:
            return attempt
        code = repr_digest(binary.image, binary.launch)
        if (first := self._first.setdefault(code, name)) != name:
            return attempt.failed("skipped", f"it compiles to the same binary as {first}")
        return attempt
