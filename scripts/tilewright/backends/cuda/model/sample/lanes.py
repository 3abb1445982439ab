"""The registers of all sampled threads. A value has an element for each, or one for them all."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilewright.backends.cuda.model.binary.operands import NONE, Operand

Values = NDArray[Any]
# For each comparison behind a predicate, its two integers. Other numbers are given as None.
Comparisons = tuple[tuple[Values, Values] | None, ...]

ZERO: Values = np.zeros(1, np.uint32)
YES: Values = np.ones(1, bool)


class Lanes:
    def __init__(
        self, specials: Mapping[str, Values], constant: Callable[[int, Values], Values]
    ) -> None:
        """`constant` reads the words at some addresses of a bank."""
        self.specials, self._constant = specials, constant
        self.count = len(specials["SR_LANEID"])
        self.registers: dict[int, Values] = {}
        self.compared: dict[int, Comparisons] = {}
        self.comparisons: dict[int, tuple[Values, Values]] = {}  # the latest of each instruction
        self.on = np.ones(self.count, bool)  # the lanes that run this instruction
        self.are_all_on = True  # of those that have not exited

    def word(self, it: Operand, place: int = 0) -> Values:
        """The bits, without the operand's sign. `place` 1 is the upper half of 64 bits."""
        if it.register != NONE:
            return self.registers.get(it.register + place, ZERO)
        if it.kind == "integer":
            return _literal(it.number >> 32 * place & 0xFFFFFFFF)
        if it.kind == "constant":
            return self._constant(it.bank, self.address(it) + 4 * place)
        if it.kind == "real":
            return np.array([it.real], np.float32).view(np.uint32)
        return self.specials.get(it.text, ZERO)

    def integer(self, it: Operand, words: int = 1) -> Values:
        bits = self.word(it) if words == 1 else self.pair(it)
        return -bits if it.sign == "-" else ~bits if it.sign else bits

    def pair(self, it: Operand) -> Values:
        return joined(self.word(it), self.word(it, 1))

    def real(self, it: Operand, words: int = 1) -> Values:
        kind = np.float32 if words == 1 else np.float64
        if it.kind == "real":
            return np.array([it.real], kind)
        value: Values = (self.word(it) if words == 1 else self.pair(it)).view(kind)
        value = np.abs(value) if it.absolute else value
        return -value if it.sign else value

    def predicate(self, it: Operand) -> Values:
        value = self.registers.get(it.register, YES)
        return ~value if it.sign else value

    def address(self, it: Operand, words: int = 1, of: Values | None = None) -> Values:
        """`words` is the width of a register that doesn't state it. `of` picks some lanes."""

        def read(register: int) -> Values:
            value = self.registers.get(register, ZERO)
            return value if of is None or len(value) == 1 else value[of]

        total = np.array([it.number], np.int64)
        for term in it.terms:
            value = read(term.register)
            if (term.words or words) == 2:
                value = joined(value, read(term.register + 1)).view(np.int64)
            total = total + (value if term.scale == 1 else value * np.uint32(term.scale))
        return total if words == 2 else total & 0xFFFFFFFF

    def write(self, it: Operand, value: Values, place: int = 0) -> None:
        """A value of 64 bits fills two registers."""
        if it.register == NONE:
            return
        if value.itemsize == 8:
            bits = value.view(np.uint64)
            self.write(it, bits.astype(np.uint32))
            self.write(it, (bits >> 32).astype(np.uint32), 1)
            return
        is_predicate, register = it.kind == "predicate", it.register + place
        value = value if is_predicate else value.view(np.uint32)
        if not self.are_all_on and (old := self.registers.get(register)) is not None:
            value = np.where(self.on, value, old)
        self.registers[register] = value

    def spread(self, value: Values) -> Values:
        return value if len(value) == self.count else value.repeat(self.count)


def joined(low: Values, high: Values) -> Values:
    both: Values = high.astype(np.uint64) << 32 | low
    return both


def scrambled(values: Values) -> Values:
    """Numbers below 2**24 that look random, and are the same in every run."""
    mixed = (values.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> 29) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(mixed >> 40, np.uint32)


@lru_cache(maxsize=1 << 12)
def _literal(bits: int) -> Values:
    return np.array([bits], np.uint32)
