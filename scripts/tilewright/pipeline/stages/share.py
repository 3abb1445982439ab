"""Gathers a group's chosen arrangement on each target, or why there is none."""

from dataclasses import replace

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.receipts import Failure
from tilewright.problem.spec import SharingSpec
from tilewright.records.sharing import (
    OUT_OF_DATE,
    MemberRow,
    arrangements_path,
    outdated_kernels,
    plan_path,
)
from tilewright.records.tables import read_table, table_state


def run(job: Job) -> None:
    """Another run's plan for a target stays until it is replaced, marked if it is out of date."""
    kernels, rows = job.folder.read(SharingSpec).kernels, []
    planned = plan_path(job.results, job.group).parent.glob("*/arrangements.parquet")
    tried = job.folder.path.glob("*/corun.done")
    for target in sorted({path.parent.name for path in (*planned, *tried)}):
        path = arrangements_path(job.results, job.group, target)
        folder = job.workspace.folder(target=target, group=job.group)
        receipt = folder.receipt("corun")
        stored = read_table(path, MemberRow) if table_state(path) == "whole" else []
        failure = folder.failures().get(receipt)
        if failure and all(row.status == "failed" for row in stored):
            stored = [_failed(kernel, target, failure) for kernel in kernels]
            job.publish(path, MemberRow, stored)
        elif stored and (cause := _cause(job, target, failure, was_asked=receipt.exists())):
            stored = [replace(row, message=f"{OUT_OF_DATE} {cause}") for row in stored]
        rows += [row for row in stored if row.chosen]
    job.publish(plan_path(job.results, job.group), MemberRow, rows)


def _failed(kernel: str, target: str, failure: Failure) -> MemberRow:
    message = failure.message
    return MemberRow(kernel=kernel, target=target, status="failed", chosen=True, message=message)


def _cause(job: Job, target: str, failure: Failure | None, *, was_asked: bool) -> str:
    if failure:
        return f"planning it again failed: {failure.message}"
    if outdated := outdated_kernels(job.results, job.group, target):
        return f"`{outdated[0]}` has changed"
    return "" if was_asked else "the group has changed"
