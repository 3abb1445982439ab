"""What the planner and the emitters know about a machine. Sizes are in bytes."""

from dataclasses import dataclass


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


Target = CpuTarget | CudaTarget
