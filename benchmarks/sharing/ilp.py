"""Times the integer program on random tables of 8 kernels, 16 shares and 16 variants."""

import time
from argparse import ArgumentParser
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_table
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.cuda.target import CudaTarget
from tilewright.colocate.arrangements import PLANS
from tilewright.colocate.ilp import best_choices, fairest_choice
from tilewright.colocate.model import Contention
from tilewright.records.tables import write_table

from sharing.tables import random_profile


@dataclass(frozen=True)
class Solve:
    seed: int
    max_slowdown: float | None
    plans: int  # 0 where the limit can't be met, and the least that can was found instead
    seconds: float
    cpu_seconds: float


def solve(seed: int) -> Solve:
    random = np.random.default_rng(seed)
    profiles = [random_profile(random, 16, 16) for _ in range(8)]
    contention, limit = (
        Contention(16, (CudaTarget, CpuTarget)[seed % 2].hidden_wait),
        (None, 9.0, 2.0)[seed % 3],
    )
    start, cpu_start = time.perf_counter(), time.process_time()
    if not (plans := list(islice(best_choices(profiles, contention, limit), PLANS))):
        fairest_choice(profiles, contention)
    seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return Solve(seed, limit, len(plans), *seconds)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a Parquet file")
    parser.add_argument("--tables", type=int, default=36)
    given = parser.parse_args()
    rows = [solve(seed) for seed in range(given.tables)]
    write_table(given.out, Solve, rows, {"benchmark": "sharing ilp"})
    formats = {"Table": "{seed}", "Limit": "{max_slowdown}", "Plans": "{plans}"}
    formats |= {"Seconds": "{seconds:.2f}", "CPU seconds": "{cpu_seconds:.2f}"}
    print_table(pd.DataFrame(rows), formats)


if __name__ == "__main__":
    main()
