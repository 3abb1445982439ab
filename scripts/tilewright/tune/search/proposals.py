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

_FOR_TRANSFORMS = 0.5  # of the budget, where the kernel's macros have settings to try as written
_MOST_FOR_ANY_SIZE = 0.4  # of the transforms' part, where there are others


def next_variants(
    files: TargetFiles,
    results: Mapping[str, float | None],
    count: int,
    seed: int,
    strategy: Strategy,
    priors: Sequence[Path],
) -> list[str]:
    """Up to `count` untried variants, the most promising first, and never a baseline."""
    wanted = [
        "variant",
        "plan",
        "any_size",
        *["choices", "predicted_ms"] * (strategy == "surrogate"),
    ]
    table = read_columns(files.variants, wanted)
    columns = {name: table[name].to_pylist() for name in wanted}
    settings, narrow, wide = list[int](), list[int](), list[int]()
    rows = zip(columns["variant"], columns["plan"], columns["any_size"], strict=True)
    for place, (name, plan, any_size) in enumerate(rows):
        if name != GENERAL_VARIANT:
            (wide if any_size else settings if plan is None else narrow).append(place)

    def search(places: list[int], count: int) -> list[str]:
        if not count:
            return []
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

    def shares(count: int, first: list[int], second: list[int], due: float) -> tuple[int, int]:
        tried = [sum(columns["variant"][at] in results for at in kind) for kind in (first, second)]
        return _shares(count, (len(first), len(second)), tried, due)

    # One search would starve the kind that is fewer, or that it comes to last.
    for_settings, for_transforms = shares(count, settings, narrow + wide, _FOR_TRANSFORMS)
    # Those that fix more than they must are mostly faster, but a winner needs both.
    due = min(len(wide) / max(len(narrow) + len(wide), 1), _MOST_FOR_ANY_SIZE)
    for_narrow, for_wide = shares(for_transforms, narrow, wide, due)
    transforms = _in_turns(search(narrow, for_narrow), search(wide, for_wide))
    return _in_turns(transforms, search(settings, for_settings))


def _shares(count: int, sizes: Sequence[int], tried: Sequence[int], due: float) -> tuple[int, int]:
    """The second kind is `due` that part of all tries, and each gets what the other can't use."""
    owed = ceil((count + sum(tried)) * due) - tried[1]
    first_left, second_left = (size - done for size, done in zip(sizes, tried, strict=True))
    second = min(max(owed, count - first_left, 0), second_left, count)
    return min(count - second, first_left), second


def _in_turns(first: list[str], second: list[str]) -> list[str]:
    """So that a round which the clock cuts short is fair too."""
    return list(filter(None, chain.from_iterable(zip_longest(first, second))))


def for_any_size(files: TargetFiles) -> set[str]:
    table = read_columns(files.variants, ["variant", "any_size"])
    return set(table.filter(table["any_size"])["variant"].to_pylist())
