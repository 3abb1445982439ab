"""Records as JSON files. A record is a frozen dataclass, and is checked against its annotations.

A `Path` is stored relative to a base folder, so that no record holds an absolute one.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from tilewright.records.files import write_text
from tilewright.records.places import located, relative

_hints = cache(get_type_hints)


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
        case list() if kind in (Sequence, list, tuple):
            hints = inner if kind is tuple and ... not in inner else inner[:1] * len(value)
            items = [decode(own, item, base) for own, item in zip(hints, value, strict=True)]
            return tuple(items) if kind is tuple else items
        case _ if kind in (Union, UnionType):
            for option in inner:
                with suppress(TypeError):
                    return decode(option, value, base)
    raise TypeError(f"expected {hint}")
