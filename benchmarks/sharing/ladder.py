"""Compares a ladder of shares with a separate search on each: compilations, and winners' times.

Where the results folder's target has a device, times are measured. Otherwise they are the cost
model's. As the planner would then always be right, they are also taken with a seeded error: 15% for
each variant, and 2% more for each variant and share.
"""

import zlib
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import inf
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from printing import print_table
from tilewright.colocate.forecasts import Forecast
from tilewright.colocate.ladder import CARRIED, Ladder, Times, fresh_per_rung
from tilewright.colocate.shares import rungs
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.stages.ladder import trials_of
from tilewright.pipeline.workspace import Workspace
from tilewright.plan.planner import PLANS
from tilewright.records.measurements import Measurement
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_table, write_table
from tilewright.schedule.variants import Variant
from tilewright.tune.search.rounds import round_totals
from tilewright.tune.search.space import space_of
from tilewright.tune.search.strategies import propose

Timer = Callable[[Sequence[Variant], int], Times]
Planned = Callable[[int], list[Variant]]

BUDGET = 64


@dataclass(frozen=True)
class Comparison:
    kernel: str
    times: str  # where they come from
    seed: int
    shares: int
    ladder_compilations: int  # with those of the solo search
    separate_compilations: int
    distinct_compilations: int  # of the separate searches, had they one cache
    mean_ratio: float  # the ladder's winner's time over the separate search's
    worst_ratio: float


def search(variants: Sequence[Variant], count: int, time: Timer, seed: int) -> Times:
    space = space_of([v.choices for v in variants], [v.predicted_ms for v in variants])
    results: dict[int, float | None] = {}
    for total in round_totals(BUDGET):
        batch = propose(space, results, total - len(results), seed)
        found = time([variants[index] for index in batch], count)
        results |= {index: found[variants[index].name] for index in batch}
    return {variants[index].name: ms for index, ms in results.items()}


def compare(
    slots: int, in_full: Planned, on_share: Planned, time: Timer, seed: int
) -> tuple[int, int, int, int, float, float]:
    separate = {count: search(in_full(count), count, time, seed) for count in rungs(slots)}
    solo = separate[slots]
    fastest = sorted(
        (v for v in in_full(slots) if solo.get(v.name)), key=lambda v: solo[v.name] or inf
    )
    ladder = Ladder(slots, on_share, time)
    ladder.climb(fastest[:CARRIED], fresh_per_rung(BUDGET), seed)
    ratios = [_least(ladder.table[count]) / _least(times) for count, times in separate.items()]
    return (
        len(separate),
        len(set(solo).union(*ladder.table.values())),
        sum(map(len, separate.values())),
        len(set[str]().union(*separate.values())),
        geometric_mean(ratios),
        max(ratios),
    )


def _least(times: Times) -> float:
    return min(ms or inf for ms in times.values())


def _modelled(
    forecast: Forecast, seed: int | None, variants: Sequence[Variant], count: int
) -> Times:
    def error(spread: float, name: str, *more: int) -> float:
        if seed is None:
            return 1.0
        return np.random.default_rng([seed, zlib.crc32(name.encode()), *more]).lognormal(0, spread)

    return {
        v.name: forecast.ms(v, count) * error(0.15, v.name) * error(0.02, v.name, count)
        for v in variants
    }


def comparisons(job: Job, seeds: int) -> Iterator[Comparison]:
    with trials_of(job, read_table(job.files.measurements, Measurement)) as trials:
        forecast = trials.forecast
        in_full, on_share = cache(partial(forecast.variants, plans=PLANS)), cache(forecast.variants)
        timers: list[tuple[str, int, Timer]] = [("measured", 0, trials.time)]
        if not trials.session:
            timers = [("cost model", 0, partial(_modelled, forecast, None))]
            erring = "cost model with errors"
            timers += [(erring, seed, partial(_modelled, forecast, seed)) for seed in range(seeds)]
        for label, seed, time in timers:
            figures = compare(len(forecast.shares), in_full, on_share, time, seed)
            yield Comparison(job.kernel, label, seed, *figures)


def print_comparisons(rows: Sequence[Comparison]) -> None:
    """Over all seeds."""
    seeds = pd.DataFrame(rows).groupby(["kernel", "times"], sort=False)
    table = seeds.agg({"shares": "first", "mean_ratio": geometric_mean, "worst_ratio": "max"})
    built = seeds.ladder_compilations.sum()
    table["of_separate"] = built / seeds.separate_compilations.sum()
    table["of_distinct"] = built / seeds.distinct_compilations.sum()
    formats = {
        "Kernel": "{kernel}",
        "Times": "{times}",
        "Shares": "{shares}",
        "Compilations": "{of_separate:.0%}",
        "With one cache": "{of_distinct:.0%}",
        "Winners: mean": "{mean_ratio:.3f}",
        "Worst": "{worst_ratio:.3f}",
    }
    print_table(table.reset_index(), formats)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a folder in which the kernels were tuned")
    parser.add_argument("out", type=Path, help="a Parquet file")
    parser.add_argument("--target", default="cuda")
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    workspace = Workspace(given.results.resolve())
    summary = read_table(workspace.results / "summary.parquet", SummaryRow)
    tuned = [r.kernel for r in summary if r.target == given.target and r.status != "failed"]
    rows = [row for k in tuned for row in comparisons(Job(workspace, k, given.target), given.seeds)]
    write_table(given.out, Comparison, rows, {"benchmark": "ladder", "budget": BUDGET})
    if rows:
        print_comparisons(rows)


if __name__ == "__main__":
    main()
