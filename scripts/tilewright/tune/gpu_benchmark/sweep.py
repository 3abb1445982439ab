"""One kernel's variants, and what has become of each in this command or in an earlier one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace

from tilewright.backends.interface.compiler import Binary
from tilewright.diagnostics import KernelError
from tilewright.records.files import repr_digest
from tilewright.records.measurements import ORIGINAL_VARIANT, Measurement
from tilewright.tune.evaluate.sieve import Sieve
from tilewright.tune.gpu_benchmark import on_device
from tilewright.tune.gpu_benchmark.machine import Machine
from tilewright.tune.gpu_benchmark.on_device import Subject
from tilewright.tune.gpu_benchmark.pack import PackedKernel, PackedVariant
from tilewright.verify.check import Verdict
from tilewright.workers.errors import Crash, Timeout

SET_UP_SECONDS = 120.0
_HANG_SECONDS = 30.0
_RUNS_OF_PATIENCE = 100  # of the original


class Sweep:
    """`note` is given each new row. A fault of the original's is a `KernelError`."""

    def __init__(
        self,
        machine: Machine,
        kernel: PackedKernel,
        known: Iterable[Measurement],
        note: Callable[[Measurement], None],
    ) -> None:
        self.machine, self.kernel, self.name, self._note = machine, kernel, kernel.name, note
        self.variants = {variant.name: variant for variant in kernel.variants}
        keys = {variant.name: machine.key(variant) for variant in kernel.variants}
        self.rows = {row.variant: row for row in known if keys.get(row.variant) == row.key}
        if ORIGINAL_VARIANT in self.rows and self.rows[ORIGINAL_VARIANT].status != "ok":
            del self.rows[ORIGINAL_VARIANT]  # The cause may have passed.
        self._sieve = Sieve()

    @property
    def key(self) -> str:
        """Changes with what has been tried."""
        return repr_digest(sorted(row.key for row in self.rows.values()))

    def untried(self, among_first: int | None = None) -> list[PackedVariant]:
        return [one for one in self.kernel.variants[:among_first] if one.name not in self.rows]

    def ranking(self, *kinds: str) -> list[PackedVariant]:
        """Those that have passed, fastest first."""
        times = {name: row.median_ms for name, row in self.rows.items() if row.median_ms}
        ranked = (self.variants[name] for name in sorted(times, key=times.__getitem__))
        return [variant for variant in ranked if variant.kind in kinds]

    def binary(self, variant: PackedVariant) -> Binary:
        built = self.machine.built(self.kernel, variant)
        if not built.binary:
            raise KernelError(f"`{variant.name}` can't be built: {built.row.message}")
        return built.binary

    def subject(self) -> Subject:
        kernel, original = self.kernel, self.binary(self.variants[ORIGINAL_VARIANT])
        return Subject(kernel.name, self.machine.target, kernel.outlines, kernel.in_place, original)

    def try_variants(self, variants: Sequence[PackedVariant]) -> None:
        subject = self.subject()
        for variant in variants:
            built = self.machine.built(self.kernel, variant)
            row, binary = built.row, built.binary
            if binary and (row := self._sieve.sifted(row, binary)).status == "ok":
                row = self.tried(subject, row, binary)
            if variant.kind == "block" and row.status != "ok":  # The text may well need its own.
                row = row.failed("skipped", row.message)
            self.keep(row)

    def tried(self, subject: Subject, row: Measurement, binary: Binary) -> Measurement:
        """The row with its times, or with why it has none."""
        times = [other.median_ms for other in self.rows.values() if other.median_ms]
        best_ms = None if row.variant == ORIGINAL_VARIANT else min(times, default=None)
        self.prepare(subject)
        try:
            job = on_device.check_and_time, self.name, binary, best_ms
            outcome = self.machine.call(*job, seconds=self.patience)
        except (Crash, Timeout) as error:
            return row.failed("crash" if isinstance(error, Crash) else "timeout", str(error))
        if isinstance(outcome, Verdict):
            return row.failed("wrong", outcome.message)
        return replace(row, **asdict(outcome))

    def keep(self, row: Measurement) -> None:
        self.rows[row.variant] = row
        self._note(row)
        if row.variant == ORIGINAL_VARIANT and row.status != "ok":
            raise KernelError(f"the original failed ({row.status}): {row.message}")

    def prepare(self, subject: Subject) -> None:
        try:
            self.machine.call(on_device.prepare, subject, seconds=SET_UP_SECONDS)
        except (Crash, Timeout) as error:
            raise KernelError(f"its arrays or its original failed: {error}") from None

    @property
    def patience(self) -> float:
        """Seconds until a variant has hung."""
        original_ms = (row := self.rows.get(ORIGINAL_VARIANT)) and row.median_ms
        if not original_ms:
            return SET_UP_SECONDS
        return _HANG_SECONDS + _RUNS_OF_PATIENCE * original_ms / 1000
