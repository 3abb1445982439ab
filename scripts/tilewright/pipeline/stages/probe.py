"""Describes a target, on the machine that will measure it."""

from dataclasses import asdict
from typing import Any

from tilewright.measure.roofs import roofs_of
from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import read_json
from tilewright.runtime.errors import CompileError, Crash, Timeout
from tilewright.targets import CpuTarget, DspTarget, Target
from tilewright.targets.cpu import with_settings
from tilewright.targets.probe import describe_target, toolchain_identity


def run(job: Job) -> dict[str, Any]:
    request = read_json(job.folder / "machine.json")
    target: Target
    if job.target == "dsp":  # A description is the same on every machine.
        target = DspTarget(**request["target"])
    else:
        target = describe_target(job.target, job.cores)
    if isinstance(target, CpuTarget):
        target = with_settings(target, request["settings"])
    facts = {"target": asdict(target), "toolchain": toolchain_identity(target)}
    try:
        return facts | {"roofs": asdict(roofs_of(target, job.cache))}
    except (CompileError, Crash, Timeout) as error:
        job.say(f"the report will have no roofline: {error}")
        return facts
