"""Describes a target, on the machine that will measure it."""

from dataclasses import asdict

from tilewright.backends import describe_target
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.receipts import ProbeFacts
from tilewright.pipeline.requests import ProbeRequest


def run(job: Job) -> ProbeFacts:
    target = describe_target(job.target, job.cores, job.folder.read(ProbeRequest).settings)
    tools = target.toolchain(), target.compiler_name(), target.flags(True), target.flags(False)
    return ProbeFacts(asdict(target), *tools)
