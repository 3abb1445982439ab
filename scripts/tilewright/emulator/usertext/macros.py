"""Expands the macros of the user's text, with the preprocessor of the system's compiler."""

import re
import subprocess
from dataclasses import dataclass
from functools import lru_cache

from tilewright.preprocessor.directives import directives_in, macro_bodies, words_in
from tilewright.preprocessor.environment import as_target_sees
from tilewright.preprocessor.libraries import at_assert_header, library_macros
from tilewright.preprocessor.provided import OWN_HEADERS, harmful, provided_for, unaffected_by
from tilewright.workers.errors import CompileError
from tilewright.workers.toolchain import cxx_command

_START, _ENTRY = "tw_start_of_text", "tw_word_of_entry"
# The preprocessor expands no macros in a pragma that it doesn't know.
_UNROLL = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(unroll\b(?:\\\n|.)*)", re.MULTILINE)
_PRAGMAS = "#define TW_QUOTED(text) _Pragma(#text)\n#define TW_PRAGMA(text) TW_QUOTED(text)\n"
_LINE_MARKER = re.compile(r'^# (\d+) ("(?:\\.|[^"\\])*").*', re.MULTILINE)
_INCLUDE = re.compile(r"^#include <(.*)>$", re.MULTILINE)
_INCLUDED = re.compile(r'^[ \t]*#pragma tw_included "(.*)"$', re.MULTILINE)
# Each compiler has its own meaning for these, and a text may test that they are defined.
_LEFT_AS_WORDS = (
    "__host__ __device__ __global__ __shared__ __constant__ __managed__ __grid_constant__"
    " __forceinline__ __noinline__ __inline_hint__ __launch_bounds__ __align__"
    " NULL INFINITY NAN assert"
)


def expanded(text: str, *flags: str, start: str = "") -> str:
    """Of the directives, `#line` and `#pragma` remain. `start` gives only its macros."""
    text = _UNROLL.sub(r"TW_PRAGMA(\1)", text)
    command = [*cxx_command(), "-E", "-w", *flags, "-"]
    whole = f"{start}\n{_PRAGMAS}{_START}\n{text}\n"
    done = subprocess.run(command, input=whole.encode(), capture_output=True)
    if done.returncode:
        raise CompileError(done.stderr.decode(errors="replace").strip())
    text = done.stdout.decode(errors="replace").partition(_START)[2]
    return _LINE_MARKER.sub(r"#line \1 \2", text).lstrip()


@dataclass(frozen=True)
class ExpandedCuda:
    text: str
    headers: tuple[str, ...]  # that the branches taken include, and that are not the user's
    entry_macros: dict[str, str]  # as in `k<TILE>`


@lru_cache(maxsize=4)
def expanded_cuda(text: str, given: frozenset[str], entry: str, architecture: int) -> ExpandedCuda:
    """`text` has the user's headers inlined. `given` are the config's macros."""
    libraries = library_macros(text, given)
    hidden = harmful(macro_bodies(directives_in(text)).keys())

    def in_place_of(include: re.Match[str]) -> str:
        name = include[1]
        portable = (it.path for it in provided_for([name], text) if it.is_portable)
        ours = "".join(unaffected_by(hidden, f'#include "{path}"') for path in portable)
        mark = '#pragma tw_included "{}"\n'.format(re.sub(r"[^\w/.]", "_", name))
        return mark + ours + libraries.at_include.get(name, "") + at_assert_header(name)

    words = sorted(words_in(entry))
    probes = "".join(f"\n{_ENTRY} {word}" for word in words)
    whole = libraries.at_start + _INCLUDE.sub(in_place_of, text) + probes
    start = '#include "tilewright_macros.h"\n'
    start += "".join(f"#undef {it}\n#define {it} {it}\n" for it in _LEFT_AS_WORDS.split())
    flags = "-x", "c++", "-std=gnu++17", "-ffreestanding", f"-I{OWN_HEADERS}"
    result = expanded(as_target_sees(whole, "cuda", architecture), *flags, start=start)
    own, *meanings = result.split(_ENTRY)
    spelt = (" ".join(re.sub(r"(?m)^#.*", "", meaning).split()) for meaning in meanings)
    macros = {word: it for word, it in zip(words, spelt, strict=True) if it != word}
    headers = tuple(dict.fromkeys(_INCLUDED.findall(own)))
    return ExpandedCuda(_INCLUDED.sub("", own), headers, macros)
