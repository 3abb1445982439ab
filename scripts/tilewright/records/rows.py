"""Frozen dataclasses as plain values and back, by their annotations.

A row of a table has fields that are a number, text, an enum or literal of text, a tuple of one
type, another row, a mapping (stored as JSON text), or any of these or None.

A record is a JSON file of its own, and is checked as it is read. It may also hold a `Path`, which
is stored relative to a base folder.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from tilewright.records.files import write_text
from tilewright.records.places import located, relative

Row = TypeVar("Row")

_hints = cache(get_type_hints)


def to_plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return json.dumps(dict(value))
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    return value.value if isinstance(value, Enum) else value


def from_plain(row_type: type[Row], plain: Mapping[str, Any]) -> Row:
    """Columns that an older file lacks take the field's default."""
    columns = columns_of(row_type)  # type: ignore[arg-type]
    return row_type(**{key: _restore(columns[key], plain[key]) for key in columns if key in plain})


@cache
def columns_of(row_type: Any) -> dict[str, Any]:
    """Each field's annotation, without its `| None`."""
    hints = get_type_hints(row_type)
    return {field.name: _required(hints[field.name]) for field in fields(row_type)}


def _required(hint: Any) -> Any:
    if get_origin(hint) in (Union, UnionType):
        (hint,) = (option for option in get_args(hint) if option is not NoneType)
    return hint


def _restore(hint: Any, value: Any) -> Any:
    if value is None:
        return None
    if get_origin(hint) is Mapping:
        return json.loads(value)
    if get_origin(hint) is tuple:
        return tuple(_restore(get_args(hint)[0], item) for item in value)
    if isinstance(hint, type) and is_dataclass(hint):
        return from_plain(hint, value)
    return hint(value) if isinstance(hint, type) and issubclass(hint, Enum) else value


def read_record(path: Path, hint: Any, base: Path) -> Any:
    """None if it is absent, damaged or in another form, and so must be made again."""
    with suppress(FileNotFoundError, NotADirectoryError, TypeError, ValueError):
        return decode(hint, json.loads(path.read_bytes()), base)
    return None


def write_record(path: Path, record: object, base: Path, *, sort_keys: bool = False) -> None:
    """Leaves a file alone, with its time stamp, if it says this already."""
    if read_record(path, Any, base) != (plain := _encode(record, base)):
        write_text(path, json.dumps(plain, indent=1, sort_keys=sort_keys))


def _encode(value: Any, base: Path) -> Any:
    if is_dataclass(value):
        return {field.name: _encode(getattr(value, field.name), base) for field in fields(value)}
    if isinstance(value, Mapping):
        return {_encode(key, base): _encode(item, base) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_encode(item, base) for item in value]
    return relative(value, base) if isinstance(value, Path) else value


def decode(hint: Any, value: Any, base: Path) -> Any:
    """Unknown keys are ignored, and absent ones take their defaults."""
    kind, inner = get_origin(hint) or hint, get_args(hint)
    match value:
        case _ if kind in (Any, type(value)) and not inner:
            return value
        case _ if kind is Literal and value in inner:
            return value
        case int() | float() if kind in (int, float):
            return value
        case str() if kind is Path:
            return located(value, base)
        case dict() if kind in (Mapping, dict):
            return {decode(inner[0], k, base): decode(inner[1], v, base) for k, v in value.items()}
        case dict() if isinstance(kind, type) and is_dataclass(kind):
            known = {key: own for key, own in _hints(kind).items() if key in value}
            return kind(**{key: decode(own, value[key], base) for key, own in known.items()})
        case list() if kind in (Sequence, list, tuple, frozenset):
            hints = inner if kind is tuple and ... not in inner else inner[:1] * len(value)
            items = [decode(own, item, base) for own, item in zip(hints, value, strict=True)]
            return items if kind is Sequence else kind(items)
        case _ if kind in (Union, UnionType):
            for option in inner:
                with suppress(TypeError):
                    return decode(option, value, base)
    raise TypeError(f"expected {hint}")
