"""Takes all sampled threads through the code in step, and counts what each warp does."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tilewright.backends.cuda.model.binary.flow import END, Block, Loop, Order, in_order
from tilewright.backends.cuda.model.binary.instructions import INSTRUCTION_BYTES, Instruction
from tilewright.backends.cuda.model.binary.operands import TRUE
from tilewright.backends.cuda.model.binary.relevance import relevant
from tilewright.backends.cuda.model.counters import COLUMNS, Count
from tilewright.backends.cuda.model.sample.accesses import ACCESSES, Accesses, Running
from tilewright.backends.cuda.model.sample.integers import INTEGERS, set_predicate
from tilewright.backends.cuda.model.sample.issue import Timeline, unit_of
from tilewright.backends.cuda.model.sample.lanes import Lanes, Values, scrambled
from tilewright.backends.cuda.model.sample.reals import REALS
from tilewright.backends.cuda.model.sample.trips import NEVER, Tally, Trip, add, skip, trips_left
from tilewright.ir import WARP_SIZE

UNKNOWN_TRIPS = 64  # are followed of a loop that its data ends, and assumed if no counter does
_MEANINGS = INTEGERS | REALS
_LEAST_TRIPS, _LAST_TRIPS, _FEW_TRIPS = 3, 3, 8
_WINDOW_INSTRUCTIONS, _LONGEST_WINDOW = 160, 8
_HURRY, _GIVE_UP = 30_000, 600_000  # instructions followed, besides one pass over the code
_DEEPEST_CALL = 6
_NEAR_CODE_BYTES, _CACHED_CODE_BYTES = 32 << 10, 128 << 10


class NoSample(Exception):
    """The code can't be followed, so the model has no time for it."""


@dataclass
class _Frame:
    """A function's call."""

    waiting: dict[int, Values]  # the lanes at each block
    loop: Loop | None = None  # the innermost that is running


