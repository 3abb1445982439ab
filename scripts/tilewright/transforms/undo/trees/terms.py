"""What a thread holds, in terms of the values that threads began with.

A *leaf* is one such value: a variable as one thread had it at one place, or a constant. Operators
that associate and commute need only know which leaves they have taken in. A choice by comparison
associates but does not commute, so it keeps its leaves in order. None stands for anything else.
"""

from dataclasses import dataclass
from itertools import product
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple

from tilewright.analysis.carried.operators import Operator
from tilewright.ir import Const

_COMPARE = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_MOST_KEYS = 2


class Leaf(NamedTuple):
    source: str | Const  # the variable that keeps it
    thread: int = -1  # unless it is a constant


@dataclass(frozen=True)
class Total:
    operator: Operator
    parts: frozenset[tuple[str | Const, int]]  # each source, with the set of threads


@dataclass(frozen=True)
class Choice:
    """The value in the first row among those whose keys come first."""

    least: tuple[bool, ...]  # for each key, whether the least comes first
    keys: tuple[tuple[Leaf, ...], ...]  # by row
    values: tuple[Leaf, ...]


@dataclass(frozen=True)
class Test:
    op: str  # a comparison of two terms, or `&&`, `||` or `!` of tests
    operands: tuple["Term", ...]


Term = Leaf | Total | Choice | Test | None


def parts_in(term: Term, operator: Operator | None) -> dict[str | Const, int] | None:
    """The threads of each source, if `term` is their total under this operator."""
    match term:
        case Leaf(Const() as constant):
            return {} if operator and _is_identity(constant, operator) else {constant: 1}
        case Leaf(source, thread):
            return {source: 1 << thread}
        case Total(own, parts) if own is operator:
            return dict(parts)
    return None


def _is_identity(constant: Const, operator: Operator) -> bool:
    return constant == operator.identity(constant.type)


def combined(operator: Operator, left: Term, right: Term) -> Term:
    parts, more = parts_in(left, operator), parts_in(right, operator)
    if parts is None or more is None:
        return None
    if not parts or not more:
        return left if parts else right
    for source, threads in more.items():
        if parts.get(source, 0) & threads and not operator.is_idempotent:
            return None
        parts[source] = parts.get(source, 0) | threads
    return Total(operator, frozenset(parts.items()))


def is_foreign(term: Term, thread: int) -> bool:
    """Whether another thread has a part in it."""
    match term:
        case Leaf(_, own):
            return own not in (-1, thread)
        case Total(_, parts):
            return any(isinstance(s, str) and threads != 1 << thread for s, threads in parts)
        case Choice(_, keys):
            return any(is_foreign(row[0], thread) for row in keys)
        case Test(_, operands):
            return any(is_foreign(operand, thread) for operand in operands)
    return False


def width_of(term: Term) -> int:
    """How many leaves it has taken in."""
    match term:
        case Total(_, parts):
            return sum(threads.bit_count() for _, threads in parts)
        case Choice(values=values):
            return len(values)
        case Test(_, operands):
            return max(map(width_of, operands))
    return 1


def chosen(test: Term, then: Term, otherwise: Term) -> Term:
    """`test ? then : otherwise`, where the test orders two rows by their keys."""
    if then == otherwise:
        return then
    pairs = list(dict.fromkeys(_compared(test)))
    pairs = [pair for n, pair in enumerate(pairs) if pair[::-1] not in pairs[:n]]
    if not pairs or len(pairs) > _MOST_KEYS or None in (then, otherwise, *sum(pairs, ())):
        return None
    for ordered in dict.fromkeys([tuple(pairs), tuple(pairs[::-1])]):
        for turns in product((1, -1), repeat=len(pairs)):
            sides = [pair[::turn] for pair, turn in zip(ordered, turns, strict=True)]
            if found := _choice(test, sides, then, otherwise):
                return found
    return None


def _compared(test: Term) -> list[tuple[Term, ...]]:
    if not isinstance(test, Test):
        return [(None, None)]
    if test.op in _COMPARE:
        return [test.operands]
    return [pair for operand in test.operands for pair in _compared(operand)]


def _choice(test: Term, sides: list[tuple[Term, ...]], then: Term, otherwise: Term) -> Term:
    """If the first of each pair of `sides` is a key of `then`, and the second of `otherwise`."""

    def holds(signs: tuple[int, ...]) -> bool:
        return _holds(test, dict(zip(sides, signs, strict=True)))

    tie = (0,) * len(sides)
    least = tuple(holds((*tie[:n], -1, *tie[n + 1 :])) for n in range(len(sides)))
    for signs in product((-1, 0, 1), repeat=len(sides)):
        deciding = [(sign < 0) == low for sign, low in zip(signs, least, strict=True) if sign]
        if deciding and holds(signs) != deciding[0]:
            return None
    one = _rows(then, [pair[0] for pair in sides], least)
    other = _rows(otherwise, [pair[1] for pair in sides], least)
    if one is None or other is None:
        return None
    rows: dict[tuple[Leaf, ...], Leaf] = {}
    for keys, value in one + other if holds(tie) else other + one:
        rows.setdefault(keys, value)  # A later row with the same keys never wins.
    return Choice(least, tuple(rows), tuple(rows.values()))


def _holds(test: Term, signs: dict[tuple[Term, ...], int]) -> bool:
    assert isinstance(test, Test)
    if test.op in _COMPARE:
        sign = signs[test.operands] if test.operands in signs else -signs[test.operands[::-1]]
        return bool(_COMPARE[test.op](sign, 0))
    values = [_holds(operand, signs) for operand in test.operands]
    return all(values) if test.op == "&&" else any(values) if test.op == "||" else not values[0]


def _rows(
    value: Term, keys: list[Term], least: tuple[bool, ...]
) -> list[tuple[tuple[Leaf, ...], Leaf]] | None:
    """The rows among which `value` was chosen, if `keys` are those of the same winner."""
    if isinstance(value, Leaf):
        leaves = tuple(key for key in keys if isinstance(key, Leaf))
        owners = {leaf.thread for leaf in (value, *leaves)} - {-1}
        return [(leaves, value)] if len(leaves) == len(keys) and len(owners) < 2 else None
    if not isinstance(value, Choice) or value.least != least:
        return None
    columns = zip(*value.keys, strict=True)
    if keys != [Choice(least, value.keys, column) for column in columns]:
        return None
    return list(zip(value.keys, value.values, strict=True))
