"""The benchmark's result, for the terminal."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

import pandas as pd
from printing import print_table

from peers.comparison import compare, installed_peers
from peers.rows import LIBRARY, TITLES, Roofline, Timing

_LIMITS = {
    "float32_gflops": "peak",
    "float64_gflops": "peak",
    "read_gb_per_s": "read",
    "copy_gb_per_s": "copy",
}


def print_comparison(rows: Sequence[Timing], roof: Roofline) -> None:
    timings = pd.DataFrame(rows)
    timings["text"] = [f"{row.ms:.2f}" if row.ms else row.status for row in rows]
    texts = timings.pivot(index="kernel", columns="contender", values="text")
    kernels = compare(timings, roof).join(texts.reindex(columns=[*TITLES]))
    kernels = kernels.assign(reached=kernels.limit_ms / kernels.ms, limit=kernels.roof.map(_LIMITS))
    formats = {"Kernel": "{kernel}"} | {title: f"{{{name}}}" for name, title in TITLES.items()}
    formats |= {"vs peer": "{over_peer:.2f}x", "vs BLAS": "{over_library:.2f}x"}
    print("Least times, in ms")
    print_table(kernels.reset_index(), formats | {"Of the limit": "{reached:.0%} {limit}"})
    print(_summary(kernels, installed_peers(timings)))
    print(*dict.fromkeys(_notes(rows, roof)), sep="\n")


def _summary(kernels: pd.DataFrame, peers: Sequence[str]) -> str:
    speedups = kernels.over_peer.dropna()
    if speedups.empty:
        return "No kernel could be compared with a peer."
    return (
        f"Against {'the faster peer' if len(peers) > 1 else f'{TITLES[peers[0]]} alone'}, "
        f"on {len(speedups)} of {len(kernels)} kernels: "
        f"geometric mean {geometric_mean(speedups):.2f}x, median {speedups.median():.2f}x, "
        f"worst {speedups.min():.2f}x ({speedups.idxmin()})."
    )


def _notes(rows: Sequence[Timing], roof: Roofline) -> Iterator[str]:
    yield (
        f"{roof.device}, {roof.cores} core(s): peak {roof.float32_gflops:.0f} GFLOP/s "
        f"({roof.float64_gflops:.0f} in doubles), read {roof.read_gb_per_s:.1f} GB/s, "
        f"copy {roof.copy_gb_per_s:.1f} GB/s."
    )
    for row in rows:
        title = TITLES[row.contender]
        if row.status == "missing":
            yield f"{title} is missing: {row.detail}."
        elif row.status != "ok":
            yield f"{title} on {row.kernel}, {row.status}: {row.detail}"
        elif row.contender == LIBRARY:
            yield f"{title} is {row.detail}."
