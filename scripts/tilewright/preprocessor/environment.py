"""Makes any compiler's predefined macros look to a text as the target's own compiler's do.

Clang reads a kernel, and g++ or NVRTC builds its reference. Each has macros that nvcc or an OpenCL
compiler lacks, and lacks some of theirs. Only the names that the text asks about are put right,
which keeps an exported source short and leaves the compiler's own headers working.
"""

import re
from collections.abc import Mapping

from tilewright.preprocessor.directives import (
    PASTE,
    blank_comments,
    directives_in,
    tested_names,
    words_in,
)
from tilewright.preprocessor.predefined import (
    ARCHITECTURE_MACROS,
    Language,
    is_foreign,
    predefined_macros,
)

Corrections = Mapping[str, str | None]  # what follows each name in its `#define`; None unsets it

# NVRTC won't let these change, or what follows the text needs them, so they get other names.
_LOCKED = re.compile(
    r"\b(__(cplusplus|EXCEPTIONS|RTTI|BASE_FILE__|(cpp_|has_|STDC|GXX_|EDG_)\w+)|_BOOL|_WCHAR_T)\b"
)
_TEST_FOR_DEFINITION = re.compile(r"(?:\bdefined[\s(]*|#[ \t]*(?:el)?ifn?def\s+)\w+")


def definitions(define: Mapping[str, str]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in define.items())


def macro_names(define: Mapping[str, str]) -> set[str]:
    """A key may have parameters, as in `SQUARE(x)`."""
    return {head.partition("(")[0] for head in define}


def corrections(text: str, language: Language, architecture: int) -> Corrections:
    """`text` is all of the user's: macros, source and headers."""
    text = blank_comments(text)
    tested = tested_names(list(directives_in(text)))
    # A plain name, such as `linux`, may be a variable in a kernel written for NVRTC.
    used = {word for word in words_in(text) if word.startswith(("_", "CUDA", "CL_", "cl_"))}
    found: dict[str, str | None] = {
        name: None for name in sorted(tested) if is_foreign(name, language)
    }
    for head, value in predefined_macros(language, architecture).items():
        name = head.partition("(")[0]
        if name in tested or name in used or (PASTE in tested and name.startswith("_")):
            found[name] = f"{head.removeprefix(name)} {value}"
    return found


def as_directives(changes: Corrections) -> str:
    return "".join(
        f"#undef {name}\n" + ("" if rest is None else f"#define {name}{rest}\n")
        for name, rest in changes.items()
    )


def as_target_sees(text: str, language: Language, architecture: int) -> str:
    """The text for g++, NVRTC or nvcc, to go after our own headers."""

    def respelt(text: str) -> str:
        return _LOCKED.sub(lambda name: f"TW{name[0]}" if name[0] in changes else name[0], text)

    changes = corrections(text, language, architecture)
    return respelt(as_directives(changes) + text)


def tests_architecture(text: str) -> bool:
    """Whether another architecture may give another kernel. `#ifdef __CUDA_ARCH__` can't."""
    words = words_in(_TEST_FOR_DEFINITION.sub(" ", blank_comments(text)))
    pieces = {word for word in words if len(word) > 3 and PASTE in words}
    return any(
        name in words or any(name.startswith(piece) for piece in pieces)
        for name in ARCHITECTURE_MACROS
    )
