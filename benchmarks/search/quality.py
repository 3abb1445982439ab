"""How near the optimum each strategy gets on recorded spaces: ours, and Kernel Tuner's.

A figure is the mean over spaces of the median over seeds of (optimal time / best time found).
Files are Kernel Tuner caches named KERNEL_DEVICE.json[.gz]. Each of a kernel's other devices serves
as a prior in turn. Rows that OUT has already are kept, so a stopped run resumes.
"""

import re
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median

import pandas as pd
from threadpoolctl import threadpool_limits
from tilewright.records.tables import read_table, write_table
from tilewright.tune.formats.recorded import read_space
from tilewright.tune.search.replay import Replay

BUDGETS, WITH_PRIOR = (50, 100), 25
OURS = ("surrogate", "random")
# All but brute force, those for several objectives, and two that need further packages.
THEIRS = (
    *("genetic_algorithm", "bayes_opt", "hybrid_vndx", "adaptive_tabu_greywolf", "diff_evo", "pso"),
    *("simulated_annealing", "dual_annealing", "firefly_algorithm", "basinhopping", "minimize"),
    *("mls", "greedy_mls", "ordered_greedy_mls", "greedy_ils", "random_sample"),
)

Search = Callable[[int], float]  # from a seed to the fraction of the optimum
Key = tuple[str, str, str, int]  # space, strategy, prior, budget


@dataclass(frozen=True)
class Fractions:
    space: str
    strategy: str
    prior: str
    budget: int
    by_seed: tuple[float, ...]


def searches(path: Path, paths: list[Path], with_peer: bool) -> Iterator[tuple[Key, Search]]:
    """Nothing is read until a search is run."""
    space, points = _name(path), cache(read_space)

    @cache
    def replay(*priors: Path) -> Replay:
        return Replay(points(path), [points(prior) for prior in priors])

    def ours(priors: list[Path], strategy: str, budget: int, seed: int) -> float:
        return replay(*priors).fraction_of_optimum(budget, seed, strategy)

    @cache
    def simulation() -> Callable[[str, int, int], float]:
        from search.peer import Simulation

        return Simulation(path).best_ms

    def theirs(strategy: str, budget: int, seed: int) -> float:
        return replay().optimum / simulation()(strategy, budget, seed)

    for budget in (WITH_PRIOR, *BUDGETS):
        for name in OURS:
            yield (space, f"tilewright {name}", "", budget), partial(ours, [], name, budget)
    for other in paths:
        if other != path and other.name.split("_")[0] == path.name.split("_")[0]:
            key = space, "tilewright surrogate", _name(other), WITH_PRIOR
            yield key, partial(ours, [other], "surrogate", WITH_PRIOR)
    for budget in BUDGETS if with_peer else ():
        for name in THEIRS:
            yield (space, f"kernel_tuner {name}", "", budget), partial(theirs, name, budget)


def _name(path: Path) -> str:
    return path.name.partition(".json")[0]


def print_tables(rows: list[Fractions]) -> None:
    table = pd.DataFrame(rows)
    table["median"] = table.by_seed.map(median)
    table.loc[table.prior != "", "strategy"] += ", with a prior"
    means = table.pivot_table("median", index=["budget", "strategy"], columns="space")
    means.insert(0, "mean", means.mean(axis="columns"))
    means = means.sort_values(["budget", "mean"], ascending=[True, False])
    print(means.to_string(float_format="{:.3f}".format, na_rep="-"))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("spaces", type=Path, help="a folder of cache files")
    parser.add_argument("out", type=Path, help="a Parquet file")
    parser.add_argument("--seeds", type=int, default=25)
    parser.add_argument("--no-peer", action="store_true", help="leave Kernel Tuner out")
    given = parser.parse_args()
    paths = sorted(p for p in given.spaces.glob("*.json*") if not re.search(r"_T4\.", p.name))
    if not paths:
        parser.error(f"{given.spaces} has no cache file")
    kept = read_table(given.out, Fractions) if given.out.exists() else []
    rows = {
        (r.space, r.strategy, r.prior, r.budget): r for r in kept if len(r.by_seed) == given.seeds
    }
    for path in paths:
        for key, search in searches(path, paths, not given.no_peer):
            if key not in rows:
                with threadpool_limits(1):
                    rows[key] = Fractions(*key, tuple(map(search, range(given.seeds))))
                write_table(given.out, Fractions, rows.values(), {"benchmark": "search"})
    print_tables(list(rows.values()))


if __name__ == "__main__":
    main()
