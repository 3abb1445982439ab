"""The search, on a kernel's stored variants."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from math import ceil
from pathlib import Path

from tilewright.problem.spec import Strategy
from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.records.tables import read_columns
from tilewright.tune.search.priors import informed_space, read_priors
from tilewright.tune.search.space import space_of
from tilewright.tune.search.strategies import propose

_MOST_FOR_ANY_SIZE = 0.4  # of the budget, where there are others


def next_variants(
    files: TargetFiles,
    results: Mapping[str, float | None],
    count: int,
    seed: int,
    strategy: Strategy,
    priors: Sequence[Path],
) -> list[str]:
    """Up to `count` untried variants, the most promising first, and never a baseline."""
    wanted = ["variant", "any_size", *["choices", "predicted_ms"] * (strategy == "surrogate")]
    table = read_columns(files.variants, wanted)
    columns = {name: table[name].to_pylist() for name in wanted}
    kinds: list[list[int]] = [[], []]
    for place, (name, any_size) in enumerate(
        zip(columns["variant"], columns["any_size"], strict=True)
    ):
        kinds[any_size] += [place] * (name != GENERAL_VARIANT)

    def search(places: list[int], count: int) -> list[str]:
        own = {name: [column[place] for place in places] for name, column in columns.items()}
        names: list[str] = own["variant"]
        space = space_of([{}] * len(names))
        if "choices" in own:
            choices = json.loads(f"[{','.join(own['choices'])}]")
            predicted = own["predicted_ms"] if len(set(own["predicted_ms"])) > 1 else None
            space = informed_space(
                choices, predicted, read_priors(priors, files.kernel, files.target)
            )
        tried = {index: results[name] for index, name in enumerate(names) if name in results}
        return [names[index] for index in propose(space, tried, count, seed, strategy)]

    tried = [sum(columns["variant"][place] in results for place in kind) for kind in kinds]
    counts = _shares(count, [len(kind) for kind in kinds], tried)
    batches = (search(kind, n) for kind, n in zip(kinds, counts, strict=True) if n)
    return list(filter(None, chain.from_iterable(zip_longest(*batches))))


def _shares(count: int, sizes: Sequence[int], tried: Sequence[int]) -> tuple[int, int]:
    """For the variants that fix more than they must, and for those that take any size.

    The first are mostly faster, so one search would starve the second. A winner needs both.
    """
    due = ceil((count + sum(tried)) * min(sizes[1] / max(sum(sizes), 1), _MOST_FOR_ANY_SIZE))
    narrow, wide = (size - done for size, done in zip(sizes, tried, strict=True))
    second = min(max(due - tried[1], count - narrow, 0), wide, count)
    return min(count - second, narrow), second


def for_any_size(files: TargetFiles) -> set[str]:
    table = read_columns(files.variants, ["variant", "any_size"])
    return set(table.filter(table["any_size"])["variant"].to_pylist())
