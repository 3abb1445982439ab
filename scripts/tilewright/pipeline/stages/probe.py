"""Describes a target, on the machine that will measure it."""

from dataclasses import asdict
from typing import Any

from tilewright.backends import CpuTarget, CudaTarget, DspTarget, Target
from tilewright.backends.cpu.processor import with_settings
from tilewright.backends.cpu.roofs import roofs_of
from tilewright.backends.cuda.toolkit.nvrtc import cubin_flags
from tilewright.backends.probe import describe_target, toolchain_identity
from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import read_json
from tilewright.workers.cxx import DSP_FLAGS, cpu_flags
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.toolchain import cxx_name, nvrtc_identity


def run(job: Job) -> dict[str, Any]:
    request = read_json(job.folder / "machine.json")
    target: Target
    if job.target == "dsp":  # A description is the same on every machine.
        target = DspTarget(**request["target"])
    else:
        target = describe_target(job.target, job.cores)
    if isinstance(target, CpuTarget):
        target = with_settings(target, request["settings"])
    facts: dict[str, Any] = {"target": asdict(target), "toolchain": toolchain_identity(target)}
    facts["compiler"] = nvrtc_identity() if isinstance(target, CudaTarget) else cxx_name()
    facts["flags"] = {"relaxed": _flags(target, True), "strict": _flags(target, False)}
    try:
        return facts | {"roofs": asdict(roofs_of(target, job.cache))}
    except (CompileError, Crash, Timeout) as error:
        job.say(f"the report will have no roofline: {error}")
        return facts


def _flags(target: Target, relaxed: bool) -> list[str]:
    """Those that variants are built with."""
    if isinstance(target, CudaTarget):
        return cubin_flags(target.architecture, relaxed)
    if isinstance(target, CpuTarget):
        return cpu_flags(relaxed, target.vector_bytes)
    return list(DSP_FLAGS)
