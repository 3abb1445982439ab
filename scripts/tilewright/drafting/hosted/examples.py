"""Picks example values for the inputs that the host code reads from `argv` or from a file.

Those that set the size of the grid are doubled for as long as a run stays small. Any input is then
moved if that mends a fault, such as an empty array or a test of the host's that fails.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from tilewright.frontend.host.terms import Number, Symbol

Examples = dict[Symbol, Number]

SMALL_SIZE = 16
_OTHER_VALUES = (8, 4, 2, 1, 32, 64, 128, 256, 1024, 0)
_DOUBLINGS = 14
_ROUNDS = 2
_MOST_INPUTS = 24  # that are searched


@dataclass(frozen=True, order=True)
class Verdict:
    faults: int
    excess: float  # how many times too large the run is, and 1 if it is not


def chosen_examples(
    start: Mapping[Symbol, int],
    large: Collection[Symbol],
    also_try: Sequence[int],
    judge: Callable[[Examples], Verdict],
) -> Examples:
    examples: Examples = dict(start)
    searched = sorted(start, key=lambda it: it not in large)[:_MOST_INPUTS]
    best = judge(examples)
    for _ in range(_ROUNDS):
        for symbol in [it for it in searched if it in large] * _DOUBLINGS:
            doubled = examples | {symbol: 2 * examples[symbol]}
            if doubled[symbol] <= SMALL_SIZE << _DOUBLINGS and (verdict := judge(doubled)) <= best:
                examples, best = doubled, verdict
        for symbol in reversed(searched):
            for value in (*also_try, *_OTHER_VALUES) if best > Verdict(0, 1) else ():
                if (verdict := judge(examples | {symbol: value})) < best:
                    examples, best = examples | {symbol: value}, verdict
    return examples
