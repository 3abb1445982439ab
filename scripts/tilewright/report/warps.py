"""What the page says about specialised warps: their work, their barriers and their registers."""

from dataclasses import dataclass
from pathlib import Path

from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT, Measurement
from tilewright.records.results import WarpStepRow, warps_path
from tilewright.records.tables import read_table
from tilewright.report.findings import Finding

MOST_STEPS_SHOWN = 48


@dataclass(frozen=True)
class Division:
    steps: tuple[WarpStepRow, ...]
    trial: Measurement
    baseline: Measurement | None

    @property
    def shown(self) -> tuple[WarpStepRow, ...]:
        return self.steps[:MOST_STEPS_SHOWN]

    @property
    def totals(self) -> list[float]:
        """By warp."""
        return [sum(work) for work in zip(*(step.work for step in self.steps), strict=True)]

    @property
    def balance(self) -> float:
        """The share of the time that a warp would work, if every step waited for its slowest."""
        length = sum(max(step.work) for step in self.steps)
        return sum(self.totals) / (len(self.totals) * length) if length else 1.0

    @property
    def barriers(self) -> list[int]:
        return [step.barrier for step in self.steps if step.barrier is not None]

    def bar(self, work: float) -> str:
        """Its length, against the most that a warp does in a step."""
        return f"{100 * work / (max(max(step.work) for step in self.steps) or 1):.0f}%"


def division(results: Path, finding: Finding) -> Division | None:
    row = finding.row
    path = warps_path(TargetFiles(results, row.kernel, row.target))
    trials = {trial.variant: trial for trial in finding.measurements}
    stored = read_table(path, WarpStepRow) if path.exists() else []
    steps = tuple(step for step in stored if step.device == row.device and step.variant in trials)
    if not steps:
        return None
    baseline = trials.get(ORIGINAL_VARIANT) or trials.get(GENERAL_VARIANT)
    return Division(steps, trials[steps[0].variant], baseline)
