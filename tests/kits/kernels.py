"""Kernels from text, for any test."""

import tempfile
from pathlib import Path

from tilewright.frontend.parse import parse_kernel

SUFFIXES = {"cuda": ".cu", "opencl": ".cl"}


def parse_text(text, language="cuda", entry=None):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / f"kernel{SUFFIXES[language]}"
        source.write_text(text)
        return parse_kernel(source, entry).kernel
