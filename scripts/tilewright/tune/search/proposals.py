"""The search, on a kernel's stored variants."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from tilewright.problem.spec import Strategy
from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.records.tables import read_columns
from tilewright.tune.search.priors import informed_space, read_priors
from tilewright.tune.search.space import space_of
from tilewright.tune.search.strategies import propose


def next_variants(
    files: TargetFiles,
    results: Mapping[str, float | None],
    count: int,
    seed: int,
    strategy: Strategy,
    priors: Sequence[Path],
) -> list[str]:
    """Up to `count` untried variants, the most promising first, and never a baseline."""
    learns = strategy == "surrogate"
    wanted = ["variant", "choices", "predicted_ms"] if learns else ["variant"]
    table = read_columns(files.variants, wanted)
    columns = {name: table[name].to_pylist() for name in wanted}
    if GENERAL_VARIANT in columns["variant"]:
        place = columns["variant"].index(GENERAL_VARIANT)
        for column in columns.values():
            del column[place]
    names: list[str] = columns["variant"]
    if learns:
        choices = json.loads(f"[{','.join(columns['choices'])}]")
        predicted = columns["predicted_ms"] if len(set(columns["predicted_ms"])) > 1 else None
        space = informed_space(choices, predicted, read_priors(priors, files.kernel, files.target))
    else:
        space = space_of([{}] * len(names))
    tried = {index: results[name] for index, name in enumerate(names) if name in results}
    return [names[index] for index in propose(space, tried, count, seed, strategy)]
