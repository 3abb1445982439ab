"""Keeps what NVRTC compiled, by source, options and compiler."""

from collections.abc import Sequence
from pathlib import Path

from tilewright.backends.cuda.toolkit import nvrtc
from tilewright.backends.cuda.toolkit.nvrtc import nvrtc_identity
from tilewright.ir.convention import Convention
from tilewright.records.files import repr_digest
from tilewright.workers.seals import kept


def cached_cubin(
    text: str,
    entry: str,
    architecture: str,
    relaxed: bool,
    options: Sequence[str],
    cache: Path,
    convention: Convention | None = None,
) -> nvrtc.Cubin:
    asked = text, entry, architecture, relaxed, tuple(options), convention
    return kept(_file_for(asked, cache), lambda: nvrtc.compile_cubin(*asked))


def cached_module(
    text: str,
    expressions: Sequence[str],
    architecture: str,
    relaxed: bool,
    options: Sequence[str],
    cache: Path,
) -> nvrtc.Module:
    asked = text, list(expressions), architecture, relaxed, tuple(options)
    return kept(_file_for(asked, cache), lambda: nvrtc.compile_module(*asked))


def _file_for(asked: object, cache: Path) -> Path:
    """`nvrtc.py` holds the other flags, and so is part of the key."""
    compiler = nvrtc_identity(), Path(nvrtc.__file__).read_bytes()
    return cache / f"{repr_digest(compiler, asked)}.pickle"
