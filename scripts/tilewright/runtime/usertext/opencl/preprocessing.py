"""Expands the macros of an OpenCL text, with the preprocessor of the system's compiler."""

import re
import subprocess

from tilewright.preprocessor.environment import as_target_sees
from tilewright.preprocessor.translation import CLANG_HEADERS, OWN_HEADERS
from tilewright.runtime.errors import CompileError
from tilewright.targets.predefined import DEFAULT_ARCHITECTURE, predefined_macros
from tilewright.targets.toolchain import cxx_command

_START = "tw_start_of_text"
# The preprocessor expands no macros in a pragma that it doesn't know.
_UNROLL = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(unroll\b(?:\\\n|.)*)", re.MULTILINE)
_PRAGMAS = "#define TW_QUOTED(text) _Pragma(#text)\n#define TW_PRAGMA(text) TW_QUOTED(text)\n"
_LINE_MARKER = re.compile(r'^# (\d+) ("(?:\\.|[^"\\])*").*', re.MULTILINE)


def preprocessed(text: str) -> str:
    """`text` has its headers inlined. Of the directives, `#line` and `#pragma` remain."""
    text = as_target_sees(_UNROLL.sub(r"TW_PRAGMA(\1)", text), "opencl", DEFAULT_ARCHITECTURE)
    macros = predefined_macros("opencl", DEFAULT_ARCHITECTURE)
    arguments = [*cxx_command(), "-E", "-x", "c", "-std=c99", "-undef", "-nostdinc", "-w"]
    arguments += [f"-D{name}={value}" for name, value in macros.items()]
    arguments += [f"-I{CLANG_HEADERS}", "-imacros", str(OWN_HEADERS / "tilewright_opencl.h"), "-"]
    source = f"{_PRAGMAS}{_START}\n{text}\n".encode()
    done = subprocess.run(arguments, input=source, capture_output=True)
    if done.returncode:
        raise CompileError(done.stderr.decode(errors="replace").strip())
    expanded = done.stdout.decode(errors="replace").partition(_START)[2]
    return _LINE_MARKER.sub(r"#line \1 \2", expanded).lstrip()
