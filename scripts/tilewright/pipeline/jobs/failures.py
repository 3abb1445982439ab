"""What a stage leaves for a kernel that has failed. It loads no stage, as one may be the cause."""

import json
import shutil
from pathlib import Path

from tilewright.ir.serialise import NodeRow
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.journals import journal_of, latest
from tilewright.pipeline.jobs.outcomes import record_outcome
from tilewright.pipeline.receipts import Failure
from tilewright.records.layout import ir_path, original_path
from tilewright.records.ledger import Ledger
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT
from tilewright.records.results import PlanRow, SummaryRow, VariantRow


def record_failure(stage: str, job: Job, failure: Failure) -> None:
    match stage:
        case "parse":
            _leave_table(job, ir_path(job.results, job.kernel, job.target), NodeRow)
        case "reference":
            _mark_original(original_path(job.results, job.kernel, job.target))
        case "plan":
            _leave_table(job, job.files.plans, PlanRow)
        case "generate":
            _leave_table(job, job.files.variants, VariantRow)
        case "select":
            _fail_outcome(job, failure)


def _leave_table(job: Job, path: Path, row_type: type) -> None:
    """An earlier run's stays, as it explains the measurements that are kept."""
    if not path.exists():
        job.publish(path, row_type, [])


def _mark_original(path: Path) -> None:
    """An earlier run's stays, but may not belong to the IR that now lies beside it."""
    ledger = Ledger(path.parent)
    if ledger.state(path.name) == "whole":
        marked = json.loads(path.read_bytes()) | {"outdated": True}
        ledger.update({path.name: json.dumps(marked, indent=1)})


def _fail_outcome(job: Job, failure: Failure) -> None:
    device = job.machine.device if job.probed else ""
    record_outcome(
        job, SummaryRow(job.kernel, job.target, device, "failed", message=failure.message)
    )
    # With no baseline nothing can win, and the cause may pass, so the next run starts afresh.
    journal = journal_of(job)
    rejected = {name for name, tried in latest(journal).items() if tried.status != "ok"}
    if rejected & {GENERAL_VARIANT, ORIGINAL_VARIANT}:
        shutil.rmtree(journal.folder)  # The table has its rows.
