"""What the sample counts, for each warp. Each counter is a column of an array."""

from enum import IntEnum, auto

ACCESS_CYCLES = 2  # at least, for a warp: a multiprocessor has 16 lanes that load and store
SPECIAL_CYCLES = 2.0  # and 16 for special functions


class Count(IntEnum):
    # Instructions, by the unit that runs them.
    ISSUED = 0
    FLOAT32 = auto()
    MULTIPLIES = auto()  # of integers, which take the floating-point unit
    LOGIC = auto()  # integer sums, comparisons, moves and selections
    FLOAT64 = auto()
    SPECIAL = auto()  # transcendental functions and conversions
    TENSOR = auto()
    TEXTURE = auto()
    ACCESSES = auto()
    OTHERS = auto()  # branches and uniform instructions, which take only their turn
    # The memory system.
    REPLAYS = auto()  # further cycles of accesses, for bank conflicts and for more lines
    SHARED_WAVEFRONTS = auto()
    SECTORS = auto()  # of 32 bytes, that are asked of L1
    CONSTANT_READS = auto()  # of different addresses, one after another
    L2_READS = auto()  # in sectors
    L2_WRITES = auto()
    L2_ATOMICS = auto()  # sectors, or lanes that wait their turn at one address
    LOCAL_TRAFFIC = auto()  # those reads and writes that are of local memory
    REFETCHED = auto()  # those reads that L1 had, but has dropped
    REFETCH_AGE = auto()  # for each of them, the lines that its block has fetched since
    UNCACHED_CODE = auto()  # instructions in code too long for the first instruction cache
    DISTANT_CODE = auto()  # or for the second too
    # A warp's time if it had the multiprocessor to itself.
    STALLS = auto()  # cycles that the compiler scheduled
    NEAR_WAITS = auto()  # cycles, for shared memory, L1 and slow units
    FAR_WAITS = auto()  # in round trips to L2 or beyond
    BARRIERS = auto()


# Two further columns for each array hold the bytes that a block reads and writes there.
MOST_ARRAYS = 16
COLUMNS = len(Count) + 2 * MOST_ARRAYS


def footprint_column(array: int, *, is_written: bool) -> int:
    return len(Count) + 2 * (array % MOST_ARRAYS) + is_written
