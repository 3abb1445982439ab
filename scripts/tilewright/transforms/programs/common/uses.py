"""The arrays that one statement of a program reads and writes, without those nested in it.

Rewrites ask this of every launch many times over, so the answers are kept.
"""

from functools import lru_cache
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.effects import read_arrays, touched_arrays, written_arrays
from tilewright.ir.walk import map_bodies


class Uses(NamedTuple):
    read: frozenset[str]
    written: frozenset[str]
    touched: frozenset[str]


def alone(stmt: ir.Stmt) -> ir.Body:
    return (map_bodies(stmt, lambda _: ()),)


def uses(stmt: ir.Stmt) -> Uses:
    return _uses(_Itself(stmt))


class _Itself:
    """To compare two launches would take as long as to walk them."""

    def __init__(self, stmt: ir.Stmt) -> None:
        self.stmt = stmt

    def __hash__(self) -> int:
        return id(self.stmt)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.stmt is self.stmt


@lru_cache(maxsize=1024)
def _uses(key: _Itself) -> Uses:
    body = alone(key.stmt)
    return Uses(*(frozenset(of(body)) for of in (read_arrays, written_arrays, touched_arrays)))
