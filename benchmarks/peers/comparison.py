"""Compares each kernel's times with each other and with the roofline."""

from dataclasses import asdict

import pandas as pd

from peers.rows import LIBRARY, PEERS, TITLES, TUNED, Roofline


def installed_peers(timings: pd.DataFrame) -> list[str]:
    installed = set(timings.contender[timings.status != "missing"])
    return [peer for peer in PEERS if peer in installed]


def compare(timings: pd.DataFrame, roofline: Roofline) -> pd.DataFrame:
    """The tuned kernels' rows, by kernel. There is a speed-up only where all sides were right."""
    timings = timings.astype({"ms": float, "flops": float, "bytes": float})
    ms = timings.pivot(index="kernel", columns="contender", values="ms").reindex(columns=[*TITLES])
    tuned = timings[timings.contender == TUNED].set_index("kernel")
    limit = tuned.roof.map(asdict(roofline)).astype(float)
    return tuned.assign(
        over_peer=ms[installed_peers(timings)].min(axis="columns", skipna=False) / ms[TUNED],
        over_library=ms[LIBRARY] / ms[TUNED],
        limit_ms=tuned.flops.fillna(tuned.bytes) / limit / 1e6,
    )
