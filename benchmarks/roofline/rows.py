"""The rows of roofline.parquet."""

from dataclasses import dataclass


@dataclass(frozen=True)
class UnderRoof:
    kernel: str
    level: str
    working_set_bytes: int
    limit: str
    ms: float
    least_ms: float
    share: float
    streaming: bool
