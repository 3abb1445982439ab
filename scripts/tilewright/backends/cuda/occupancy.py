"""How many blocks of a CUDA kernel a multiprocessor holds at once."""

from tilewright.backends.cuda.target import CudaTarget
from tilewright.ir import MAX_THREADS_PER_BLOCK, WARP_SIZE

MAX_REGISTERS_PER_THREAD = 255
STATIC_SHARED_BYTES = 48 * 1024  # a block needs dynamic memory, and to opt in, to get more

_MAX_GRID = (2**31 - 1, 65535, 65535)
_MAX_BLOCK = (1024, 1024, 64)
_REGISTER_UNIT = 256  # a warp's registers are rounded up to this
_SUB_PARTITIONS = 4  # each has a quarter of the registers, and a warp lives in one
_FIRST_TO_POOL_BARRIERS = 90  # from here on, the resident blocks share the named barriers
_ONE_BARRIER_A_BLOCK = (101, 110, 120, 121)  # the pools of the others have two for each block


def resident_blocks(
    target: CudaTarget, threads: int, registers: int, shared_bytes: int, barriers: int = 0
) -> int:
    """0 means that the block can't be launched. `registers` are per thread."""
    if misfit(target, threads, shared_bytes) or registers > MAX_REGISTERS_PER_THREAD:
        return 0
    warps = _round_up(threads, WARP_SIZE) // WARP_SIZE
    limits = [
        target.blocks_per_multiprocessor,
        target.threads_per_multiprocessor // WARP_SIZE // warps,
    ]
    if registers:
        per_warp = _round_up(registers * WARP_SIZE, _REGISTER_UNIT)
        per_partition = target.registers_per_multiprocessor // _SUB_PARTITIONS // per_warp
        limits.append(per_partition * _SUB_PARTITIONS // warps)
    if taken := _round_up(shared_bytes + target.shared_reserved, target.shared_unit):
        limits.append(target.shared_per_multiprocessor // taken)
    if barriers and target.capability >= _FIRST_TO_POOL_BARRIERS:
        per_block = 1 if target.capability in _ONE_BARRIER_A_BLOCK else 2
        limits.append(target.blocks_per_multiprocessor * per_block // barriers)
    return min(limits)


def occupancy(
    target: CudaTarget, threads: int, registers: int, shared_bytes: int, barriers: int = 0
) -> float:
    """The fraction of a multiprocessor's warps that are resident."""
    blocks = resident_blocks(target, threads, registers, shared_bytes, barriers)
    return blocks * _round_up(threads, WARP_SIZE) / target.threads_per_multiprocessor


def misfit(target: CudaTarget, threads: int, shared_bytes: int) -> str:
    """Why such a block can't be launched whatever its code is, or "" if it can."""
    if not 1 <= threads <= MAX_THREADS_PER_BLOCK:
        return f"a block has {threads} threads, and must have 1 to {MAX_THREADS_PER_BLOCK}"
    if shared_bytes > target.shared_per_block:
        return (
            f"a block needs {shared_bytes} bytes of shared memory, "
            f"and {target.architecture} allows {target.shared_per_block}"
        )
    return ""


def grid_misfit(grid: tuple[int, int, int], block: tuple[int, int, int]) -> str:
    """Why CUDA refuses a launch of this shape, or "" if it doesn't."""
    for name, sizes, limits in (("grid", grid, _MAX_GRID), ("block", block, _MAX_BLOCK)):
        for axis, size, limit in zip("xyz", sizes, limits, strict=True):
            if size > limit:
                return f"the {name} is {size} along {axis}, and CUDA allows {limit}"
    return ""


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit
