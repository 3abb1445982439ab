"""A YAML file as lists, dicts and text, with the place of each value.

Scalars stay text, for the model to read: YAML's own guesses would make `1e6` a string, `010` eight
and an array named `on` a boolean.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from tilewright.diagnostics import ConfigError, Position, UserError

MAX_BYTES = 1 << 20
MAX_DEPTH = 16
MAX_VALUES = 200_000  # with aliases expanded

Key = tuple[str | int, ...]


@dataclass(frozen=True)
class Document:
    path: Path
    content: Any
    marks: dict[Key, yaml.Mark]
    plain: dict[Key, str]  # the scalars that have no quotes, as they are written

    def error(self, key: Key, cause: str, hint: str = "") -> ConfigError:
        """An error at `key`, or at the nearest key above it that the file has."""
        above = (key[:length] for length in range(len(key), -1, -1))
        mark = next(self.marks[prefix] for prefix in above if prefix in self.marks)
        name = ".".join(part for part in key if isinstance(part, str))
        return _error_at(self.path, mark, f"{name}: {cause}" if name else cause, hint)

    def locate(self, key: Key, error: UserError) -> ConfigError:
        """The same error, at `key`."""
        return self.error(key, error.cause, hint=str(error).removeprefix(error.cause).strip())

    @contextmanager
    def at(self, *key: str | int) -> Iterator[None]:
        """Gives each mistake in the block that place."""
        try:
            yield
        except ConfigError as error:
            raise self.locate(key, error) from None


def _error_at(path: Path, mark: Any, cause: str, hint: str = "") -> ConfigError:
    line = mark.buffer.splitlines()[mark.line]
    place = Position(str(path), mark.line + 1, mark.column + 1)
    return ConfigError(cause, place, source_line=line, hint=hint)


def _spacing_hint(mark: Any) -> str:
    """A no-break space can't be seen, and YAML stumbles only on a later line."""
    lines = enumerate(mark.buffer.splitlines()[: mark.line + 1], 1)
    if found := [number for number, line in lines if "\N{NO-BREAK SPACE}" in line]:
        return f"Line {found[-1]} has a no-break space, as web pages do. Type a plain one."
    return "Indent with plain spaces, not tabs, and put one after each colon."


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"the config {path} can't be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"the config {path} is over the limit of {MAX_BYTES >> 20} MiB")
    reader = _Reader(path)
    try:
        reader.check_depth(data)
        root = yaml.compose(data, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        mark = error.problem_mark
        raise _error_at(path, mark, f"not valid YAML: {cause}", _spacing_hint(mark)) from None
    except yaml.reader.ReaderError as error:
        place = Position(str(path), data.count(b"\n", 0, error.position) + 1, 1)
        raise ConfigError(f"this is not UTF-8 text: {error.reason}", place) from None
    if root is None:
        raise ConfigError(f"the config {path} is empty", hint="`tilewright init FILE` writes one.")
    reader.marks[()] = root.start_mark
    return Document(path, reader.convert(root, ()), reader.marks, reader.plain)


@dataclass
class _Reader:
    path: Path
    marks: dict[Key, yaml.Mark] = field(default_factory=dict)
    plain: dict[Key, str] = field(default_factory=dict)
    visited: int = 0

    def refuse(self, where: Any, cause: str) -> ConfigError:
        return _error_at(self.path, where.start_mark, cause)

    def check_depth(self, data: bytes) -> None:
        """PyYAML composes by recursion, so depth is checked on its events first."""
        depth = 0
        for event in yaml.parse(data, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self.check_limits(event, depth)

    def check_limits(self, where: Any, depth: int) -> None:
        if depth > MAX_DEPTH or self.visited > MAX_VALUES:
            cause = f"the limits are {MAX_DEPTH} levels of nesting and {MAX_VALUES} values"
            raise self.refuse(where, f"the config is too large: {cause}")

    def convert(self, node: yaml.Node, key: Key, depth: int = 0) -> Any:
        self.visited += 1
        self.check_limits(node, depth)
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, key, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.marks[(*key, index)] = item.start_mark
            return [self.convert(item, (*key, i), depth + 1) for i, item in enumerate(node.value)]
        self.plain.pop(key, None)  # that of a merged mapping, which this one replaces
        if isinstance(node, yaml.ScalarNode) and node.style is None:
            self.plain[key] = node.value
        return None if node.tag.endswith(":null") else node.value

    def mapping(self, node: yaml.MappingNode, key: Key, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for name, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if not isinstance(name, yaml.ScalarNode):
                raise self.refuse(name, "a key must be a plain name")
            if name.value.isdigit() and value.tag.endswith(":null"):
                raise self.refuse(name, "a comma ends a value: write 1000.5, with no comma")
            if name.value == "<<":
                bases = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for base in reversed(bases):  # so that the first one's values and places remain
                    if not isinstance(base, yaml.MappingNode):
                        raise self.refuse(name, "`<<` can only merge mappings")
                    merged |= self.convert(base, key, depth)
                continue
            if name.value in own:
                first = self.marks[(*key, name.value)].line + 1
                raise self.refuse(name, f"`{name.value}` is given twice, first on line {first}")
            self.marks[(*key, name.value)] = name.start_mark
            own[name.value] = self.convert(value, (*key, name.value), depth)
        return merged | own
