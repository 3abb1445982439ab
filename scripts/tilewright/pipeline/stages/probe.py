"""Describes a target, on the machine that will measure it."""

from dataclasses import asdict
from typing import Any

from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import read_json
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
    return {"target": asdict(target), "toolchain": toolchain_identity(target)}
