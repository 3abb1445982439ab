"""Compares each winner's time with its peers'."""

import pandas as pd

from peers.rows import LIBRARY, PEERS, TITLES, TUNED


def compare(timings: pd.DataFrame) -> pd.DataFrame:
    """A row for each kernel and set of sizes, with each contender's least time and the ratios.

    There is a speed-up only where the winner and every installed peer gave a right result.
    """
    timings = timings[timings.status != "missing"].astype({"ms": float})
    keys = ["kernel", "sizes"]
    least = timings.groupby([*keys, "contender"], sort=False).ms.min()
    order = pd.MultiIndex.from_frame(timings[keys].drop_duplicates())
    ms = least.unstack().reindex(index=order, columns=[*TITLES])
    peers = least[least.index.get_level_values("contender").isin(PEERS)]
    fastest = peers.groupby(keys).agg(lambda own: own.min(skipna=False)).reindex(order)
    return ms.assign(
        over_peer=fastest / ms[TUNED],
        over_c=ms["c"] / ms[TUNED],
        over_library=ms[LIBRARY] / ms[TUNED],
    ).reset_index()
