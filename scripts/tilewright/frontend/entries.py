"""An `entry` names a kernel: `ns::k`, `k<float, 4>`, or with its types `k(float *, int)`."""

import re
from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    arguments: str  # of a template, in their angles
    parameters: str  # the types that pick an overload, in their parentheses


def split(entry: str) -> Entry:
    entry = entry.strip()
    name = re.split("[<(]", entry, maxsplit=1)[0]
    rest = entry[len(name) :]
    start = _last_group(rest) if rest.endswith(")") else len(rest)
    return Entry(name.strip(), rest[:start].strip(), rest[start:])


def as_expression(entry: str) -> str:
    """C++ that can be called, and whose address can be taken."""
    name, arguments, parameters = split(entry)
    if not parameters:
        return entry
    return f"(*static_cast<void (*){parameters}>(&{name}{arguments}))"


def _last_group(text: str) -> int:
    """Where the parenthesis at the end of the text opens."""
    depth = 0
    for at in reversed(range(len(text))):
        depth += (text[at] == ")") - (text[at] == "(")
        if not depth:
            return at
    return len(text)
