"""What blocked further gains. It is stored as one text, which always ends with a remedy."""

from dataclasses import dataclass

NOTHING_TO_CHANGE = "The algorithm needs this, so there is nothing to change."


@dataclass(frozen=True)
class Obstacle:
    cause: str  # a clause, with no full stop
    remedy: str  # whole sentences, in the terms of the user's config or source
    position: object = None  # in the source

    def __post_init__(self) -> None:
        if not self.remedy.endswith("."):
            raise ValueError(f"an obstacle needs a remedy: {self.cause}")

    def __str__(self) -> str:
        place = f"{self.position}: " if self.position else ""
        return f"{place}{self.cause.rstrip('.')}. {self.remedy}"
