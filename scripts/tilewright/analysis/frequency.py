"""How often a branch is taken.

A test of loop counters is counted, on a fixed sample of their values. A test of data is a guess.
"""

import random
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from tilewright.analysis.effects import depends_only_on, variables_in
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import Binary, Binding, Cast, Const, Expr, For, If, Scalar, Unary, Var
from tilewright.ir.build import negation
from tilewright.ir.evaluate import evaluate
from tilewright.ir.walk import subexpressions

DATA_BRANCH_FREQUENCY = 0.5
SAMPLES = 128
IN_STEP = 32  # neighbouring work-items, which all pay for a side if one of them takes it


def frequency_of(side: If, loops: Sequence[For]) -> float:
    """`side` is a branch of which only the side in question is kept, inside `loops`."""
    if not depends_only_on(side.condition, {loop.counter.name for loop in loops}):
        return DATA_BRANCH_FREQUENCY
    if any(loop.binding is Binding.BLOCKS for loop in loops):
        return 1  # the block waits at its next barrier for whoever takes the side
    tested = variables_in(side.condition)
    counts = tuple(
        (loop.counter.name, int(loop.count.value))
        for loop in loops
        if loop.counter.name in tested and isinstance(loop.count, Const)
    )
    lanes = next((loop.counter.name for loop in reversed(loops) if loop.binding.is_parallel), "")
    return _counted(side.condition if side.then else negation(side.condition), counts, lanes)


def mean_trips(count: Expr, loops: Sequence[For]) -> float:
    """Of a loop whose bound moves with the counters of `loops`; 0 if anything else decides it."""
    form, around = Facts().congruent(count), {loop.counter: loop.count for loop in loops}
    total = float(form.constant)
    for counter, step in form.terms.items():
        if not isinstance(counter, Var) or counter not in around:
            return 0
        trips = mean_trips(around[counter], [loop for loop in loops if loop.counter != counter])
        if not trips:
            return 0
        total += step * (trips - 1) / 2
    return max(total, 1)


@lru_cache(maxsize=1024)
def _counted(condition: Expr, counts: tuple[tuple[str, int], ...], lanes: str) -> float:
    if not all(_is_countable(node, dict(counts)) for node in subexpressions(condition)):
        return 1
    rng = random.Random(0)
    # Each counter takes evenly spaced values, so that a test of one alone is counted closely.
    columns = {
        name: np.c_[rng.sample([_spaced(n, count, rng) for n in range(SAMPLES)], SAMPLES)]
        for name, count in counts
    }

    if lanes in columns:  # A sample is a row, with the work-items that run in step with it.
        together = columns[lanes] // IN_STEP * IN_STEP + np.arange(IN_STEP)
        columns[lanes] = np.minimum(together, dict(counts)[lanes] - 1)
    taken = np.broadcast_to(evaluate(condition, columns, {}), (SAMPLES, IN_STEP))
    return max(int(taken.any(axis=1).sum()), 0.5) / SAMPLES


def _spaced(sample: int, count: int, rng: random.Random) -> int:
    return int((sample + rng.random()) * count / SAMPLES)


def _is_countable(node: Expr, counts: Mapping[str, int]) -> bool:
    match node:
        case Var(name):
            return name in counts
        case Const() | Unary("!") | Cast() | Binary():
            return isinstance(node.type, Scalar) and not node.type.is_float
    return False
