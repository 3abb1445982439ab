"""The macros of C's, C++'s and the CUDA toolkit's headers, which we don't read.

Each one that a CUDA text asks about is hidden at its start, and comes back at an `#include` that
would define it. So it is not there before that line, or if the line's branch is not taken.
The system's compiler tells what its own headers define, as it does for nvcc.
"""

import re
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache

from tilewright.diagnostics import ToolError
from tilewright.preprocessor.directives import (
    blank_comments,
    directives_in,
    tested_names,
    with_expansions,
    words_in,
)
from tilewright.preprocessor.headers import is_of_system
from tilewright.preprocessor.predefined import (
    DEFAULT_ARCHITECTURE,
    macros_of_header,
    needs_header,
    predefined_macros,
)
from tilewright.workers.toolchain import cxx_command

Macros = Mapping[str, str | None]  # what follows each name in its `#define`; None if ours has it

# nvcc includes these before any source, through cuda_runtime.h.
_IMPLIED = ("limits.h", "stdlib.h", "string.h", "time.h", "stdio.h", "ctype.h", "cmath", "utility")
# Not the compiler's own, and not those that stand for functions, such as `assert`.
_LIBRARY_NAME = re.compile(r"_?[A-Z]\w*")
_ASSERT_HEADER = re.compile(r"assert\.h|(cuda/std/)?cassert")
_UNLESS_DEBUGGING = """#ifdef TW_HID_assert
#undef TW_HID_assert
#pragma pop_macro("assert")
#endif
#ifdef NDEBUG
#define TW_HID_assert
#pragma push_macro("assert")
#undef assert
#define assert(...) ((void)0)
#endif
"""


@dataclass(frozen=True)
class LibraryMacros:
    at_start: str  # directives, to go after our own headers
    at_include: Mapping[str, str]  # by header, for those that bring any


def at_assert_header(header: str) -> str:
    """Each time that it is included, `NDEBUG` decides anew what `assert` is."""
    return _UNLESS_DEBUGGING if _ASSERT_HEADER.fullmatch(header) else ""


def library_macros(text: str, given: Collection[str]) -> LibraryMacros:
    """`text` is all of the user's: macros, source and headers. `given` are the config's macros."""
    text = blank_comments(text)
    directives = list(directives_in(text))
    headers = sorted({h[1:-1] for it in directives if it.kind == "include" for h in it.headers})
    settled = {*given, *predefined_macros("cuda", DEFAULT_ARCHITECTURE)}
    tested, used = tested_names(directives) - settled, words_in(text) - settled
    asked = set(filter(_LIBRARY_NAME.fullmatch, tested))
    implied = _defined_by((), asked)
    # One question about all the headers spares most texts a question about each.
    asked &= _defined_by(headers, asked).keys() - implied.keys()
    hidden, at_include = asked | set(filter(needs_header, tested)), {}
    for header in headers:
        if macros := {**macros_of_header(header, tested, used), **_defined_by([header], asked)}:
            awaited = sorted(hidden & macros.keys())
            at_include[header] = "".join(map(_brought_back, awaited)) + _unless_defined(macros)
    at_start = "".join(map(_hidden, sorted(hidden))) + _unless_defined(implied)
    return LibraryMacros(at_start, at_include)


def _hidden(name: str) -> str:
    return f'#pragma push_macro("{name}")\n#undef {name}\n#define TW_HID_{name}\n'


def _brought_back(name: str) -> str:
    """Only once, as a header has a guard."""
    return f'#ifdef TW_HID_{name}\n#undef TW_HID_{name}\n#pragma pop_macro("{name}")\n#endif\n'


def _unless_defined(macros: Macros) -> str:
    return "".join(
        f"#ifndef {name}\n#define {name}{rest}\n#endif\n"
        for name, rest in sorted(macros.items())
        if rest is not None
    )


def _defined_by(headers: Collection[str], names: set[str]) -> Macros:
    """Those of `names` that the headers define, and all that they are made of."""
    macros = _all_of(tuple(filter(is_of_system, headers))) if names else {}
    if not (found := names & macros.keys()):
        return {}
    bodies = {name: words_in(rest) & macros.keys() for name, rest in macros.items()}
    return {name: macros[name] for name in with_expansions(found, bodies)}


@cache
def _all_of(headers: tuple[str, ...]) -> dict[str, str]:
    """With no compiler, a source can still be inspected, but not run."""
    lines = (f"#if __has_include(<{it}>)\n#include <{it}>\n#endif\n" for it in _IMPLIED + headers)
    try:
        command = [*cxx_command(), "-std=gnu++17", "-E", "-dM", "-w", "-x", "c++", "-"]
    except ToolError:
        return {}
    done = subprocess.run(command, input="".join(lines), capture_output=True, encoding="latin-1")
    return dict(re.findall(r"(?m)^#define (\w+)(.*)", done.stdout))
