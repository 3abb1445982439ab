"""What a warp's access costs, from its lanes' addresses: bank conflicts, lines and sectors."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tilewright.analysis.banks import LINE_BYTES, SECTOR_BYTES
from tilewright.backends.cuda.model.sample.lanes import Values
from tilewright.ir import WARP_SIZE

_OFF = -(1 << 62)
_LANES = np.arange(WARP_SIZE)


class Request(NamedTuple):
    """Means over some warps, in which those with no lane on count as nothing."""

    share: float  # of the warps, that have a lane on
    wavefronts: float  # passes through the banks
    lines: float
    sectors: float
    addresses: float  # that differ
    repeats: float  # the most lanes that meet in one bank, even at the same address


def request(addresses: Values, on: Values, size: int) -> Request:
    """Both arrays have an element for each lane of the warps. `size` is the bytes for a lane."""
    start = addresses[on.argmax()] & -LINE_BYTES
    return _request(np.where(on, addresses - start, _OFF).tobytes(), size)


@lru_cache(maxsize=1 << 12)
def _request(pattern: bytes, size: int) -> Request:
    warps = np.frombuffer(pattern, np.int64).reshape(-1, WARP_SIZE)
    unit, ordered = max(size, 4), np.sort(warps)
    totals = (
        np.count_nonzero(ordered[:, -1] != _OFF),
        _passes(_served_together(warps, unit), unit, are_repeats_free=True),
        *(np.count_nonzero(_firsts(ordered, it)) for it in (LINE_BYTES, SECTOR_BYTES, size)),
        _passes(ordered, unit, are_repeats_free=False),
    )
    return Request(*(np.array(totals) / len(warps)).tolist())


def _served_together(warps: Values, unit: int) -> Values:
    """Wide accesses go by halves or quarters of a warp, or twice that if neighbours share."""
    lanes = LINE_BYTES // unit
    if lanes < WARP_SIZE:
        others = warps[:, _LANES ^ 1], warps[:, _LANES ^ 2]
        lanes <<= any(((it == warps) | (it == _OFF) | (warps == _OFF)).all() for it in others)
    return np.sort(warps.reshape(-1, lanes))


def _firsts(ordered: Values, unit: int) -> Values:
    """Marks the first address in each aligned piece of `unit` bytes."""
    pieces, is_first = ordered // unit, ordered != _OFF
    is_first[:, 1:] &= pieces[:, 1:] != pieces[:, :-1]
    found: Values = is_first
    return found


def _passes(ordered: Values, unit: int, *, are_repeats_free: bool) -> int:
    banks = LINE_BYTES // unit
    places = np.arange(len(ordered))[:, None] * banks + ordered // unit % banks
    counted = _firsts(ordered, unit) if are_repeats_free else ordered != _OFF
    in_banks = np.bincount(places[counted], minlength=len(ordered) * banks)
    return int(in_banks.reshape(-1, banks).max(1).sum())
