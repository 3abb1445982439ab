"""A block's part of L1, and how much of its data the next block needs too."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tilewright.analysis.banks import LINE_BYTES, SECTOR_BYTES
from tilewright.backends.cuda.model.sample.lanes import Values

_SLOTS = 162_263  # a prime far from any power of two, so that strides don't collide
_SECTORS_IN_A_LINE = LINE_BYTES // SECTOR_BYTES
_MOST_COMPARED = 256  # requests of each array


class Touch(NamedTuple):
    missed: int  # sectors
    new: int  # those of them that were never touched before
    age: float  # the lines that were fetched since each of the others was, added up


class Cache:
    """First in, first out. A line takes its whole room even if only one sector is fetched."""

    def __init__(self, capacity: float) -> None:
        self._lines = capacity / LINE_BYTES
        self._sectors = np.full(_SLOTS, -1, np.int64)
        self._arrivals = np.zeros(_SLOTS)
        self.fetched = 0.0  # lines

    def touch(self, sectors: Values, *, allocates: bool) -> Touch:
        """The sectors must be distinct."""
        slots = sectors % _SLOTS
        is_new = self._sectors[slots] != sectors
        misses = is_new | (self._arrivals[slots] < self.fetched - self._lines)
        age = (self.fetched - self._arrivals[slots[misses & ~is_new]]).sum()
        if count := int(np.count_nonzero(misses)):
            slots, missing = slots[misses], sectors[misses]
            self._sectors[slots], self._arrivals[slots] = missing, self.fetched
            if allocates:
                # The other sectors of a line that has just been given room take no more.
                siblings = (missing ^ 1) % _SLOTS
                is_alone = self._sectors[siblings] != missing ^ 1
                self.fetched += (count + np.count_nonzero(is_alone)) / _SECTORS_IN_A_LINE
        return Touch(count, int(np.count_nonzero(is_new)), age)


class Overlap:
    def __init__(self) -> None:
        self._touched: dict[int, list[tuple[Values, Values]]] = defaultdict(list)

    def wants(self, column: int) -> bool:
        return len(self._touched[column]) < _MOST_COMPARED

    def note(self, column: int, own: Values, of_next_block: Values) -> None:
        self._touched[column].append((own, of_next_block))

    def unshared(self, column: int) -> float:
        """The part of the next block's sectors that this one doesn't touch."""
        if not (pairs := self._touched[column]):
            return 1.0
        own, others = (np.unique(np.concatenate(side)) for side in zip(*pairs, strict=True))
        return 1 - float(np.isin(others, own).mean()) if len(others) else 1.0


def distinct(values: Values) -> Values:
    """As `numpy.unique`, which takes several times as long on short arrays."""
    ordered = np.sort(values)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]
