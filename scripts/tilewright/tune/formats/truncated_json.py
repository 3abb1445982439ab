"""Reads a JSON object that may be cut short, as the file of a killed tuner is."""

import gzip
import json
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from tilewright.diagnostics import ConfigError

MAX_BYTES = 1 << 30  # unpacked

_GZIP = b"\x1f\x8b"
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def read_json(path: Path) -> tuple[Any, bool]:
    """The content, and whether it is whole. If not, its last list or object has its whole items."""
    try:
        data = _read_bytes(path)
        text = data.decode(json.detect_encoding(data), errors="replace")
        try:
            return json.loads(text), True
        except ValueError:
            if content := _beginning(text):
                return content, False
            raise
    except (OSError, ValueError, RecursionError, zlib.error) as error:
        raise ConfigError(f"{path} can't be read as JSON: {error}") from None


def _read_bytes(path: Path) -> bytes:
    data = bytearray()
    with path.open("rb") as raw, suppress(EOFError):
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
        while chunk := file.read1(1 << 20):
            data += chunk
            if len(data) > MAX_BYTES:
                raise ConfigError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB")
    return bytes(data)


def _beginning(text: str) -> dict[str, Any]:
    text = text.lstrip()
    if not text.startswith("{"):
        return {}
    outer, stop = _whole_values(text, 1)
    if len(outer) % 2 and text[stop : stop + 1] in ("{", "["):
        inner, _ = _whole_values(text, stop + 1)
        outer.append(_paired(inner) if text[stop] == "{" else inner)
    return _paired(outer)


def _whole_values(text: str, at: int) -> tuple[list[Any], int]:
    """Keys and values alike, and where the first thing that is neither starts."""
    values: list[Any] = []
    while between := _BETWEEN.match(text, at):
        try:
            value, at = _DECODER.raw_decode(text, between.end())
        except ValueError:
            return values, between.end()
        values.append(value)
    return values, at


def _paired(values: list[Any]) -> dict[str, Any]:
    return dict(zip(map(str, values[::2]), values[1::2], strict=False))
