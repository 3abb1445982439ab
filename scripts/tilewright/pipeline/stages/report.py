"""Draws report.html and the figures."""

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.workspace import RESULTS, WORK
from tilewright.records.files import remove_scratch_of, remove_scratch_under
from tilewright.report.page import write_report


def run(job: Job) -> None:
    for note in write_report(RESULTS.absolute()):
        job.say(note)
    for state in (WORK / "kernels", WORK / "targets", WORK / "sharing"):
        remove_scratch_under(state)  # This is the last job, so no other is writing.
    for path in WORK.glob("[!.]*"):
        remove_scratch_of(path)
