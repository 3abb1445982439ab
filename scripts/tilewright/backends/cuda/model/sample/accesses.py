"""Counts what loads, stores and atomics ask of the memory system, and moves their data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tilewright.analysis.banks import SECTOR_BYTES
from tilewright.backends.cuda.model.binary.instructions import Instruction
from tilewright.backends.cuda.model.binary.operands import Operand
from tilewright.backends.cuda.model.counters import ACCESS_CYCLES, Count, footprint_column
from tilewright.backends.cuda.model.sample.cache import Cache, Overlap, Touch, distinct
from tilewright.backends.cuda.model.sample.integers import extended, set_predicate
from tilewright.backends.cuda.model.sample.lanes import YES, Lanes, Values
from tilewright.backends.cuda.model.sample.memory import ARRAY_BITS, Memory, Scratch
from tilewright.backends.cuda.model.sample.requests import Request, request
from tilewright.ir import WARP_SIZE

SHARED = ("LDS", "STS", "ATOMS", "LDSM", "STSM")
LOCAL = ("LDL", "STL")
GLOBAL = ("LDG", "STG", "ATOMG", "RED", "REDG", "LD", "ST", "ATOM", "LDGSTS")
ACCESSES = frozenset((*SHARED, *LOCAL, *GLOBAL))

_MOST_WARPS = 8  # whose addresses are examined
_RESERVED_SHARED = 1024
_SMALL = 8  # An array that takes this part of L1 or less stays there for all blocks.
_WRITTEN = 1 << 50  # keeps a block's written sectors apart from those that it reads


@dataclass(frozen=True)
class Room:
    """In bytes."""

    shared: int  # of a block
    stack: int  # of a thread
    l1: float  # of a multiprocessor, besides shared memory
    resident: int  # blocks
    wavefront_cycles: float


class Running:
    """The lanes that run a basic block."""

    def __init__(self, on: Values, lanes_in_a_block: int) -> None:
        self.on, self._size = on, lanes_in_a_block
        self.warps = np.asarray(on.reshape(-1, WARP_SIZE).any(1))

    @cached_property
    def leader(self) -> slice:
        """The first block that has any."""
        start = int(self.on.argmax()) // self._size * self._size
        return slice(start, start + self._size)

    @cached_property
    def leading_warps(self) -> Values:
        first, end = self.leader.start // WARP_SIZE, self.leader.stop // WARP_SIZE
        return np.arange(first, end)[self.warps[first:end]]

    @cached_property
    def examined(self) -> Values:
        warps = self.leading_warps
        if len(warps) > _MOST_WARPS:  # in pairs, as odd and even warps often differ
            starts = np.linspace(0, len(warps) - 2, _MOST_WARPS // 2).astype(int)
            warps = warps[(starts[:, None] + (0, 1)).ravel()]
        found: Values = (warps[:, None] * WARP_SIZE + np.arange(WARP_SIZE)).ravel()
        return found


class Accesses:
    def __init__(self, lanes: Lanes, memory: Memory, room: Room, lanes_in_a_block: int) -> None:
        self._lanes, self._memory, self._room = lanes, memory, room
        every = np.arange(lanes.count)
        self._shared = Scratch(every // lanes_in_a_block, room.shared + _RESERVED_SHARED)
        self._local = Scratch(every, room.stack)
        self.cache, self.overlap = Cache(room.l1 / room.resident), Overlap()
        stacks = room.stack * lanes_in_a_block * room.resident
        self._local_misses = max(1 - room.l1 / max(stacks, 1), 0)

    def count(self, it: Instruction, running: Running, counts: list[float]) -> float:
        """Adds a running warp's mean costs. Gives the chance that it has to go past L1."""
        stem, size = it.opcode.stem, it.opcode.access_bytes
        *others, place = _places(it)
        if stem in LOCAL:
            return self._count_local(it, self._request(place, 1, running, size), counts)
        if stem in SHARED or self._is_in_shared_memory(it, place):
            found = self._request(place, 1, running, 16 if stem.endswith("SM") else size)
            self._count_shared(it, found, counts)
            return 0.0
        for target in others:
            self._count_shared(it, self._request(target, 1, running, size), counts)
        return self._count_global(it, place, running, counts)

    def _replay(self, wavefronts: float, lines: float, counts: list[float]) -> None:
        cycles = max(wavefronts * self._room.wavefront_cycles, lines)
        counts[Count.REPLAYS] += max(cycles - ACCESS_CYCLES, 0)

    def _count_local(self, it: Instruction, found: Request, counts: list[float]) -> float:
        """The threads' words are interleaved, so each different offset is a line of its own."""
        words, is_store = max(it.opcode.access_bytes // 4, 1), it.opcode.stem == "STL"
        self._replay(words * found.share, words * found.addresses, counts)
        sectors = words * max(4 * found.share, found.addresses)
        passed_on = sectors if is_store else sectors * self._local_misses
        counts[Count.L2_WRITES if is_store else Count.L2_READS] += passed_on
        counts[Count.LOCAL_TRAFFIC] += passed_on
        return self._local_misses

    def count_constant(self, it: Instruction, running: Running, counts: list[float]) -> None:
        counts[Count.CONSTANT_READS] += self._request(it.sources[0], 1, running, 4).addresses

    def _request(self, place: Operand, words: int, running: Running, size: int) -> Request:
        on = self._lanes.on[running.examined]
        addresses = self._lanes.address(place, words, running.examined)
        return request(addresses if len(addresses) > 1 else addresses.repeat(len(on)), on, size)

    def _is_in_shared_memory(self, it: Instruction, place: Operand) -> bool:
        """A generic address is, if it lies in no array."""
        return it.opcode.stem in ("LD", "ST", "ATOM") and not self._array_at(place)

    def _first_address(self, place: Operand) -> int:
        return int(self._lanes.address(place, 2, np.array([self._lanes.on.argmax()]))[0])

    def _array_at(self, place: Operand) -> int:
        array = self._first_address(place) + (1 << ARRAY_BITS - 1) >> ARRAY_BITS
        return array if 0 < array < len(self._memory.arrays) else 0

    def _count_shared(self, it: Instruction, found: Request, counts: list[float]) -> None:
        modifiers, passes = it.opcode.modifiers, found.wavefronts
        if it.opcode.stem.startswith("ATOM") and "POPC" not in modifiers:
            passes = 2 * found.repeats  # Each reads and then writes.
        elif it.opcode.stem.endswith("SM"):
            passes *= 1 if "4" in modifiers else 0.5 if "2" in modifiers else 0.25
        counts[Count.SHARED_WAVEFRONTS] += passes
        self._replay(passes, 0, counts)

    def _count_global(
        self, it: Instruction, place: Operand, running: Running, counts: list[float]
    ) -> float:
        found = self._request(place, 2, running, it.opcode.access_bytes)
        self._replay(found.wavefronts, found.lines, counts)
        counts[Count.SECTORS] += found.sectors
        array, is_written = self._array_at(place), not it.opcode.stem.startswith("LD")
        if not is_written and self._is_small(array, place):
            return 0.0
        column, warps = footprint_column(array, is_written=is_written), len(running.leading_warps)
        missed, new, age = self._touch(place, running, column, is_written=is_written)
        counts[column] += new * SECTOR_BYTES / warps
        if it.opcode.stem.startswith(("ATOM", "RED")):
            counts[Count.L2_ATOMICS] += max(found.sectors, found.repeats)
        elif is_written:
            counts[Count.L2_WRITES] += found.sectors
        elif "STRONG" in it.opcode.modifiers or "BYPASS" in it.opcode.modifiers:
            counts[Count.L2_READS] += found.sectors
        else:
            counts[Count.L2_READS] += missed / warps
            counts[Count.REFETCHED] += (missed - new) / warps
            counts[Count.REFETCH_AGE] += age / warps
            return float(missed > 0)
        return 1.0

    def _is_small(self, array: int, place: Operand) -> bool:
        """A size that an address exceeds was given wrongly."""
        if (size := self._memory.arrays[array].size) * _SMALL > self._room.l1:
            return False
        return 0 <= self._first_address(place) - (array << ARRAY_BITS) < size

    def _touch(self, place: Operand, running: Running, column: int, *, is_written: bool) -> Touch:
        leader, on = running.leader, self._lanes.on

        def sectors(block: slice) -> Values:
            lanes = block.start + np.flatnonzero(on[block])
            return distinct(self._lanes.address(place, 2, lanes)[: len(lanes)] // SECTOR_BYTES)

        own = sectors(leader)
        if leader.start == 0 and self.overlap.wants(column):
            self.overlap.note(column, own, sectors(slice(leader.stop, 2 * leader.stop)))
        return self.cache.touch(own + _WRITTEN * is_written, allocates=not is_written)

    def move(self, it: Instruction) -> None:
        lanes, stem, size = self._lanes, it.opcode.stem, it.opcode.access_bytes
        *others, place = _places(it)
        is_global = stem in GLOBAL and not self._is_in_shared_memory(it, place)
        scratch = self._local if stem in LOCAL else self._shared
        addresses, offsets = lanes.address(place, 1 + is_global), range(0, size, 4)
        if stem.startswith("ST"):
            words = [lanes.word(it.sources[-1], offset // 4) for offset in offsets]
            return None if is_global else scratch.store(addresses, size, words, lanes.on)
        if is_global:
            array = self._array_at(place)
            words = [self._memory.load(addresses + at, min(size, 4), array) for at in offsets]
        else:
            words = [scratch.load(addresses + at, min(size, 4)) for at in offsets]
        if others:
            return scratch.store(lanes.address(others[0]), size, words, lanes.on)
        return self._return(it, words)

    def _return(self, it: Instruction, words: list[Values]) -> None:
        """A compare-and-swap succeeds at once."""
        lanes, modifiers, bits = self._lanes, it.opcode.modifiers, 8 * it.opcode.access_bytes
        if "CAS" in modifiers:
            words = [lanes.word(it.sources[1], place) for place in range(len(words))]
        elif "CAST" in modifiers:
            words = [YES.astype(np.uint32)]
        elif f"S{bits}" in modifiers and bits < 32:
            words = [extended(words[0], bits, is_signed=True)]
        for result in it.results:
            if result.kind == "predicate":
                set_predicate(lanes, result, YES, ())
                continue
            for place, word in enumerate(words):
                lanes.write(result, word, place)


def _places(it: Instruction) -> list[Operand]:
    return [source for source in it.sources if source.kind == "address"] or [Operand("address")]
