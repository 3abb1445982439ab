"""How the IR's flat parameters become the arguments and globals that the user's text expects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Source:
    """A parameter, and where in an argument or a global its value goes."""

    name: str
    c_type: str
    offset: int = 0
    copied_bytes: int = 0  # an array's contents go there, rather than its address


@dataclass(frozen=True)
class Slot:
    """An argument of the source's kernel, or a global."""

    kind: Literal["plain", "struct", "local", "global value", "global memory"]
    name: str
    size: int
    sources: tuple[Source, ...]  # of a `__local` argument: its size, unless it is the last
    uses: tuple[tuple[Path, int], ...] = ()  # of a global: each file and byte where it is named


Adapter = tuple[Slot, ...]  # empty if the kernel can be called as it is


@dataclass(frozen=True)
class Launched:
    """A kernel that a program launches."""

    source: Path
    entry: str  # as C++ would name it: `ns::k<float, 4>`
    adapter: Adapter = ()
