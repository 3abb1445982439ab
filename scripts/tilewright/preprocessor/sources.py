"""Reads the files of a kernel's source."""

from pathlib import Path

from tilewright.diagnostics import KernelError
from tilewright.preprocessor.predefined import Language

SOURCE_BYTES = 4_000_000
LANGUAGES: dict[str, Language] = {".cu": "cuda", ".cuh": "cuda", ".hip": "cuda", ".cl": "opencl"}
# Most files of these kinds hold host code alone. A kernel in one is CUDA or HIP.
CXX_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inl", ".inc", ".c", ".cc", ".cpp", ".cxx")
SUFFIXES = (*LANGUAGES, *CXX_SUFFIXES)


def language_of(path: Path) -> Language:
    if path.suffix.lower() not in SUFFIXES:
        hint = f"CUDA or HIP may also be in a file that ends in {', '.join(CXX_SUFFIXES)}."
        raise KernelError(f"{path}: a kernel's file must end in .cu, .cuh, .hip or .cl", hint=hint)
    return LANGUAGES.get(path.suffix.lower(), "cuda")


def read_limited(path: Path) -> bytes:
    try:
        if path.stat().st_size > SOURCE_BYTES:
            raise KernelError(f"{path} is larger than the limit of {SOURCE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise KernelError(f"{path} can't be read: {error.strerror}") from None
