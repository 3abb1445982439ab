"""Turns a target's name into its description."""

from pathlib import Path

from tilewright.backends.cpu.processor import probe_cpu
from tilewright.backends.cuda.target import DEFAULT_ARCHITECTURE, describe_architecture, probe_gpu
from tilewright.backends.dsp.target import describe_dsp
from tilewright.backends.machines import CudaTarget, Target
from tilewright.diagnostics import ConfigError
from tilewright.workers.toolchain import cxx_identity, nvrtc_bindings, nvrtc_identity


def describe_target(name: str, cores: int, description: Path | None = None) -> Target:
    """`name` is "cpu", "dsp", "cuda" or like "cuda:sm_80".

    `cores` is how many the job may use, and `description` is the user's file for "dsp".
    """
    if name == "dsp":
        cxx_identity()  # It runs on the host.
        return describe_dsp(description)
    if name == "cpu":
        return probe_cpu(cores)
    kind, colon, architecture = name.partition(":")
    if kind != "cuda":
        raise ConfigError(f"unknown target `{name}`", hint="Known: cpu, cuda, cuda:sm_NN, dsp.")
    nvrtc_bindings()
    cxx_identity()  # The host's compiler builds the checks for races, so it must work too.
    gpu = probe_gpu()
    if gpu and (not colon or architecture == gpu.architecture):
        return gpu
    return describe_architecture(architecture if colon else DEFAULT_ARCHITECTURE)


def toolchain_identity(target: Target) -> str:
    """Changes when a compiler that the target's results depend on does."""
    if not isinstance(target, CudaTarget):
        return cxx_identity()
    return f"{nvrtc_identity()} {cxx_identity()}"
