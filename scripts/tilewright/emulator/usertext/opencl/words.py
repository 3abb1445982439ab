"""The words that OpenCL C and CUDA C++ spell differently, or that only one of them reserves."""

from collections.abc import Iterator, Sequence
from itertools import groupby

_ONLY_RESERVED_IN_CXX = (
    "new delete this class template typename namespace using operator public protected friend "
    "virtual try catch throw explicit export mutable and or not xor and_eq or_eq not_eq xor_eq "
    "bitand bitor compl alignas alignof constexpr decltype noexcept nullptr static_assert typeid "
    "thread_local wchar_t char16_t char32_t const_cast static_cast dynamic_cast reinterpret_cast "
    "assert threadIdx blockIdx blockDim gridDim warpSize"
)
_SPACES = ("global", "local", "private")
_OTHERS = ("kernel", "read_only", "write_only")
_SPELLINGS = {
    **{prefix + word: "" for word in (*_SPACES, *_OTHERS) for prefix in ("", "__")},
    **dict.fromkeys(("constant", "__constant", "__const"), "const"),
    **dict.fromkeys(("register", "auto"), ""),
    **dict.fromkeys(("typeof", "__typeof"), "__typeof__"),
    "restrict": "__restrict__",
    "_Bool": "bool",
    "_Alignas": "alignas",
    "_Static_assert": "static_assert",
    **{word: f"tw_own_{word}" for word in _ONLY_RESERVED_IN_CXX.split()},
}


def renamed(word: str) -> str:
    return _SPELLINGS.get(word, word)


def respelt(tokens: Sequence[str]) -> Iterator[str]:
    """One text for each token. `__local` and `__kernel` go, for declarations.py to replace."""
    for _, found in groupby(tokens, str.isidentifier):
        run = [renamed(token) for token in found]
        for position, word in enumerate(run):
            if word == "char" and not {"signed", "unsigned"} & set(run):
                yield "signed char"
            else:
                yield "" if word == "const" and word in run[:position] else word
