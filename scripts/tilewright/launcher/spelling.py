"""Users' names and text, made safe for C, C++ and Make."""

import re
from collections.abc import Container, Iterable

from tilewright.emit.names import c_name

# The header is also read as C, after whatever the user's program has included.
_RESERVED_IN_C = ("restrict", "typeof", "EOF", "I", "complex", "stderr", "stdin", "stdout")


def identifier(text: str) -> str:
    """`Xeon(R) 8488C` becomes `Xeon_R_8488C`."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", text))
    return name if name[:1].isalpha() else f"k{name}"


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def variable_names(names: Iterable[str], ours: Iterable[str]) -> dict[str, str]:
    """Each name stays as it is, unless the language or the code around it needs that name."""
    spellings = {name: c_name(name) for name in names}
    reserved = {*_RESERVED_IN_C, *ours}
    for name, spelling in spellings.items():
        wish = f"own_{spelling}" if spelling.startswith("tw_") else spelling
        if wish != spelling or spelling in reserved:
            spellings[name] = unused(wish, reserved.union(spellings.values()))
    return spellings


def string_literal(text: str) -> str:
    """Also safe inside a `//` comment: it has no line break, and doesn't end in a backslash."""

    def spell(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"

    return '"' + "".join(map(spell, text.encode(errors="surrogateescape"))) + '"'


def integer_literal(value: int) -> str:
    if value == -(2**63):
        return f"({value + 1} - 1)"  # C has no negative literals, and 2^63 is too large to negate
    return f"{value}u" if value >= 2**63 else str(value)
