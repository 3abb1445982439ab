"""Emitted code as a shared library, with no problem to go with it."""

from dataclasses import replace

from tilewright.backends.cpu.target import probe_cpu
from tilewright.backends.dsp.target import describe_dsp
from tilewright.backends.host.compiler import host_library


def build_cpu_library(emitted, relaxed, cache, vector_bytes=None):
    cpu = probe_cpu(1)
    cpu = replace(cpu, vector_bytes=vector_bytes or cpu.vector_bytes)
    return host_library(cpu, emitted.source, relaxed, cache)


def build_dsp_library(source, cache):
    return host_library(describe_dsp(), source, False, cache)
