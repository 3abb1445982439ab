"""How many turns shared memory takes to serve one request of a warp."""

from collections import Counter
from collections.abc import Sequence

BANKS, BANK_BYTES = 32, 4
WIDEST_ACCESS_BYTES = 16
SECTOR_BYTES, LINE_BYTES = 32, 128  # of global memory


def wavefronts(addresses: Sequence[int], size: int) -> int:
    """Lanes access `size` bytes each. Wide accesses are served a half or quarter warp at a time."""
    together = BANKS * BANK_BYTES // max(size, BANK_BYTES)
    total = 0
    for first in range(0, len(addresses), together):
        words = {address // BANK_BYTES for address in addresses[first : first + together]}
        total += max(Counter(word % BANKS for word in words).values())
    return total
