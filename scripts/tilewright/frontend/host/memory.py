"""What host code keeps in its variables and allocations, with a way to undo a branch's stores."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from tilewright.frontend.host.terms import (
    Span,
    Symbol,
    Term,
    apply,
    hull,
    inputs_of,
    is_term,
    span_of,
    value_of,
    varies,
    varying,
)
from tilewright.frontend.syntax.tree import Node

Category = Literal["bool", "integer", "float", "pointer", "array", "record", "other"]


@dataclass(eq=False)
class Cell:
    name: str
    value: "Value" = None
    is_opaque: bool = False  # never to be taken for an input


@dataclass(eq=False)
class Record:
    members: dict[str, Cell] = field(default_factory=dict)


@dataclass(eq=False)
class Block:
    """An allocation, an array, the elements of a vector, or a variable whose address is taken."""

    bytes: Term | None = None
    cells: dict[object, Cell] = field(default_factory=dict)  # by offset, where that is known
    span: Span | None = None  # of all numbers that were stored in it
    is_written: bool = False
    variable: Cell | None = None

    def note(self, span: Span | None) -> None:
        self.span, self.is_written = hull(self.span, span) if self.is_written else span, True

    def overwrite(self, span: Span | None) -> None:
        self.span, self.is_written, self.cells = span, True, {}


@dataclass(frozen=True)
class Pointer:
    block: Block
    offset: Term | None = 0  # in bytes

    def moved(self, count: Term | None, size: int) -> "Pointer":
        return Pointer(self.block, apply("+", self.offset, apply("*", count, size)))


@dataclass(frozen=True)
class Element:
    """What a pointer points at."""

    pointer: Pointer
    name: str = "value"


NULL = Pointer(Block())

Value = Term | Pointer | Record | Node | None  # a node is a function or a lambda
Place = Cell | Element
Changes = dict[Cell, Value]

_CATEGORIES: dict[str, Category] = {
    **dict.fromkeys(("FLOAT", "DOUBLE", "LONGDOUBLE"), "float"),
    **dict.fromkeys(("CONSTANTARRAY", "INCOMPLETEARRAY", "VARIABLEARRAY"), "array"),
    **dict.fromkeys(("CHAR_S", "CHAR_U", "SCHAR", "UCHAR", "SHORT", "USHORT", "ENUM"), "integer"),
    **dict.fromkeys(("INT", "UINT", "LONG", "ULONG", "LONGLONG", "ULONGLONG"), "integer"),
    **{"BOOL": "bool", "POINTER": "pointer", "NULLPTR": "pointer", "RECORD": "record"},
}


def plain_type(clang_type: Any) -> Any:
    canonical = clang_type.get_canonical()
    return canonical.get_pointee() if canonical.kind.name.endswith("REFERENCE") else canonical


@cache
def category(node: Node) -> Category:
    return _CATEGORIES.get(plain_type(node.cursor.type).kind.name, "other")


def size_of(clang_type: Any) -> int:
    """1 for `void`, and for a type that has no size."""
    is_sized = plain_type(clang_type).kind.name in _CATEGORIES
    return max(int(plain_type(clang_type).get_size()), 1) if is_sized else 1


def element_size(node: Node) -> int:
    """Of a pointer or an array."""
    own = plain_type(node.cursor.type)
    return size_of(own.element_type if category(node) == "array" else own.get_pointee())


def address_of(place: Place) -> Pointer:
    return place.pointer if isinstance(place, Element) else Pointer(Block(variable=place))


def cell_at(place: Place) -> Cell:
    """A loop is walked once, so an element that its first trip sets stands for the others."""
    if isinstance(place, Cell):
        return place
    block = place.pointer.block
    if block.variable:
        return block.variable
    key = value_of(place.pointer.offset)
    if key not in block.cells:
        like = next((it.value for it in block.cells.values()), None)
        block.cells[key] = Cell(place.name, None if is_term(like) else like)
    return block.cells[key]


def member_of(place: Place, name: str) -> Cell:
    owner = cell_at(place)
    if isinstance(place, Element):
        place.pointer.block.note(None)
    if not isinstance(owner.value, Record):
        owner.value = Record()
    own_name = f"{owner.name}_{name}" if len(name) == 1 else name
    return owner.value.members.setdefault(name, Cell(own_name))


def load(place: Place, kind: Category) -> Value:
    """An unknown integer becomes an input here, so that each later use gets the same one."""
    cell = cell_at(place)
    is_number = kind in ("bool", "integer", "float")
    if is_number and isinstance(place, Element) and not place.pointer.block.variable:
        span, offset = place.pointer.block.span, place.pointer.offset
        first = cell.value if is_term(cell.value) else span[0] if span else None
        if offset is None or varies(offset) or (span and cell.value is None):
            return varying(first, *(span or ()))
    if cell.value is None and not cell.is_opaque:
        if kind in ("bool", "integer"):
            cell.value = Symbol(cell.name)
        elif kind in ("pointer", "array"):
            cell.value = Pointer(Block())
    return cell.value


class Memory:
    def __init__(self) -> None:
        self._before: Changes = {}  # what the current branch has overwritten

    def store(self, place: Place, value: Value) -> None:
        """A constant gets its variable's name, so that its uses can be told from other numbers."""
        cell = cell_at(place)
        if isinstance(value, Record):
            for name, member in list(value.members.items()):
                self.store(member_of(place, name), member.value)
        elif isinstance(place, Element) and not place.pointer.block.variable:
            is_told = is_term(value) and (varies(value) or not inputs_of(value))
            place.pointer.block.note(span_of(value) if is_told and is_term(value) else None)
            self.set(cell, value)
        else:
            self.set(cell, Symbol(cell.name, value) if isinstance(value, int) else value)

    def set(self, cell: Cell, value: Value) -> None:
        self._before.setdefault(cell, cell.value)
        cell.value = value

    def forget(self, place: Place) -> None:
        """Code that isn't seen may write here. A positive value is then most likely a default."""
        if isinstance(place, Element) and not place.pointer.block.variable:
            place.pointer.block.note(None)
            return
        cell = cell_at(place)
        if isinstance(cell.value, Record):
            for member in cell.value.members.values():
                self.forget(member)
        elif isinstance(cell.value, Pointer) and cell.value is not NULL:
            cell.value.block.note(None)
        elif _merit(cell.value) < _merit(None):
            self.set(cell, None)

    @contextmanager
    def trial(self) -> Iterator[Changes]:
        """Undoes the stores that are made inside, and fills in what they were."""
        outer, self._before = self._before, {}
        changes: Changes = {}
        try:
            yield changes
        finally:
            for cell, before in self._before.items():
                changes[cell], cell.value = cell.value, before
            self._before = outer


def merged(condition: Term | None, then: Value, otherwise: Value) -> Value:
    """Where the condition doesn't decide, the value that says more about a usual run is taken."""
    if then is otherwise:
        return then
    for code, other in ((then, otherwise), (otherwise, then)):  # as in `if (!loaded) return -1;`
        if code == -1 and is_term(other) and value_of(other) is None:
            return other
    if is_term(then) and is_term(otherwise) and condition is not None:
        overrides = {then, otherwise} & set(inputs_of(then, otherwise)) - set(inputs_of(condition))
        if not overrides:
            return apply("?", condition, then, otherwise)
    truth = value_of(condition)
    if truth is not None and (chosen := then if truth else otherwise) is not None:
        return chosen
    if is_term(then) and is_term(otherwise) and not inputs_of(then, otherwise):
        return otherwise
    return max((otherwise, then), key=_merit)


def _merit(value: Value) -> int:
    """A placeholder such as 0 or null is worth less than knowing nothing."""
    if isinstance(value, Pointer):
        return 0 if value is NULL else 2 if value.block.bytes is None else 3
    if not is_term(value):
        return 1 if value is None else 3
    default = value_of(value)
    return 2 if default is None else 3 if default > 0 else 0
