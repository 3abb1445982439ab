"""Finds variants that repeat an earlier binary, and so need not be run."""

from tilewright.backends.interface.compiler import Binary
from tilewright.records.files import repr_digest
from tilewright.records.measurements import Measurement


class Sieve:
    def __init__(self) -> None:
        self._first: dict[str, str] = {}  # the variant that each binary was first seen as

    def sifted(self, row: Measurement, binary: Binary) -> Measurement:
        code = repr_digest(binary.image, binary.launch)
        if (first := self._first.setdefault(code, row.variant)) != row.variant:
            return row.failed("skipped", f"it compiles to the same binary as {first}")
        return row
