"""Describes a target, on the machine that will measure it."""

from dataclasses import asdict
from typing import Any

from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import read_json
from tilewright.targets.probe import describe_target, toolchain_identity


def run(job: Job) -> dict[str, Any]:
    cores = read_json(job.folder / "machine.json")["target"].get("cores", 1)
    target = describe_target(job.target, cores)
    return {"target": asdict(target), "toolchain": toolchain_identity(target)}
