"""The routines of `cuda_routines.cuh` that a kernel's text calls."""

import re
from functools import cache
from pathlib import Path


def routines_for(text: str) -> list[str]:
    """Lines to put before `text`. The guards let several kernels share a translation unit."""
    called = set(re.findall(r"\btw::(\w+)", text))
    lines = []
    for name, definition in _routines().items():
        if name in called:
            guard = f"TW_HAS_{name.upper()}"
            lines += [f"#if !defined(TW_HOST) && !defined({guard})", f"#define {guard}"]
            lines += ["namespace tw {", definition, "}", "#endif", ""]
    return lines


@cache
def _routines() -> dict[str, str]:
    text = Path(__file__).with_suffix(".cuh").read_text(encoding="utf-8")
    _, *paragraphs = text.strip().split("\n\n")
    return {re.findall(r"(\w+)\(", paragraph)[0]: paragraph for paragraph in paragraphs}
