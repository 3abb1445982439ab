"""What is known of a kernel's scalars, launch and arrays, as the texts that a config would hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tilewright.diagnostics import Position


@dataclass(frozen=True)
class ArrayOutline:
    shape: Sequence[str] = ()
    offset: str = ""
    is_absent: bool = False
    values: tuple[str, ...] = ()  # the ends of a range, or the one value of a fill
    note: str = ""


@dataclass(frozen=True)
class Outline:
    unit: str  # `threads` or `grid`
    counts: Sequence[str]
    block: Sequence[str]
    arrays: Mapping[str, ArrayOutline]
    scalars: Mapping[str, str] = field(default_factory=dict)  # each after those that it uses
    shared_bytes: str = ""
    launched_at: Position | None = None
