"""Draws report.html and the figures."""

from tilewright.pipeline.jobs.job import Job
from tilewright.records.files import remove_scratch_of, remove_scratch_under
from tilewright.report.page import write_report


def run(job: Job) -> None:
    for note in write_report(job.results):
        job.say(note)
    for state in ("kernels", "targets", "sharing"):
        remove_scratch_under(job.workspace.work / state)  # No other job is writing now.
    for path in job.workspace.work.glob("[!.]*"):
        remove_scratch_of(path)
