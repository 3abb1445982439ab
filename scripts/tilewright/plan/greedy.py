"""The integer program's rival: the same shapes, homes and costs, filled in by a rule.

One loop nest at a time, it takes sections in the order of the time that they save per byte, as long
as they fit and pay. It never goes back on a choice, and never looks at the next nest.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import inf

from tilewright.plan.cuts import Cuts
from tilewright.plan.options import Home, Option, Solution
from tilewright.recipes.plans import CACHE


def greedy_solutions(options: Sequence[Option]) -> Iterator[Solution]:
    """The best shape with its placement, then the next best, and so on."""
    return varied(filter(None, map(fill, options)), Cuts())


def varied(found: Iterable[Solution], cuts: Cuts) -> Iterator[Solution]:
    for solution in sorted(found, key=lambda solution: solution.ms):
        if not cuts.repeats(solution):
            cuts.add(solution)
            yield solution


def fill(option: Option) -> Solution | None:
    """None if the shape does not fit, or cuts a loop into chunks for nothing."""
    if option.bound == inf:
        return None
    held: dict[str, dict[int, Home]] = {section: {} for section in option.homes}
    homes: list[Home] = []
    for _, _, saving, section, home in sorted(_offers(option), key=lambda offer: offer[:2]):
        paid = {need for other in homes for need in other.needs}
        pays = saving > sum(option.charges[need] for need in home.needs if need not in paid)
        if pays and home.first not in held[section] and option.has_room([*homes, home]):
            held[section][home.first] = home
            homes.append(home)
    placed = {section: _completed(option, section, own) for section, own in held.items()}
    solution = Solution(option, placed, "heuristic", 0.0)
    if option.needs_chunked_home and not any(home.per_chunk for home in solution.homes):
        return None
    return Solution(option, placed, "heuristic", 1 - option.bound / (solution.ms or 1.0))


def _offers(option: Option) -> Iterator[tuple[int, float, float, str, Home]]:
    """Each home with its nest, its place in that nest's ranking, and its saving."""
    for section, homes in option.homes.items():
        for home in homes:
            if home.level == CACHE:
                continue
            left = option.in_cache(section, home.first, home.last)
            spans_uses = any(home.first < other.first <= home.last for other in homes)
            if not spans_uses:
                saving = sum(each.ms for each in left) - home.ms
                # Registers are counted per thread and buffers per block, so bytes go by shares.
                share = max(home.bytes, 1) / max(option.capacities[home.level], 1)
                yield home.first, -saving / share, saving, section, home


def _completed(option: Option, section: str, held: dict[int, Home]) -> tuple[Home, ...]:
    whole, *others = option.homes[section]
    left = {home.first: home for home in others if home.level == CACHE}
    homes = tuple(home for _, home in sorted((left | held).items()))
    return homes if held and sum(home.ms for home in homes) < whole.ms else (whole,)
