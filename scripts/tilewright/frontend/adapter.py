"""How the IR's flat parameters become the arguments and globals that the user's text expects."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

from tilewright.records.rows import from_plain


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
    uses: tuple[tuple[str, int], ...] = ()  # of a global: each file and byte where it is named


def to_text(slots: list[Slot]) -> str:
    """Empty if the kernel can be called as it is."""
    is_plain = all(slot.kind == "plain" for slot in slots)
    return "" if is_plain else json.dumps([asdict(slot) for slot in slots])


def from_text(text: str) -> list[Slot]:
    return [from_plain(Slot, slot) for slot in json.loads(text or "[]")]
