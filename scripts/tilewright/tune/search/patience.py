"""When a search that learns may stop before its budget is spent."""

from collections.abc import Sequence
from math import ceil, inf

from tilewright.tune.search.rounds import BATCH

_LEAST_SHARE, _PATIENT_SHARE = 0.4, 0.2  # of the budget
_GAIN = 0.05  # A smaller one is within the noise of a sweep.


def why_stop(tries: Sequence[tuple[float | None, bool]], budget: int) -> str:
    """Empty if the search should go on.

    Each try, in order, has its milliseconds unless it failed, and whether it takes any size. The
    fastest for any size counts too, as it is exported behind a winner that fixes one.
    """
    patience = max(BATCH, ceil(_PATIENT_SHARE * budget))
    if len(tries) < max(2 * BATCH, ceil(_LEAST_SHARE * budget)):
        return ""
    for wide_only in {False, any(is_wide for _, is_wide in tries)}:
        times = [ms if ms and (is_wide or not wide_only) else inf for ms, is_wide in tries]
        before = min(times[:-patience])
        if before == inf or min(times) * (1 + _GAIN) < before:
            return ""
    return f"the last {patience} variants gained less than {_GAIN:.0%}"
