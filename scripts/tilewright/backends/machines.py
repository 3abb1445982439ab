"""What the planner and the emitters know about a machine. Sizes are in bytes."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class CpuTarget:
    device: str  # the processor's model name
    cores: int  # those granted to the job
    vector_bytes: int
    vector_registers: int
    l1_bytes: int  # data cache, per core
    l2_bytes: int  # per core
    l3_bytes: int  # shared; 0 where there is none


@dataclass(frozen=True)
class CudaTarget:
    device: str  # the GPU's model name, or the architecture where none is present
    architecture: str  # as "sm_90"
    present: bool  # False: nothing can be timed, and times are predictions
    multiprocessors: int
    clock_ghz: float
    float32_lanes: int  # multiply-adds per clock and multiprocessor
    float64_lanes: int
    memory_gb_per_s: float
    l2_bytes: int
    threads_per_multiprocessor: int
    blocks_per_multiprocessor: int
    registers_per_multiprocessor: int
    shared_per_multiprocessor: int
    shared_per_block: int  # the most that a block can opt in to
    shared_reserved: int  # taken by the driver from each block
    shared_unit: int  # a block's shared memory is rounded up to this


@dataclass(frozen=True)
class DspTarget:
    """A scalar unit, a vector unit, two scratchpads and a DMA engine. dsp.toml has the details."""

    lanes: ClassVar[int] = 16
    alignment: ClassVar[int] = 64  # of every buffer in a scratchpad

    device: str
    clock_mhz: int
    vector_registers: int
    vector_scratchpad_bytes: int
    scalar_scratchpad_bytes: int
    memory_cycles: int
    dma_start_cycles: int
    dma_row_cycles: int
    dma_bytes_per_cycle: int

    def room_for(self, size: int) -> int:
        """The bytes of a scratchpad that a buffer of `size` bytes takes."""
        return -(-size // self.alignment) * self.alignment


Target = CpuTarget | CudaTarget | DspTarget
