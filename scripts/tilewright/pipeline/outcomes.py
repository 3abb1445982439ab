"""The summary's rows of one kernel and target, kept from run to run, one for each device model."""

from dataclasses import dataclass

from tilewright.pipeline.job import Job
from tilewright.pipeline.journals import journal_of, latest
from tilewright.pipeline.workspace import read_json, write_json
from tilewright.records.measurements import Measurement
from tilewright.records.results import SummaryRow
from tilewright.records.rows import from_plain, to_plain
from tilewright.records.tables import write_table


@dataclass(frozen=True)
class DeviceOutcome:
    row: SummaryRow
    problem_key: str
    journal_key: str


def read_outcomes(job: Job) -> list[DeviceOutcome]:
    """Only those for the kernel and config entry as last run."""
    stored = (
        from_plain(DeviceOutcome, item) for item in read_json(job.folder / "outcomes.json") or ()
    )
    return [outcome for outcome in stored if outcome.problem_key == job.problem_key]


def record_outcome(job: Job, row: SummaryRow) -> list[DeviceOutcome]:
    """Replaces this device's row and any failure, and writes the measurements of all that stand."""
    others = [
        other
        for other in read_outcomes(job)
        if other.row.device != row.device and other.row.status != "failed"
    ]
    outcomes = [*others, DeviceOutcome(row, job.problem_key, job.journal_key)]
    write_json(job.folder / "outcomes.json", to_plain(outcomes))
    journals = [journal_of(job, outcome.journal_key) for outcome in outcomes]
    rows = [measurement for journal in journals for measurement in latest(journal).values()]
    search = {"budget": job.budget, "seconds": job.limits.seconds}
    search |= {"strategy": job.search["strategy"], "priors": job.search["priors"]}
    write_table(job.files.measurements, Measurement, rows, job.provenance | search)
    return outcomes
