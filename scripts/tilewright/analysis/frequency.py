"""How often a branch is taken.

A test of loop counters is counted, on a fixed sample of their values. A test of data is a guess.
"""

import operator
import random
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from tilewright.analysis.effects import depends_only_on, variables_in
from tilewright.ir import Binary, Binding, Cast, Const, Expr, For, If, Scalar, Unary, Var
from tilewright.ir.build import negation

DATA_BRANCH_FREQUENCY = 0.5
SAMPLES = 128
IN_STEP = 32  # neighbouring work-items, which all pay for a side if one of them takes it

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: int(a / b) if b else 0,
    "%": lambda a, b: a - b * int(a / b) if b else 0,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    ">>": lambda a, b: a >> b % 64,
    "<<": lambda a, b: a << b % 64,
    "&&": operator.and_,
    "||": operator.or_,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class _NotCountable(Exception):
    pass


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


@lru_cache(maxsize=1024)
def _counted(condition: Expr, counts: tuple[tuple[str, int], ...], lanes: str) -> float:
    rng, lengths = random.Random(0), dict(counts)
    # Each counter takes evenly spaced values, so that a test of one alone is counted closely.
    columns = {
        name: rng.sample([_spaced(n, count, rng) for n in range(SAMPLES)], SAMPLES)
        for name, count in counts
    }

    def is_taken(point: dict[str, int]) -> bool:
        if lanes not in point:
            return bool(_value(condition, point))
        first = point[lanes] // IN_STEP * IN_STEP
        together = range(first, min(first + IN_STEP, lengths[lanes]))
        return any(_value(condition, point | {lanes: lane}) for lane in together)

    points = ({name: column[n] for name, column in columns.items()} for n in range(SAMPLES))
    try:
        return max(sum(map(is_taken, points)), 0.5) / SAMPLES
    except _NotCountable:
        return 1


def _spaced(sample: int, count: int, rng: random.Random) -> int:
    return int((sample + rng.random()) * count / SAMPLES)


def _value(expr: Expr, point: Mapping[str, int]) -> int:
    type = expr.type
    if not isinstance(type, Scalar) or type.is_float:
        raise _NotCountable
    match expr:
        case Const(value):
            return int(value)
        case Var(name) if name in point:
            return point[name]
        case Unary("!", operand):
            return not _value(operand, point)
        case Cast(operand):
            result = _value(operand, point)
        case Binary(op, left, right):
            result = _OPERATORS[op](_value(left, point), _value(right, point))
        case _:
            raise _NotCountable
    return bool(result) if type is Scalar.BOOL else int(type.wrap(result))
