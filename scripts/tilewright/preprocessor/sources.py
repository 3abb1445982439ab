"""Reads the files of a kernel's source."""

from pathlib import Path

from tilewright.diagnostics import KernelError
from tilewright.preprocessor.predefined import Language

SOURCE_BYTES = 4_000_000
LANGUAGES: dict[str, Language] = {".cu": "cuda", ".cuh": "cuda", ".cl": "opencl"}


def language_of(path: Path) -> Language:
    if path.suffix.lower() not in LANGUAGES:
        raise KernelError(f"{path}: a kernel's file must end in .cu or .cl")
    return LANGUAGES[path.suffix.lower()]


def read_limited(path: Path) -> bytes:
    try:
        if path.stat().st_size > SOURCE_BYTES:
            raise KernelError(f"{path} is larger than the limit of {SOURCE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise KernelError(f"{path} can't be read: {error.strerror}") from None
