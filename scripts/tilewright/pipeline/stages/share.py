"""Gathers a group's chosen arrangement on each target, or why there is none."""

from tilewright.pipeline.groups import group_folder
from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import RESULTS, read_json, read_receipt
from tilewright.records.sharing import MemberRow, arrangements_path, outdated_kernels, plan_path
from tilewright.records.tables import read_table, write_table


def run(job: Job) -> None:
    """Other runs' targets stay, if they were planned for the group and kernels as they are now."""
    request, rows = group_folder(job.group) / "group.json", []
    kernels = read_json(request)["kernels"]
    for receipt in sorted(group_folder(job.group).glob("*/corun.done")):
        target = receipt.parent.name
        path = arrangements_path(RESULTS, job.group, target)
        if failure := read_receipt(receipt).failure:
            failed = [
                MemberRow(
                    kernel=name,
                    target=target,
                    status="failed",
                    chosen=True,
                    message=failure.message,
                )
                for name in kernels
            ]
            write_table(path, MemberRow, failed, job.provenance)
        if path.exists() and not outdated_kernels(RESULTS, job.group, target):
            rows += [row for row in read_table(path, MemberRow) if row.chosen]
    write_table(plan_path(RESULTS, job.group), MemberRow, rows, job.provenance)
