"""Builds a user's text so that the lanes of a warp can run in lockstep, if it may rely on that.

Generated code never gets this: it must say where its lanes wait. See `native/lockstep.cpp`.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from tilewright.workers.toolchain import cxx_command, native_macros

_FILE = re.compile(r'^#(?:line)? \d+ "(.*)".*$', re.MULTILINE)
_VOLATILE = re.compile(r"\bvolatile\b")
_ASKS_FOR_LANES = re.compile(
    r"\b(__(shfl(_up|_down|_xor)?|ballot|any|all|activemask)|coalesced_threads)\b"
)
# A loop without a test may jump back from several places, and would then seem to be several loops.
_NO_TEST = re.compile(r"(\bwhile ?\( ?)(?:true|1)(?= ?\))|(; ?)(?=; ?\))")
_ALWAYS = "__builtin_is_constant_evaluated() || tw_lane() < 32"
# Unoptimised code lies in the order of its source, and each call has a frame.
_FLAGS = ("-O0", "-fno-omit-frame-pointer")
_ROUGH_FLAGS = ("-O2", "-fno-sanitize=alignment")
_FOR_GCC = ("-fsanitize-coverage=trace-pc", "--param=tsan-distinguish-volatile=1")
_FOR_CLANG = ("-fsanitize-coverage=trace-pc,no-prune", "-mllvm", "-tsan-distinguish-volatile")


def built_for_lockstep(
    text: str, build: Callable[[str, Sequence[str]], Path], *, is_rough: bool = False
) -> Path | None:
    """`build` makes a watched library of a text, with more flags. None, if that is not needed.

    A rough build is many times faster, as it follows no paths: the lanes that wait go together.
    """
    own = _users_part(text)
    asks_for_lanes = _ASKS_FOR_LANES.search(own)
    if not asks_for_lanes and not _VOLATILE.search(own):
        return None
    is_clang = "__clang__" in native_macros(cxx_command())
    tested = _NO_TEST.sub(rf"\1\2{_ALWAYS}", text)
    of_paths, *of_volatile = _FOR_CLANG if is_clang else _FOR_GCC
    library = build(tested, [*(_ROUGH_FLAGS if is_rough else (*_FLAGS, of_paths)), *of_volatile])
    # Often the word only qualifies the target of an atomic, or an array that is read.
    return library if asks_for_lanes or b"volatile_write" in library.read_bytes() else None


def _users_part(text: str) -> str:
    """Generated code names no file."""
    pieces = _FILE.split(text)
    parts = zip(pieces[1::2], pieces[2::2], strict=True)
    return "".join(part for file, part in parts if Path(file).name not in _own_headers())


@cache
def _own_headers() -> set[str]:
    return {header.name for header in Path(__file__).parents[1].rglob("*.h")}
