"""Builds a space of 10^7 raw points with 10 constraints, with Kernel Tuner and with Tilewright.

Each runs in a process of its own, for its peak memory. The two must give the same points.
"""

import resource
import sys
import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from hashlib import sha256
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

Values = dict[str, list[int]]

_TILING: Values = {
    **{name: list(range(4, 44, 4)) for name in ("bx", "by")},
    **{name: list(range(1, 11)) for name in ("tx", "ty", "unroll", "vector")},
    "depth": list(range(8, 88, 8)),
}
# Both languages read these alike. A loose space keeps many points, and a tight one few.
SPACES: dict[str, tuple[Values, list[str]]] = {
    "loose": (
        _TILING,
        [
            "bx * by <= 1024",
            "bx * by >= 64",
            "tx * ty <= 64",
            "(bx * tx + by * ty) * depth * 4 <= 98304",
            "unroll * vector <= 64",
            "vector <= tx + ty",
            "unroll <= depth",
            "bx * tx <= 320",
            "by * ty <= 320",
            "tx * ty + unroll * (tx + ty) + vector <= 200",
        ],
    ),
    "tight": (
        _TILING,
        [
            "bx * by <= 1024",
            "bx * by % 32 == 0",
            "tx * ty <= 64",
            "(bx * tx + by * ty) * depth * 4 <= 49152",
            "depth % unroll == 0",
            "tx % vector == 0",
            "bx * tx * depth % (bx * by) == 0",
            "bx * tx <= 256",
            "by * ty <= 256",
            "tx * ty + unroll * (tx + ty) <= 128",
        ],
    ),
}


@dataclass(frozen=True)
class Build:
    space: str
    builder: str
    points: int
    seconds: float
    peak_mb: float
    digest: str


def build(space: str, builder: str) -> Build:
    values, constraints = SPACES[space]
    columns: Any
    if builder == "tilewright":
        from tilewright.problem.spaces import build_space

        start = time.perf_counter()
        columns = list(build_space(values, constraints, {}).values())
    else:
        from kernel_tuner.searchspace import Searchspace

        start = time.perf_counter()
        columns = Searchspace(values, constraints, max_threads=1 << 30).list
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    columns = columns if builder == "tilewright" else np.array(columns).T
    codes = np.sort(np.ravel_multi_index(tuple(columns), [128] * len(values)))
    peak_mb = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Build(space, builder, len(codes), seconds, peak_mb, sha256(codes.data).hexdigest())


def _print_builds(rows: list[Build]) -> None:
    # Imported last, as pandas would count towards each builder's peak memory.
    import pandas as pd
    from printing import print_table

    formats = {"Space": "{space}", "Points": "{points}", "Builder": "{builder}"}
    print_table(pd.DataFrame(rows), formats | {"Seconds": "{seconds:.2f}", "MB": "{peak_mb:.0f}"})


def main() -> None:
    from tilewright.records.tables import write_table

    parser = ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a Parquet file")
    parser.add_argument("--only", choices=SPACES)
    given, rows = parser.parse_args(), []
    for space in [given.only] if given.only else SPACES:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            theirs, ours = pool.map(build, [space] * 2, ["kernel_tuner", "tilewright"])
        if theirs.digest != ours.digest:
            sys.exit(f"the {space} spaces differ: {theirs.points} and {ours.points} points")
        rows += [theirs, ours]
    write_table(given.out, Build, rows, {"benchmark": "building"})
    _print_builds(rows)


if __name__ == "__main__":
    main()
