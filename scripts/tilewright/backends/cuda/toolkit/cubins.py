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
    """As `compile_cubin`, whose module holds the other flags and so is part of the key."""
    compiler = nvrtc_identity(), Path(nvrtc.__file__).read_bytes()
    facts = compiler, text, entry, architecture, relaxed, tuple(options), convention
    return kept(
        cache / f"{repr_digest(facts)}.pickle",
        lambda: nvrtc.compile_cubin(text, entry, architecture, relaxed, options, convention),
    )
