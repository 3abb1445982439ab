"""Describes a target, on the machine that will measure it."""

from dataclasses import asdict
from typing import Any

from tilewright.backends import describe_target
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.workspace import read_json
from tilewright.workers.errors import CompileError, Crash, Timeout


def run(job: Job) -> dict[str, Any]:
    request = read_json(job.folder / "machine.json")
    target = describe_target(job.target, job.cores, request["settings"])
    facts: dict[str, Any] = {"target": asdict(target), "toolchain": target.toolchain()}
    facts["compiler"] = target.compiler_name()
    facts["flags"] = {"relaxed": target.flags(True), "strict": target.flags(False)}
    try:
        return facts | {"roofs": asdict(target.roofs(job.cache))}
    except (CompileError, Crash, Timeout) as error:
        job.say(f"the report will have no roofline: {error}")
        return facts
