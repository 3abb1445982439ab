"""Which names are safe for a variable in emitted C++ and CUDA."""

import re

from tilewright.ir.functions import FUNCTIONS

_RESERVED_WORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq
    threadIdx blockIdx blockDim gridDim warpSize dim3 launch tw std size_t
    NULL NAN INFINITY EOF errno assert linux unix stdin stdout stderr
"""
_RESERVED = frozenset(
    {*_RESERVED_WORDS.split(), *FUNCTIONS, *(f"{function}f" for function in FUNCTIONS)}
)
_RESERVED_FORM = re.compile(
    r"(make_)?(u?(char|short|int|long|longlong)|float|double)[1-4]|atomic[A-Z][A-Za-z]*"
    r"|M_(PI|E|LN2|LN10|SQRT2)|(U?INT|FLT|DBL)_(MAX|MIN|EPSILON)"
)


def is_reserved(name: str) -> bool:
    return name in _RESERVED or bool(_RESERVED_FORM.fullmatch(name))


def as_identifier(text: str) -> str:
    """In ASCII, and without the prefixes that compilers and our headers keep for themselves."""
    stem = re.sub(r"[\W_]+", "_", text, flags=re.ASCII).strip("_")
    is_safe = stem[:1].isalpha() and not f"{stem}_".lower().startswith("tw_")
    return stem if is_safe else f"v_{stem}".rstrip("_")
