"""How a budget is cut into rounds, and a round into shards. The job graph follows from this."""

from dataclasses import dataclass
from math import ceil

BATCH = 13  # a round costs two jobs, and the search learns between rounds
MAX_ROUNDS = 8
_LEAST_ROUND_SECONDS = 5  # It takes about one to start a round's workers.

_SHARDS_PER_SLOT = 4  # so that a slow node holds back little of a round
_LEAST_SHARD = 8  # variants; fewer would not repay a cluster job's start
_MOST_SHARD = 256  # so that a job suits a short queue
_LEAST_SHARD_SECONDS = 20
_MOST_SHARD_SECONDS = 900
_SURPLUS = 1.5  # The clock ends a round, so it must not run out of variants first.
_MOST_A_SECOND = 3  # variants, until their pace is known


def round_totals(budget: int, most_rounds: int = MAX_ROUNDS) -> list[int]:
    """How many variants a search that learns has tried by the end of each round."""
    rounds = min(MAX_ROUNDS, most_rounds, ceil(budget / BATCH))
    return [ceil(budget * done / rounds) for done in range(1, rounds + 1)]


@dataclass(frozen=True)
class Budget:
    """Of one kernel on one target."""

    variants: int
    seconds: float | None = None  # of all its shards together
    learns: bool = True  # A search that doesn't needs only one round.

    @property
    def rounds(self) -> int:
        return len(self._totals)

    @property
    def _totals(self) -> list[int]:
        if not self.learns:
            return [self.variants]
        if self.seconds is None:
            return round_totals(self.variants)
        return round_totals(self.variants, max(1, int(self.seconds / _LEAST_ROUND_SECONDS)))

    def seconds_left(self, round_: int, spent: float) -> float | None:
        """What a round may take, with whatever the earlier ones left over."""
        if self.seconds is None:
            return None
        return max(0.0, self.seconds * (round_ + 1) / self.rounds - spent)

    def batch(self, round_: int, tried: int, spent: float, shards: int) -> int:
        """How many variants to propose, after `tried` of them took `spent` seconds."""
        count, left = self._totals[round_] - tried, self.seconds_left(round_, spent)
        if left == 0 or count <= 0:
            return 0
        if left is None or not self.learns:
            return count
        if spent:
            return min(count, ceil(_SURPLUS * left * tried / spent))
        is_last = round_ == self.rounds - 1
        return min(count, max(BATCH * shards, ceil(_MOST_A_SECOND * left) * is_last))

    def shards(self, slots: int | None) -> int:
        """Of each round. `slots` is how many jobs a cluster runs at once.

        On one machine a shard has every core and device, so more shards would only add starts.
        """
        if slots is None:
            return 1
        size = self._totals[0]
        fewest, most = ceil(size / _MOST_SHARD), max(1, size // _LEAST_SHARD)
        if self.seconds is not None:
            seconds = self.seconds / self.rounds
            fewest = min(fewest, ceil(seconds / _MOST_SHARD_SECONDS))
            most = min(most, max(1, int(seconds / _LEAST_SHARD_SECONDS)))
        return min(most, max(fewest, _SHARDS_PER_SLOT * slots))
