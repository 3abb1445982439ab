"""Rows are frozen dataclasses. This turns them into plain values and back, by their annotations.

A field may be a number, text, an enum or literal of text, a tuple of one type, another row, a
mapping (stored as JSON text), or any of these or None.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

Row = TypeVar("Row")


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
