"""The benchmark's result, for the terminal."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

import pandas as pd
from printing import print_table

from peers.comparison import compare
from peers.rows import LIBRARY, TITLES, Timing


def print_comparison(rows: Sequence[Timing]) -> None:
    kernels = compare(pd.DataFrame(rows))
    formats = {"Kernel": "{kernel}", "Sizes": "{sizes}"}
    formats |= {title: f"{{{name}:.2f}}" for name, title in TITLES.items()}
    formats |= {"vs peer": "{over_peer:.2f}x", "vs C": "{over_c:.2f}x"}
    print("Least times, in ms")
    print_table(kernels, formats | {"vs BLAS": "{over_library:.2f}x"})
    for sizes, own in kernels.groupby("sizes", sort=False):
        print(f"At the {sizes} sizes,", _summary(own.set_index("kernel")))
    print(*notes_on(rows), sep="\n")


def _summary(kernels: pd.DataFrame) -> str:
    speedups = kernels.over_peer.dropna()
    if speedups.empty:
        return "no kernel could be compared with a peer."
    return (
        f"against the fastest peer, on {len(speedups)} of {len(kernels)} kernels: "
        f"geometric mean {geometric_mean(speedups):.2f}x, median {speedups.median():.2f}x, "
        f"worst {speedups.min():.2f}x ({speedups.idxmin()})."
    )


def notes_on(rows: Sequence[Timing]) -> Iterator[str]:
    def note(row: Timing) -> str:
        title = TITLES[row.contender]
        if row.status == "missing":
            return f"{title} is missing: {row.detail}."
        if row.status != "ok":
            return f"{title} on {row.kernel} at the {row.sizes} sizes, {row.status}: {row.detail}"
        return f"{title} is {row.detail}." if row.contender == LIBRARY else ""

    return filter(None, dict.fromkeys(map(note, rows)))
