"""Describes a target, on the machine that will measure it."""

from dataclasses import asdict

from tilewright.backends import describe_target
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.receipts import ProbeFacts
from tilewright.pipeline.requests import ProbeRequest
from tilewright.workers.errors import CompileError, Crash, Timeout


def run(job: Job) -> ProbeFacts:
    target = describe_target(job.target, job.cores, job.folder.read(ProbeRequest).settings)
    tools = target.toolchain(), target.compiler_name(), target.flags(True), target.flags(False)
    try:
        roofs = target.roofs(job.workspace.cache) if job.with_report else None
    except (CompileError, Crash, Timeout) as error:
        job.say(f"the report will have no roofline: {error}")
        roofs = None
    return ProbeFacts(asdict(target), *tools, roofs)
