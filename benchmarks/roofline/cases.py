"""The kernels of kernels.cu, at sizes that follow from this processor's caches."""

from math import isqrt
from pathlib import Path
from typing import Any

from tilewright.backends.cpu.target import CpuTarget

STREAMING = "triad", "copy", "scale", "total"

_SOURCE = Path(__file__).with_name("kernels.cu")
_BEYOND_CACHES = 12  # times L3


def cases_for(cpu: CpuTarget) -> dict[str, dict[str, Any]]:
    """Entries of a config."""
    in_l2 = cpu.cores * cpu.l2_bytes
    sizes = {
        "L1": cpu.l1_bytes // 2,
        "L2": in_l2 // 2,
        "L3": max(cpu.l3_bytes // 3, 2 * in_l2),
        "memory": _BEYOND_CACHES * max(cpu.l3_bytes, in_l2),
    }
    cases = {
        f"triad_{level}": _entry("triad", size // 12, "a", "b", "c", s=0.5)
        for level, size in sizes.items()
    }
    cases["copy_L1"] = _entry("copy", sizes["L1"] // 8, "a", "b")
    cases["copy_L2"] = _entry("copy", sizes["L2"] // 16, "a", "b")
    cases["scale_L1"] = _entry("scale", sizes["L1"] // 4, "a", s=0.5)
    cases["total_L2"] = _entry("total", sizes["L2"] // 4, "x")
    cases["total_L2"]["arrays"]["sum"] = {"shape": [1], "fill": 0}
    cases["half_scale"] = _entry("half_scale", sizes["L3"] // 2, "x")
    cases["repeated"] = _entry("repeated", sizes["L2"] // 8, "x", "y")
    cases["repeated"]["arrays"]["w"] = {"shape": [16]}
    cases["quotients"] = _entry("quotients", sizes["L1"] // 16, "x", "y")
    cases["waves"] = _entry("waves", sizes["L2"] // 8, "x", "y")
    cases["arcs"] = _entry("arcs", sizes["L2"] // 8, "x", "y")
    cases["product"] = _entry("product", isqrt(sizes["L1"] // 12)) | {
        "launch": {"threads": ["N", "N"], "block": [16, 16]},
        "arrays": {name: {"shape": ["N", "N"]} for name in "ABC"},
    }
    return cases


def _entry(kernel: str, count: int, *arrays: str, **scalars: float) -> dict[str, Any]:
    return {
        "source": str(_SOURCE),
        "entry": kernel,
        "scalars": {"N": count, **scalars},
        "launch": {"threads": ["N"], "block": [256]},
        "arrays": {name: {"shape": ["N"]} for name in arrays},
    }
