"""Finds a field or a base class within a struct, through bases and anonymous members."""

from collections.abc import Callable

from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import Place, pointer
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import DataType, Member, PointerTo, Struct
from tilewright.frontend.syntax.tree import Node

Path = list[tuple[int, Member]]


def path_to(owner: DataType, field: Node) -> Path:
    """Empty if `owner` has no such field."""
    return _path(owner, lambda it: bool(it.cursor) and field.cursor in (it.cursor, *it.aliases))


def field_of(owner: Place, field: Node) -> Place:
    path = path_to(owner.type, field)
    if not path:
        raise Unsupported(f"this use of the member `{field.name}`")
    place, member = _follow(owner, path), path[-1][1]
    if member.is_reference:
        assert isinstance(member.type, PointerTo)
        return places.pointed_at(pointer(places.read(place)), member.type.pointee)
    return place


def base_path(derived: DataType, base: DataType) -> Path:
    """Empty if `base` is not a base class of `derived`."""
    if not isinstance(base, Struct):
        return []
    return _path(derived, lambda member: member.cursor is None and member.type == base)


def as_base(owner: Place, base: DataType) -> Place:
    """`owner` itself, unless it is derived from `base`."""
    return _follow(owner, base_path(owner.type, base))


def _follow(place: Place, path: Path) -> Place:
    for count, member in path:
        place = places.part_of(place, count, member)
    return place


def _path(data: DataType, is_wanted: Callable[[Member], bool]) -> Path:
    members = (data.views or data.members) if isinstance(data, Struct) else ()
    for count, member in enumerate(members):
        if is_wanted(member):
            return [(count, member)]
        if not member.name and (rest := _path(member.type, is_wanted)):
            return [(count, member), *rest]
    return []
