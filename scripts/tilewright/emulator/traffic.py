"""What a GPU's memory system would do for a launch, as counted on the host."""

from collections.abc import Mapping
from dataclasses import dataclass

from tilewright.emulator.abi import Outcome
from tilewright.emulator.memory import Array

SECTOR_BYTES = 32
ALLOCATIONS = "(allocations)"  # stands for all the arrays that a program allocates
COUNTS_SHAPE = (2, 3)  # two of `Counts` in `native/executor.h`


@dataclass(frozen=True)
class Sectors:
    """For an array's loads, or for its stores and atomics."""

    requested: int  # summed over the requests of warps, whatever a cache would then do
    ideal: int  # if the bytes of each request lay together
    compulsory: int  # each sector once; from a sample of blocks, an estimate from above


@dataclass(frozen=True)
class Traffic:
    """Of the whole grid, scaled up from `blocks_run` of its blocks.

    Of a program, each figure is the sum over its launches and copies.
    """

    blocks_run: int
    loads: Mapping[str, Sectors]
    stores: Mapping[str, Sectors]
    shared_wavefronts: int
    ideal_wavefronts: int  # without bank conflicts
    barriers: int  # arrivals of warps at the block's barrier
    named_barriers: int

    @property
    def sectors(self) -> int:
        return sum(array.requested for array in (*self.loads.values(), *self.stores.values()))

    @property
    def ideal_sectors(self) -> int:
        return sum(array.ideal for array in (*self.loads.values(), *self.stores.values()))

    @property
    def compulsory_sectors(self) -> int:
        return sum(array.compulsory for array in (*self.loads.values(), *self.stores.values()))

    @property
    def bank_conflicts(self) -> int:
        return self.shared_wavefronts - self.ideal_wavefronts


def program_traffic(outcome: Outcome, counts: Mapping[str, Array]) -> Traffic:
    every = {**counts, ALLOCATIONS: outcome.of_allocations}
    loads, stores = (
        {name: Sectors(*map(int, both[side])) for name, both in every.items()} for side in (0, 1)
    )
    totals = outcome.wavefronts, outcome.ideal_wavefronts, outcome.barriers, outcome.named_barriers
    return Traffic(1, loads, stores, *totals)


def traffic_of(
    outcome: Outcome,
    counts: Mapping[str, Array],
    arrays: Mapping[str, Array],
    run: int,
    blocks: int,
) -> Traffic:
    def scaled(count: int) -> int:
        return int(count) * blocks // (run or 1)

    def sectors(name: str, side: int) -> Sectors:
        requested, ideal, distinct = map(scaled, counts[name][side])
        return Sectors(requested, ideal, min(distinct, -(-arrays[name].nbytes // SECTOR_BYTES)))

    loads, stores = ({name: sectors(name, side) for name in counts} for side in (0, 1))
    totals = outcome.wavefronts, outcome.ideal_wavefronts, outcome.barriers, outcome.named_barriers
    return Traffic(run, loads, stores, *map(scaled, totals))
