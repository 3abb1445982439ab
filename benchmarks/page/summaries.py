"""Reduces the larger tables to what the page shows."""

from statistics import median

import pandas as pd
from warps.rows import meet_the_goals


def minutes_of(attempts: pd.DataFrame) -> float:
    """In which some job ran, so a pause before a resumption does not count."""
    attempts = attempts.sort_values("start")
    busy_until = attempts.end.cummax()
    begins = attempts.start.clip(lower=busy_until.shift(fill_value=0))
    return float((busy_until - begins).sum() / 60)


def searches(rows: pd.DataFrame) -> pd.DataFrame:
    """By budget: the mean over spaces of the median over seeds, and the best peer's name."""
    rows = rows[rows.prior == ""]
    rows = rows.assign(found=rows.by_seed.map(median))
    means = rows.pivot_table("found", index="budget", columns="strategy")
    theirs = means.filter(like="kernel_tuner").dropna(how="all")
    table = {"ours": means["tilewright surrogate"], "random": means["tilewright random"]}
    if not theirs.empty:
        best = theirs.idxmax(axis="columns").astype(str).str.removeprefix("kernel_tuner ")
        table |= {"theirs": theirs.max(axis="columns"), "strategy": best}
    columns = ["ours", "random", "theirs", "strategy"]
    return pd.DataFrame(table).reindex(columns=columns).reset_index()


def priors(rows: pd.DataFrame) -> pd.DataFrame:
    """By space that has a prior: what the search finds with one, and without."""
    rows = rows[rows.strategy == "tilewright surrogate"]
    rows = rows.assign(found=rows.by_seed.map(median), use=rows.prior.map(bool))
    means = rows.pivot_table("found", index=["space", "budget"], columns="use")
    named = means.reindex(columns=[True, False]).set_axis(["helped", "alone"], axis="columns")
    return named.dropna().reset_index()


def over_ilp(rows: pd.DataFrame, cost: str) -> pd.DataFrame:
    """By case: the cost of `ilp`, and that of the other planners over it."""
    costs = rows.pivot(index="case", columns="planner", values=cost).loc[rows.case.unique()]
    ratios = costs[["greedy", "none"]].div(costs.ilp, axis="index")
    return pd.DataFrame(ratios.assign(ilp=costs.ilp).reset_index())


def warp_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    """Each kernel's baseline, beside its first specialised variant that meets the goals, if any."""
    keys, rows = ["mechanism", "quantity"], rows.assign(met=meet_the_goals(rows))
    specialised = rows[rows.warps > 0].sort_values("met", ascending=False, kind="stable")
    firsts = specialised.drop_duplicates(keys)
    return rows[rows.warps == 0].merge(firsts, "left", on=keys, suffixes=("_plain", ""))
