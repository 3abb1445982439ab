"""What a stage leaves for a kernel that has failed. It loads no stage, as one may be the cause."""

import shutil

from tilewright.ir.serialise import NodeRow
from tilewright.pipeline.job import Job
from tilewright.pipeline.journals import journal_of, latest
from tilewright.pipeline.outcomes import record_outcome
from tilewright.pipeline.workspace import RESULTS, Failure
from tilewright.records.layout import ir_path, original_path
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT
from tilewright.records.results import PlanRow, SummaryRow, VariantRow
from tilewright.records.tables import write_table


def give_up(stage: str, job: Job, failure: Failure) -> None:
    match stage:
        case "parse":
            write_table(ir_path(RESULTS, job.kernel), NodeRow, [], job.provenance)
        case "reference":
            original_path(RESULTS, job.kernel).unlink(missing_ok=True)
        case "plan":
            write_table(job.files.plans, PlanRow, [], job.provenance)
        case "generate":
            write_table(job.files.variants, VariantRow, [], job.provenance)
        case "select":
            _record_failure(job, failure)


def _record_failure(job: Job, failure: Failure) -> None:
    device = job.machine.device if job.probed else ""
    row = SummaryRow(job.kernel, job.target, device, "failed", message=failure.message)
    if len(record_outcome(job, row)) == 1:  # No other device has a winner for this kernel.
        shutil.rmtree(job.files.best, ignore_errors=True)
    # With no baseline nothing can win, and the cause may pass, so the next run starts afresh.
    journal = journal_of(job)
    rejected = {name for name, tried in latest(journal).items() if tried.status != "ok"}
    if rejected & {GENERAL_VARIANT, ORIGINAL_VARIANT}:
        shutil.rmtree(journal.folder)
