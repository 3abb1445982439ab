"""What one kernel and target have come to, kept from run to run.

Each device model keeps its last winner's row and measurements until it has a newer winner.
A failure stands beside them, until the next attempt.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.journals import journal_of, latest
from tilewright.pipeline.jobs.provenance import SearchProvenance, metadata
from tilewright.pipeline.workspace import Folder, Workspace
from tilewright.records.measurements import Measurement
from tilewright.records.results import SummaryRow
from tilewright.records.rows import read_record, write_record
from tilewright.records.tables import read_provenance, read_table, table_state, write_table

_OUTCOMES = "outcomes.json"


@dataclass(frozen=True)
class DeviceOutcome:
    row: SummaryRow
    journal_key: str = ""  # empty where the row was taken back from the summary

    @property
    def has_failed(self) -> bool:
        return self.row.status == "failed"


def read_outcomes(folder: Folder) -> list[DeviceOutcome]:
    return read_record(folder.path / _OUTCOMES, list[DeviceOutcome], folder.results) or []


def write_outcomes(folder: Folder, outcomes: Sequence[DeviceOutcome]) -> None:
    write_record(folder.path / _OUTCOMES, outcomes, folder.results)


def known_pairs(workspace: Workspace) -> list[tuple[str, str]]:
    """Each kernel and target that any run has finished."""
    found = sorted(workspace.work.glob(f"kernels/*/*/{_OUTCOMES}"))
    return [(path.parent.parent.name, path.parent.name) for path in found]


def record_outcome(job: Job, row: SummaryRow) -> None:
    """Also writes the measurements of all outcomes that stand."""
    new, before = DeviceOutcome(job.places.scrub(row), job.journal_key), read_outcomes(job.folder)
    standing = [one for one in before if not one.has_failed]
    of_failures = {one.journal_key for one in before} - {one.journal_key for one in standing}
    rows = [old for old in _stored_rows(job, standing) if old.sweep not in of_failures - {""}]
    if not new.has_failed:
        standing = [one for one in standing if one.row.device != row.device]
        rows = [old for old in rows if old.device != row.device or old.sweep == new.journal_key]
    tried = _journalled(job, new)
    rows = [old for old in rows if old.sweep != new.journal_key or old.variant not in tried]
    budget, strategy, priors = job.search.budget, job.search.strategy, job.search.priors
    search = SearchProvenance(budget.variants, budget.seconds, strategy, len(priors))
    provenance = metadata(*job.provenance, search)
    if new.has_failed and rows and table_state(job.files.measurements) == "whole":
        provenance = read_provenance(job.files.measurements)
    provenance["outdated"] = None if any(old.outdated for old in rows) else {}
    rows, provenance = job.places.scrub(([*rows, *tried.values()], provenance))
    write_table(job.files.measurements, Measurement, rows, provenance)
    write_outcomes(job.folder, [*standing, new])


def mark_measurements(job: Job, causes: Mapping[str, str]) -> None:
    """`causes` says why each outdated device is so. A table that was lost is made again."""
    path, outcomes = job.files.measurements, read_outcomes(job.folder)
    state = table_state(path)
    provenance = read_provenance(path) if state == "whole" else {}
    if state == "foreign" or (provenance and provenance.get("outdated", {}) == causes):
        return
    of_winners = {one.journal_key for one in outcomes if not one.has_failed}
    of_failures = {one.journal_key for one in outcomes} - of_winners - {""}
    rows = [
        row if row.sweep in of_failures else replace(row, outdated=causes.get(row.device, ""))
        for row in _stored_rows(job, outcomes)
    ]
    write_table(path, Measurement, job.places.scrub(rows), provenance | {"outdated": causes})


def _stored_rows(job: Job, outcomes: Iterable[DeviceOutcome]) -> list[Measurement]:
    """The table's, or else the journals'. Either may have been deleted or cut short."""
    if table_state(job.files.measurements) == "whole":
        return read_table(job.files.measurements, Measurement)
    by_key = {outcome.journal_key: outcome for outcome in outcomes if outcome.journal_key}
    return [row for outcome in by_key.values() for row in _journalled(job, outcome).values()]


def _journalled(job: Job, outcome: DeviceOutcome) -> dict[str, Measurement]:
    rows = latest(journal_of(job, outcome.journal_key))
    return {name: replace(row, sweep=outcome.journal_key) for name, row in rows.items()}
