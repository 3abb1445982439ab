"""What a session asks of its process, and what a pick gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tilewright.api.code import Code
from tilewright.api.wishes import Wishes

# A winner; the planner's first pick; its first for any size; and the general version, checked.
Kind = Literal["winner", "first", "open", "general"]


@dataclass(frozen=True)
class Order:
    code: Code
    source: Path  # holds the code's text
    target: str
    wishes: Wishes
    cache: Path


class Picked(NamedTuple):
    kind: Kind
    files: Mapping[Path, str]  # a hash of each that was read or looked for
    unchecked: str  # why the original gave nothing to compare with, if so
