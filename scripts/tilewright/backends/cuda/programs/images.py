"""Builds an emitted program in two parts: its kernels by NVRTC, and its host function by C++."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tilewright.backends.cuda.toolkit.cubins import cached_module
from tilewright.backends.cuda.toolkit.nvrtc import Module
from tilewright.records.files import repr_digest
from tilewright.workers.cxx import build_library

_CUDA = Path(__file__).parents[1]
HOST_FLAGS = (
    *("-std=c++17", "-O2", "-fwrapv", "-ffp-contract=off", "-fvisibility=hidden", "-pthread"),
    *(f"-I{_CUDA / 'templates'}", f"-I{_CUDA / 'device'}"),
)


@dataclass(frozen=True)
class ProgramImage:
    module: Module
    host: str  # a hash of the host function
    library: Path | None  # as `device/program_driver.hpp` has it. Only a GPU needs one.
    note: str = ""  # why it stands for the user's own text, if it does


@dataclass(frozen=True)
class OwnImage:
    """The user's own text, as `backends.own_program` has it and nvcc builds it."""

    library: Path


def build_program(
    text: str,
    entry: str,
    architecture: str,
    relaxed: bool,
    options: Sequence[str],
    cache: Path,
    *,
    for_a_gpu: bool,
) -> ProgramImage:
    """Raises `CompileError`."""
    module = cached_module(text, (), architecture, relaxed, options, cache / "cubins")
    unit = f'#include "program_driver.hpp"\n#line 1\n{text}\nTW_PROGRAM({entry})\n'
    library = build_library([unit], HOST_FLAGS, cache) if for_a_gpu else None
    return ProgramImage(module, repr_digest(text.rpartition("__CUDACC_RTC__")[2]), library)
