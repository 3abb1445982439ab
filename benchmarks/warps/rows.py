"""What a kernel needs on the GPU, and the goals for that."""

from dataclasses import dataclass

MOST_REGISTERS, LOCAL_BYTES_UNDER, SECONDS_UNDER = 128, 64, 60


@dataclass(frozen=True)
class Needs:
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

    @property
    def meets_the_goals(self) -> bool:
        small = max(self.spill_bytes, self.stack_bytes) < LOCAL_BYTES_UNDER
        quick = self.seconds < SECONDS_UNDER
        return bool(self.agrees) and self.registers <= MOST_REGISTERS and small and quick
