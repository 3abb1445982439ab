"""Gathers what the tables say about each kernel, target and device model."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from tilewright.records.layout import TargetFiles, summary_path
from tilewright.records.measurements import Measurement
from tilewright.records.results import PlanRow, SummaryRow, VariantRow
from tilewright.records.rows import Row
from tilewright.records.tables import read_provenance, read_rows_with, read_table


@dataclass(frozen=True)
class Finding:
    row: SummaryRow
    plans: tuple[PlanRow, ...]
    variants: Mapping[str, VariantRow]  # those that were tried
    measurements: tuple[Measurement, ...]  # on this device, in the order tried

    @cached_property
    def is_timed(self) -> bool:
        """False where every time is the model's."""
        return any(trial.median_ms is not None for trial in self.measurements)

    @property
    def is_program(self) -> bool:
        return any(plan.program for plan in self.plans)

    @property
    def winner(self) -> VariantRow | None:
        return self.variants.get(self.row.variant or "")

    @property
    def winning_trial(self) -> Measurement | None:
        return next((t for t in self.measurements if t.variant == self.row.variant), None)

    @property
    def plan(self) -> PlanRow | None:
        """The plan that the winner came from."""
        rank = self.winner.plan if self.winner else None
        return next((plan for plan in self.plans if plan.rank == rank), None)

    def time_of(self, trial: Measurement) -> float | None:
        """Measured and predicted times never stand side by side."""
        if trial.status != "ok":
            return None
        return trial.median_ms if self.is_timed else trial.predicted_ms

    def differences(self, trial: Measurement) -> dict[str, int | str]:
        """The choices that a variant made otherwise than the winner."""
        variant, winning = self.variants.get(trial.variant), self.winner
        choices = variant.choices if variant else {}
        shared = winning.choices if winning else {}
        return {name: value for name, value in choices.items() if shared.get(name) != value}

    @cached_property
    def ranking(self) -> list[Measurement]:
        """The variants that passed, fastest first, and then those that have no time."""
        passed = [trial for trial in self.measurements if trial.status == "ok"]
        return sorted(passed, key=lambda trial: self.time_of(trial) or float("inf"))

    @property
    def failures(self) -> dict[str, list[Measurement]]:
        """The other variants, by status."""
        found: dict[str, list[Measurement]] = defaultdict(list)
        for trial in self.measurements:
            if trial.status != "ok":
                found[trial.status].append(trial)
        return dict(found)


def read_findings(results: Path) -> list[Finding]:
    return [_finding(results, row) for row in read_table(summary_path(results), SummaryRow)]


def _finding(results: Path, row: SummaryRow) -> Finding:
    files = TargetFiles(results, row.kernel, row.target)
    measurements = _rows(files.measurements, Measurement)
    trials = tuple(trial for trial in measurements if trial.device == row.device)
    if row.status == "failed":  # The table also keeps those of the run before.
        trials = tuple(trial for trial in trials if not trial.outdated)
    return Finding(
        row=row,
        plans=tuple(_rows(files.plans, PlanRow)),
        variants=_variants(files.variants, {row.variant or "", *(t.variant for t in trials)}),
        measurements=trials,
    )


def _variants(path: Path, names: set[str]) -> dict[str, VariantRow]:
    rows = read_rows_with(path, VariantRow, "variant", names) if path.exists() else []
    return {row.variant: row for row in rows}


def _rows(path: Path, row_type: type[Row]) -> list[Row]:
    """A kernel that failed early has no such table."""
    return read_table(path, row_type) if path.exists() else []


def provenance_of(results: Path, row: SummaryRow) -> dict[str, str]:
    """By heading. What an older release did not store is left out."""
    path = TargetFiles(results, row.kernel, row.target).measurements
    stored = read_provenance(path) if path.exists() else {}
    inputs, machine = stored.get("inputs") or {}, stored.get("machine") or {}
    sources = {PurePath(name).name: digest for name, digest in stored.get("sources", {}).items()}
    facts = {
        "Sources, by hash": _listed(sources),
        "Config entry and sources, by hash": stored.get("config", ""),
        "Input files, by hash": _listed(inputs.get("files", {})),
        "Scalars": _listed(stored.get("spec", {}).get("scalars", {}), " = "),
        "Seed": str(inputs.get("seed", "")),
        "Tilewright": " ".join(stored[key] for key in ("tilewright", "code") if key in stored),
        "Libraries": _listed(stored.get("libraries", {})),
    }
    if machine.get("device") == row.device:  # The table has those of the last device to write it.
        facts["Device"] = _listed(machine, " = ")
        facts["Compiler"] = stored.get("compiler", "")
        facts["Flags"] = shlex.join(stored.get("flags", ()))
    return {heading: text for heading, text in facts.items() if text}


def _listed(facts: Mapping[str, Any], joint: str = " ") -> str:
    return ", ".join(f"{name}{joint}{value}" for name, value in facts.items())
