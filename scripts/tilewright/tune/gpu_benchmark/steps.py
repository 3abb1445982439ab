"""The benchmark's steps. Each does what its output lacks, and says whether all is well."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from tilewright.problem.spec import SharingSpec
from tilewright.records.files import repr_digest
from tilewright.records.gpu_benchmark import (
    WRITER,
    BenchmarkFiles,
    KernelResult,
    PackedMeasurement,
    SharingResult,
)
from tilewright.records.tables import write_table
from tilewright.tune.gpu_benchmark import summary
from tilewright.tune.gpu_benchmark.machine import Machine, OutOfTime
from tilewright.tune.gpu_benchmark.pack import Pack
from tilewright.tune.gpu_benchmark.rounds import Rounds, explained
from tilewright.tune.gpu_benchmark.sanitizer import TOOLS, sanitize
from tilewright.tune.gpu_benchmark.sharing import measure_group

_LATE = "the deadline came first"


class Steps:
    def __init__(self, machine: Machine, pack: Pack, output: BenchmarkFiles) -> None:
        self._machine, self._pack, self._output = machine, pack, output
        self._rounds, self._device = Rounds(machine, pack.kernels, output), machine.target.device
        self.report: list[str] = []  # to print last, where only the end of the output is seen

    def measure(self) -> bool:
        rounds = self._rounds
        print(summary.HEADING, flush=True)
        try:
            with suppress(OutOfTime):
                rounds.run()
        finally:
            self._write_table()
        for name in (name for name in rounds.sweeps if name not in rounds.results):
            rounds.results[name] = KernelResult(name, self._device, "failed", message=_LATE)
            self._output.kernels.append(WRITER, rounds.results[name])
        results = [rounds.results[name] for name in rounds.sweeps]
        rulers = {r.name: r for r in self._output.yardsticks.read() if r.device == self._device}
        self.report += summary.kernel_table(results)
        self.report += map(summary.yardstick_line, rulers.values())
        if unfinished := [name for name in rounds.sweeps if self._is_unfinished(name)]:
            self.report.append(f"Unfinished: {', '.join(unfinished)}. A later command resumes.")
        rejected = [
            f"{sweep.name}/{name}"
            for sweep in rounds.sweeps.values()
            for name, row in sweep.rows.items()
            if row.status not in ("ok", "skipped")
        ]
        self.report += [f"Rejected: {', '.join(rejected)}"] if rejected else []
        has_figures = all(result.status == "measured" for result in results)
        return has_figures and not rejected and all(row.value for row in rulers.values())

    def share(self) -> bool:
        rows = [row for group in self._pack.groups for row in self._shared(group)]
        self.report += map(summary.sharing_line, rows)
        return all(row.total is not None for row in rows)

    def sanitize(self) -> bool:
        names = list(self._rounds.sweeps)
        winners = self._winners(names)
        wanted = [(winner, tool) for tool in TOOLS for winner in winners]
        known = {(r.variant_key, r.tool): r for r in self._output.sanitized.read() if r.is_clean}
        due = [(one, tool) for one, tool in wanted if (one.variant_key, tool) not in known]
        for row in sanitize(self._machine, self._rounds.sweeps, due):
            known[row.variant_key, row.tool] = row
            self._output.sanitized.append(WRITER, row)
        rows = list(filter(None, (known.get((one.variant_key, tool)) for one, tool in wanted)))
        self.report += summary.sanitizer_lines(rows)
        if len(winners) < len(names):
            self.report.append(f"{len(names) - len(winners)} kernel(s) have no winner to sanitize.")
        if len(rows) < len(wanted):
            self.report.append(f"{len(wanted) - len(rows)} runs are left. A later command resumes.")
        return sum(row.is_clean for row in rows) == len(names) * len(TOOLS)

    def _shared(self, group: SharingSpec) -> list[SharingResult]:
        winners = self._winners(group.kernels)
        key = repr_digest(group, [(winner.key, winner.variant_key) for winner in winners])
        failure = SharingResult(group.name, self._device, key)
        if len(winners) < len(group.kernels):
            return [replace(failure, message="not all of its kernels have been measured")]
        earlier = {r.arrangement: r for r in self._output.sharing.read() if r.key == key}
        if any(row.chosen for row in earlier.values()):
            return [row for row in earlier.values() if row.arrangement]
        try:
            rows = measure_group(group, self._rounds.sweeps, self._rounds.results, key)
        except OutOfTime:
            return [replace(failure, message=_LATE)]
        except Exception as error:  # The other groups and steps are still wanted.
            rows = [replace(failure, message=explained(error))]
        self._output.sharing.extend(WRITER, rows)
        return rows

    def _winners(self, kernels: Sequence[str]) -> list[KernelResult]:
        results = filter(None, map(self._rounds.results.get, kernels))
        return [result for result in results if result.status == "measured"]

    def _is_unfinished(self, kernel: str) -> bool:
        sweep, result = self._rounds.sweeps[kernel], self._rounds.results[kernel]
        if result.status == "failed":
            return result.message == _LATE
        return bool(sweep.untried()) or result.key != sweep.key

    def _write_table(self) -> None:
        """Each variant's last row on each device, also of the kernels that this command left."""
        latest = {
            (tried.kernel, tried.measurement.variant, tried.measurement.device): tried
            for tried in self._output.measurements.read()
        }
        rows = [
            PackedMeasurement(
                **asdict(tried.measurement),
                kernel=tried.kernel,
                recipe=tried.recipe,
                choices=tried.choices,
            )
            for tried in latest.values()
        ]
        target = self._machine.target
        provenance = {"machine": asdict(target), "compiler": target.compiler_name()}
        write_table(self._output.table, PackedMeasurement, rows, provenance)


STEPS: dict[str, Callable[[Steps], bool]] = {
    "measure": Steps.measure,
    "share": Steps.share,
    "sanitize": Steps.sanitize,
}
