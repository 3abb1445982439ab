"""Expands the macros of an OpenCL text, with the preprocessor of the system's compiler."""

import re

from tilewright.emulator.usertext.macros import expanded
from tilewright.preprocessor.environment import as_target_sees
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE, predefined_macros
from tilewright.preprocessor.translation import CLANG_HEADERS, OWN_HEADERS

_START = "tw_start_of_text"
# The preprocessor expands no macros in a pragma that it doesn't know.
_UNROLL = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(unroll\b(?:\\\n|.)*)", re.MULTILINE)
_PRAGMAS = "#define TW_QUOTED(text) _Pragma(#text)\n#define TW_PRAGMA(text) TW_QUOTED(text)\n"
# C's `#if` needs numbers for these. In code they are `bool`s, as `(int2)true` sets all bits.
_TRUTHS = {"true": f"0x{1:030}", "false": f"0x{0:030}"}
_LINE_MARKER = re.compile(r'^# (\d+) ("(?:\\.|[^"\\])*").*', re.MULTILINE)


def preprocessed(text: str) -> str:
    """`text` has its headers inlined. Of the directives, `#line` and `#pragma` remain."""
    text = as_target_sees(_UNROLL.sub(r"TW_PRAGMA(\1)", text), "opencl", DEFAULT_ARCHITECTURE)
    macros = predefined_macros("opencl", DEFAULT_ARCHITECTURE) | _TRUTHS
    flags = ["-x", "c", "-std=c99", *(f"-D{name}={value}" for name, value in macros.items())]
    flags += [f"-I{CLANG_HEADERS}", "-imacros", str(OWN_HEADERS / "tilewright_opencl.h")]
    text = expanded(f"{_PRAGMAS}{_START}\n{text}\n", *flags).partition(_START)[2]
    for word, number in _TRUTHS.items():
        text = text.replace(number, word)
    return _LINE_MARKER.sub(r"#line \1 \2", text).lstrip()
