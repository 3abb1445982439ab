"""How a budget is cut into rounds, and a round into shards. The job graph follows from this."""

from math import ceil

BATCH = 13  # a round costs two jobs, and the search learns between rounds
MAX_ROUNDS = 8
SHARD = 64  # the most variants in one job


def round_totals(budget: int) -> list[int]:
    """How many variants have been tried by the end of each round."""
    rounds = min(MAX_ROUNDS, ceil(budget / BATCH))
    return [ceil(budget * done / rounds) for done in range(1, rounds + 1)]


def shards_per_round(budget: int) -> int:
    return ceil(round_totals(budget)[0] / SHARD)
