"""What a kernel needs on the GPU, and the goals for that."""

from dataclasses import dataclass

import pandas as pd

MOST_REGISTERS, LOCAL_BYTES_UNDER, SECONDS_UNDER = 128, 64, 60


@dataclass(frozen=True)
class Resources:
    mechanism: str
    quantity: str
    variant: str
    warps: int  # 0 for the baseline
    registers: int
    spill_bytes: int
    stack_bytes: int
    shared_bytes: int
    seconds: float  # from the mechanism's file to the cubin, with all of the planning
    agrees: bool | None  # with Cantera; None for the baseline


def meet_the_goals(rows: pd.DataFrame) -> "pd.Series[bool]":
    small = rows[["spill_bytes", "stack_bytes"]].max(axis="columns") < LOCAL_BYTES_UNDER
    quick = rows.seconds < SECONDS_UNDER
    return rows.agrees.eq(True) & (rows.registers <= MOST_REGISTERS) & small & quick
