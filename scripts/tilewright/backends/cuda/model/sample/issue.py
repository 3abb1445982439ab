"""Which unit runs an instruction, and how long a lone warp waits for its result."""

import re
from collections import deque
from functools import cache

from tilewright.backends.cuda.model.binary.instructions import NO_SCOREBOARD, Instruction, Opcode
from tilewright.backends.cuda.model.counters import Count

# Each unit's opcodes, and the cycles until a result that goes through a scoreboard is there.
_UNITS = (
    (Count.FLOAT32, 6, r"FFMA2?|FADD2?|FMUL2?|H(FMA|ADD|MUL)2"),
    (Count.MULTIPLIES, 6, r"IMAD|IMUL|IDP"),
    (Count.FLOAT64, 40, r"D(ADD|MUL|FMA|SETP|MMA)"),
    (Count.SPECIAL, 20, r"MUFU|F2I|I2F|F2F|FRND|POPC|FLO|BREV|FCHK"),
    (Count.TENSOR, 32, r"\w*MMA"),
    (Count.TEXTURE, 100, r"TEX|TLD4?|TXD|SU(LD|ST|ATOM|RED)"),
    (Count.OTHERS, 6, r"BRA|BRX|CALL|RET|EXIT|BSSY|BSYNC|BREAK|WARPSYNC|BAR|NOP|\w*DEPBAR|YIELD"),
    (Count.ACCESSES, 26, r"LD[GSL]?|ST[GSL]?|ATOM[GS]?|REDG?|LDGSTS|(LD|ST)SM|SHFL|MATCH|REDUX"),
    (Count.OTHERS, 26, r"LDC|S2R"),
)
FAR_CYCLES = 300  # stands for a trip to L2 or beyond, until the trip's real length is known
_READ_CYCLES = 10  # until a slow instruction has read its registers
_MOST_PENDING = 8


@cache
def unit_of(opcode: Opcode) -> tuple[Count, int]:
    """An instruction that is not listed costs as much as an integer sum."""
    if opcode.is_uniform:
        return Count.OTHERS, 14
    if opcode.stem in ("F2F", "F2I", "I2F") and "F64" in opcode.modifiers:
        return Count.FLOAT64, 40
    listed = ((unit, wait) for unit, wait, stems in _UNITS if re.fullmatch(stems, opcode.stem))
    return next(listed, (Count.LOGIC, 14))


class Timeline:
    """Follows the stalls and the scoreboards that the compiler put in each instruction."""

    def __init__(self) -> None:
        self._now = 0.0
        # For each scoreboard: when each result arrives, and whether it comes from afar.
        self._pending = [deque[tuple[float, bool]](maxlen=_MOST_PENDING) for _ in range(6)]
        self._copied = 0.0, False  # the same for the latest asynchronous copies

    def issue(self, it: Instruction, cycles: float, miss: float, counts: list[float]) -> None:
        """`miss` is the chance that its result comes from beyond L1."""
        if it.waits_for:
            for board in range(6):
                if it.waits_for >> board & 1:
                    self._wait(board, 0, counts)
        stem = it.opcode.stem
        if stem == "DEPBAR" and it.label.startswith("SB"):
            self._wait(int(it.label[2]), it.sources[1].number, counts)
        arrival = self._now + cycles + miss * FAR_CYCLES, miss > 0
        if stem == "LDGSTS":
            self._copied = max(self._copied, arrival)
        if it.write_scoreboard != NO_SCOREBOARD:
            pending = self._pending[it.write_scoreboard]
            if stem == "LDGDEPBAR":
                arrival = self._copied
            pending.append(max(arrival, pending[-1]) if pending else arrival)
        if it.read_scoreboard != NO_SCOREBOARD and not self._pending[it.read_scoreboard]:
            self._pending[it.read_scoreboard].append((self._now + _READ_CYCLES, False))
        self._now += it.stall or 1

    def _wait(self, board: int, spared: int, counts: list[float]) -> None:
        pending = self._pending[board]
        while len(pending) > spared:
            arrival, is_far = pending.popleft()
            if (wait := arrival - self._now) > 0:
                self._now = arrival
                if is_far:
                    counts[Count.FAR_WAITS] += wait / FAR_CYCLES
                else:
                    counts[Count.NEAR_WAITS] += wait
