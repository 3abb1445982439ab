"""What a winner's recipe did to this kernel."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    text: str