class Walk:
    def __init__(
        self, blocks: Mapping[int, Block], lanes: Lanes, accesses: Accesses, lanes_in_a_block: int
    ) -> None:
        self._blocks, self._lanes, self._accesses = blocks, lanes, accesses
        self._relevant, self._block_size = relevant(blocks), lanes_in_a_block
        self._orders: dict[int, Order] = {}
        self._timeline, self._trip = Timeline(), Trip()
        self._live, self._phase, self._depth = lanes.on, END, 0
        self._followed = -sum(len(block.instructions) for block in blocks.values())
        self._code_bytes = 0  # that runs before an instruction comes round again
        self.guessed: set[str] = set()  # opcodes whose results were needed, and made up

    def run(self, threads: Values) -> Tally:
        self._live = threads
        self._code_bytes = self._bytes_of(self._order(0))
        with np.errstate(all="ignore"):
            self._call(0, threads)
        return self._trip.tally

    def _order(self, entry: int) -> Order:
        if entry not in self._orders:
            self._orders[entry] = in_order(self._blocks, entry)
        return self._orders[entry]

    def _bytes_of(self, order: Order) -> int:
        members = (at for it in order for at in (it.members if isinstance(it, Loop) else [it]))
        return INSTRUCTION_BYTES * sum(len(self._blocks[at].instructions) for at in members)

    def _call(self, entry: int, on: Values) -> None:
        if self._depth < _DEEPEST_CALL:
            self._depth += 1
            self._follow(self._order(entry), _Frame({entry: on}))
            self._depth -= 1

    def _follow(self, order: Order, frame: _Frame) -> None:
        for it in order:
            if not isinstance(it, Loop):
                if it in frame.waiting:
                    self._run_block(it, frame)
            elif not it.members.isdisjoint(frame.waiting):
                outer = frame.loop, self._code_bytes
                frame.loop, self._code_bytes = it, self._bytes_of(it.body)
                self._run_loop(it, frame)
                frame.loop, self._code_bytes = outer

    def _run_loop(self, loop: Loop, frame: _Frame) -> None:
        trips, tries = [self._run_trip(loop, frame)], _LEAST_TRIPS
        while (on := frame.waiting.get(loop.head)) is not None:
            window = self._window(trips[-1])
            is_last_chance = len(trips) >= UNKNOWN_TRIPS or self._followed > _HURRY
            if len(trips) >= max(_LEAST_TRIPS, window + 1) and (is_last_chance or tries):
                tries -= 1
                left, is_counted = trips_left(trips, on)
                if is_counted and self._is_short(loop, trips[-1], int(left.max())):
                    self._finish(loop, frame, trips, int(left.max()))
                    return
                if is_counted or is_last_chance:
                    left = np.where(left == NEVER, UNKNOWN_TRIPS - len(trips), left)
                    self._skip(loop, frame, trips, window, np.maximum(left - 1, 0))
                    self._finish(loop, frame, trips)
                    return
            trips.append(self._run_trip(loop, frame))

    def _is_short(self, loop: Loop, trip: Trip, left: int) -> bool:
        """Then all its trips are followed, as a test of an edge may spare the later ones."""
        has_branches = len(loop.members) > len(trip.exits)
        return (
            has_branches
            and left <= _FEW_TRIPS
            and self._followed + left * trip.instructions < _HURRY
        )

    def _window(self, trip: Trip) -> int:
        """The trips that stand for the skipped ones: if it is cheap, enough to use up a sector."""
        affordable = max(_WINDOW_INSTRUCTIONS // trip.instructions, 1)
        return min(1 << affordable.bit_length() - 1, _LONGEST_WINDOW)

    def _skip(
        self, loop: Loop, frame: _Frame, trips: list[Trip], window: int, count: Values
    ) -> None:
        sample = trips[-window:]
        if count.any() and _is_uneven(loop, trips):
            # An inner loop's length may follow this one's counter, so the middle trip is the mean.
            skip(self._lanes, trips, count // 2)
            sample, count = [self._run_trip(loop, frame)], np.maximum(count - 1, 0)
            skip(self._lanes, trips, count - (count + 1) // 2)
        else:
            skip(self._lanes, trips, count)
        weights = count.reshape(-1, WARP_SIZE).max(1) / len(sample)
        for trip in sample:
            add(self._trip.tally, trip.tally, weights)
            self._accesses.cache.fetched += trip.fetched * weights.max()

    def _finish(self, loop: Loop, frame: _Frame, trips: list[Trip], left: int = 0) -> None:
        for _ in range(left + _LAST_TRIPS):
            if loop.head in frame.waiting:
                self._run_trip(loop, frame)
        if (on := frame.waiting.pop(loop.head, None)) is not None:
            successors = (self._blocks[at].successors for at in sorted(loop.members))
            exits = [it for each in successors for it in each if it not in loop.members]
            seen = [target for target, _ in trips[-1].exits.values()]
            self._send(on, (seen or exits or [END])[-1], frame)

    def _run_trip(self, loop: Loop, frame: _Frame) -> Trip:
        outer, trip, cache = self._trip, Trip(), self._accesses.cache
        self._trip, followed, fetched = trip, self._followed, cache.fetched
        self._lanes.comparisons = trip.comparisons
        self._follow(loop.body, frame)
        self._lanes.comparisons = outer.comparisons
        self._trip, trip.registers = outer, dict(self._lanes.registers)
        trip.instructions, trip.fetched = self._followed - followed, cache.fetched - fetched
        add(outer.tally, trip.tally)
        return trip

    def _run_block(self, at: int, frame: _Frame) -> None:
        block, on = self._blocks[at], frame.waiting.pop(at)
        self._followed += len(block.instructions)
        if self._followed > _GIVE_UP:
            raise NoSample("its loops nest too deeply to be sampled")
        running, counts = Running(on, self._block_size), [0.0] * COLUMNS
        are_all_on = not (self._live & ~on).any()
        for it, is_relevant in zip(block.instructions, self._relevant[at], strict=True):
            unit, cycles = unit_of(it.opcode)
            counts[unit] += 1
            counts[Count.STALLS] += it.stall or 1
            miss = 0.0
            if is_relevant or it.opcode.stem in ACCESSES or it.opcode.stem == "LDC":
                self._lanes.on, self._lanes.are_all_on = on, are_all_on
                miss = self._execute(it, running, counts, is_relevant=is_relevant)
            self._timeline.issue(it, cycles, miss, counts)
        counts[Count.ISSUED] = size = len(block.instructions)
        counts[Count.UNCACHED_CODE] = size * (self._code_bytes > _NEAR_CODE_BYTES)
        counts[Count.DISTANT_CODE] = size * (self._code_bytes > _CACHED_CODE_BYTES)
        counts[Count.BARRIERS] = block.last.opcode.stem == "BAR"
        add(self._trip.tally, {self._phase: running.warps[:, None] * np.array(counts)})
        if _waits_for_whole_block(block.last):
            self._phase = at
        if block.callee is not None and (calling := self._takers(block, on)).any():
            self._call(block.callee, calling)
        self._branch(at, on, frame)

    def _execute(
        self, it: Instruction, running: Running, counts: list[float], *, is_relevant: bool
    ) -> float:
        lanes, miss = self._lanes, 0.0
        if it.guard is not TRUE:
            lanes.on, lanes.are_all_on = lanes.on & lanes.predicate(it.guard), False
            if not lanes.on.any():
                return miss
        if it.opcode.stem in ACCESSES:
            miss = self._accesses.count(it, running, counts)
            if is_relevant:
                self._accesses.move(it)
            return miss
        if it.opcode.stem == "LDC" and it.sources[0].terms and not it.opcode.is_uniform:
            self._accesses.count_constant(it, running, counts)
        if is_relevant:
            self._compute(it)
        return miss

    def _compute(self, it: Instruction) -> None:
        lanes, stem = self._lanes, it.opcode.stem
        # A form of an instruction that was never seen fails in one of these ways.
        with suppress(LookupError, ValueError, TypeError, StopIteration, OverflowError):
            return _MEANINGS[stem](lanes, it)
        self.guessed.add(stem)
        noise = scrambled(np.arange(lanes.count) + self._followed)
        is_real = stem.startswith(("F", "H", "T", "MUFU")) and stem != "F2I"
        for result in it.results:
            if result.kind == "predicate":
                set_predicate(lanes, result, noise & 1 == 0, (None,))
            else:
                lanes.write(result, (noise / 2**24).astype(np.float32) if is_real else noise & 31)
        return None

    def _takers(self, block: Block, on: Values) -> Values:
        for condition in (block.last.guard, *block.last.sources):
            on = on & self._lanes.predicate(condition) if condition.kind == "predicate" else on
        return on

    def _branch(self, at: int, on: Values, frame: _Frame) -> None:
        block = self._blocks[at]
        *targets, otherwise = block.successors
        for target in targets:
            if block.last.opcode.stem == "BRX":
                taken = on & (self._lanes.word(block.last.sources[0]) == target * INSTRUCTION_BYTES)
            else:
                taken = self._takers(block, on)
            self._send(taken, target, frame)
            on = on & ~taken
        self._send(on, otherwise, frame)
        for target in block.successors:
            if frame.loop and target not in frame.loop.members:
                conditions = (it.register for it in (block.last.guard, *block.last.sources))
                behind = sum((self._lanes.compared.get(it, ()) for it in conditions), ())
                self._trip.exits[at] = target, behind

    def _send(self, on: Values, target: int, frame: _Frame) -> None:
        if target == END:
            self._live = self._live & ~on if self._depth == 1 else self._live
        elif on.any():
            frame.waiting[target] = frame.waiting[target] | on if target in frame.waiting else on


def _is_uneven(loop: Loop, trips: list[Trip]) -> bool:
    if not any(isinstance(it, Loop) for it in loop.body):
        return False
    issued = [sum(it[:, Count.ISSUED].sum() for it in trip.tally.values()) for trip in trips[-2:]]
    return bool(issued[0] != issued[1])


def _waits_for_whole_block(it: Instruction) -> bool:
    """A named barrier for some warps gives their number too."""
    numbers = sum(source.kind != "predicate" for source in it.sources)
    return it.opcode.stem == "BAR" and "ARV" not in it.opcode.modifiers and numbers == 1
