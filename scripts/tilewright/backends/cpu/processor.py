"""Asks this machine about its processor."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tilewright.backends.machines import CpuTarget
from tilewright.diagnostics import ConfigError
from tilewright.workers.toolchain import cxx_command, native_macros, require_openmp

# The first macro that the compiler defines gives a vector's bytes and the number of registers.
_VECTOR_UNITS = (("__AVX512F__", 64, 32), ("__AVX2__", 32, 16), ("__aarch64__", 16, 32))
_PLAIN_VECTOR_UNIT = 16, 16
# For the virtual machines that hide their caches: sizes that few processors are below.
_MODEST_CACHES = {1: 32 << 10, 2: 512 << 10, 3: 0}


def probe_cpu(cores: int) -> CpuTarget:
    command = cxx_command()
    vector_bytes, vector_registers = vector_unit(native_macros(command))
    require_openmp(command)
    if sys.platform == "darwin":
        found = _macos_caches()
    else:
        found = linux_caches(Path(f"/sys/devices/system/cpu/cpu{allowed_cores()[0]}"))
    caches = _MODEST_CACHES | found
    granted = max(1, min(cores, granted_cores()))
    return CpuTarget(
        processor_model(), granted, vector_bytes, vector_registers, caches[1], caches[2], caches[3]
    )


def with_settings(probed: CpuTarget, settings: Mapping[str, Any]) -> CpuTarget:
    """`probed` with the fields that the config's `cpu` sets."""
    width = settings.get("vector_bytes", probed.vector_bytes)
    if width > probed.vector_bytes:
        raise ConfigError(
            f"cpu.vector_bytes is {width}, but the vectors of {probed.device} have "
            f"{probed.vector_bytes} bytes"
        )
    if width < probed.vector_bytes:  # Only x86 has several widths, and the narrower have fewer.
        probed = replace(probed, vector_registers=_PLAIN_VECTOR_UNIT[1])
    return replace(probed, **settings)


def processor_model() -> str:
    if sys.platform == "darwin":
        return _sysctl("machdep.cpu.brand_string")
    return linux_model(Path("/proc/cpuinfo").read_text())


def allowed_cores() -> list[int]:
    """The numbers of the logical processors that this process may run on."""
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def granted_cores() -> int:
    """A Slurm that doesn't bind jobs to processors only says how many they may use."""
    said = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    allowed = len(allowed_cores())
    return min(allowed, max(1, int(said))) if said.isdecimal() else allowed


def vector_unit(macros: str) -> tuple[int, int]:
    """The compiler is asked, not the processor: code can only use what the compiler knows."""
    defined = set(re.findall(r"^#define (\w+)", macros, re.MULTILINE))
    units = ((size, count) for macro, size, count in _VECTOR_UNITS if macro in defined)
    return next(units, _PLAIN_VECTOR_UNIT)


def linux_model(cpuinfo: str) -> str:
    """AArch64 has no model name there, only the numbers of its maker and its design."""
    fields = dict(reversed(re.findall(r"^(.+?)[ \t]*: (.+)$", cpuinfo, re.MULTILINE)))
    if "CPU part" in fields:
        return f"AArch64 implementer {fields['CPU implementer']} part {fields['CPU part']}"
    return " ".join(fields.get("model name", platform.machine()).split())


def linux_caches(core: Path) -> dict[int, int]:
    """Bytes of data cache by level, from a core's folder in sysfs."""
    return {
        int((size.parent / "level").read_text()): int(size.read_text().strip("K\n")) << 10
        for size in core.glob("cache/index*/size")
        if (size.parent / "type").read_text().strip() != "Instruction"
    }


def _macos_caches() -> dict[int, int]:
    """Apple's performance cores are `perflevel0`, and several of them share an L2."""

    def number(name: str) -> int:
        return int(_sysctl(f"hw.perflevel0.{name}") or _sysctl(f"hw.{name}") or 0)

    l2_bytes = number("l2cachesize") // max(1, number("cpusperl2"))
    sizes = {1: number("l1dcachesize"), 2: l2_bytes, 3: number("l3cachesize")}
    return {level: size for level, size in sizes.items() if size}


def _sysctl(name: str) -> str:
    done = subprocess.run(["/usr/sbin/sysctl", "-n", name], capture_output=True, text=True)
    return done.stdout.strip()
