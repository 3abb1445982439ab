"""Asks this machine about its processor."""

import platform
import re
import subprocess
import sys
from pathlib import Path

from tilewright.workers.cores import allowed_cores

# The first macro that the compiler defines gives a vector's bytes and the number of registers.
_VECTOR_UNITS = (("__AVX512F__", 64, 32), ("__AVX2__", 32, 16), ("__aarch64__", 16, 32))
PLAIN_VECTOR_UNIT = 16, 16
# For the virtual machines that hide their caches: sizes that few processors are below.
_MODEST_CACHES = {1: 32 << 10, 2: 512 << 10, 3: 0}


def cache_sizes() -> dict[int, int]:
    """Bytes of data cache by level."""
    if sys.platform == "darwin":
        return _MODEST_CACHES | _macos_caches()
    return _MODEST_CACHES | linux_caches(Path(f"/sys/devices/system/cpu/cpu{allowed_cores()[0]}"))


def processor_model() -> str:
    if sys.platform == "darwin":
        return _sysctl("machdep.cpu.brand_string")
    return linux_model(Path("/proc/cpuinfo").read_text())


def vector_unit(macros: str) -> tuple[int, int]:
    """The compiler is asked, not the processor: code can only use what the compiler knows."""
    defined = set(re.findall(r"^#define (\w+)", macros, re.MULTILINE))
    units = ((size, count) for macro, size, count in _VECTOR_UNITS if macro in defined)
    return next(units, PLAIN_VECTOR_UNIT)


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
