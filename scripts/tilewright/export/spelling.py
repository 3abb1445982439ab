"""Users' names and text, made safe for C, C++ and Make."""

import re
from collections.abc import Container, Iterable

# Keywords of C and C++, and macros that compilers or common headers define.
_RESERVED = frozenset(
    re.split(
        r"\s+",
        """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
        char16_t char32_t class compl concept const consteval constexpr constinit const_cast
        continue co_await co_return co_yield decltype default delete do double dynamic_cast else
        enum explicit export extern false float for friend goto if inline int long mutable
        namespace new noexcept not not_eq nullptr operator or or_eq private protected public
        register reinterpret_cast requires restrict return short signed sizeof static
        static_assert static_cast struct switch template this thread_local throw true try typedef
        typeid typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq
        EOF I NULL complex errno linux stderr stdin stdout unix""",
    )
)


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
    spellings = {name: name for name in names}
    reserved = _RESERVED.union(ours)
    for name in spellings:
        if name in reserved:
            spellings[name] = unused(name, reserved.union(spellings.values()))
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
