"""A winner's times at other sizes than those that it was tuned for."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class SizeTime:
    scalars: Mapping[str, int]
    ms: float
