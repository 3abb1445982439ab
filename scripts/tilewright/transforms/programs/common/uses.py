"""The arrays that the host's statements read and write, and the pointers that link them."""

from functools import lru_cache
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.effects import closure, read_arrays, touched_arrays, written_arrays
from tilewright.ir.walk import map_bodies, statements


class Uses(NamedTuple):
    read: frozenset[str]
    written: frozenset[str]
    touched: frozenset[str]


def alone(stmt: ir.Stmt) -> ir.Body:
    return (map_bodies(stmt, lambda _: ()),)


def uses(stmt: ir.Stmt) -> Uses:
    """Without the statements nested in it. Rewrites ask many times over, so answers are kept."""
    return _uses(_Itself(stmt))


def points_in(body: ir.Body) -> list[ir.Point]:
    return [stmt for stmt in statements(body) if isinstance(stmt, ir.Point)]


def linked(body: ir.Body, name: str) -> set[str]:
    """The arrays and pointers that may take each other's place in `body`."""
    links = [{point.pointer, point.array} for point in points_in(body)]
    return closure([name], lambda one: (it for link in links if one in link for it in link))


def swapping(one: str, other: str, spare: str, type: ir.Scalar) -> ir.Body:
    return tuple(ir.Point(*move, type) for move in ((spare, one), (one, other), (other, spare)))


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
