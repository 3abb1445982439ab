"""Finds the C++ compiler, and says what it lacks."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from functools import cache
from itertools import takewhile
from pathlib import Path

from tilewright.diagnostics import ToolError
from tilewright.shortages import require_room_to_build

Command = tuple[str, ...]

_OPENMP_PROBE = "#include <omp.h>\nint threads() { return omp_get_max_threads(); }\n"


def cxx_command() -> Command:
    """`$CXX`, which may carry arguments, or else `c++`."""
    setting = os.environ.get("CXX", "").strip() or "c++"
    try:
        executable, *arguments = [setting] if shutil.which(setting) else shlex.split(setting)
    except ValueError as error:
        raise ToolError(f"CXX is not a command: {error}") from None
    found = shutil.which(executable)
    if found is None:
        raise ToolError(
            f"the C++ compiler `{executable}` was not found",
            hint="Install g++ or clang++, or name one in the CXX environment variable.",
        )
    return (found, *arguments)


@cache
def native_macros(command: Command) -> str:
    """What the compiler predefines for this processor: its version and the instruction sets."""
    done = _compile(command, "", "-march=native", "-dM", "-E")
    if done.returncode or "__cplusplus" not in done.stdout:
        raise ToolError(
            f"`{shlex.join(command)}` does not work as a C++ compiler for this processor",
            hint=done.stderr.strip(),
        )
    return done.stdout


@cache
def system_header_folders() -> tuple[Path, ...]:
    """Where the compiler finds C's and C++'s headers. There are none without a compiler."""
    try:
        said = _compile(cxx_command(), "", "-E", "-v").stderr
    except ToolError:
        return ()
    listed = said.partition("#include <...>")[2].splitlines()[1:]
    return tuple(Path(line.strip()).resolve() for line in takewhile(_is_indented, listed))


def _is_indented(line: str) -> bool:
    return line.startswith(" ")


def cxx_name() -> str:
    """The compiler and its version, for people."""
    macros = native_macros(cxx_command())
    version = macros.partition('#define __VERSION__ "')[2].partition('"')[0]
    return version if "__clang__" in macros else f"GCC {version}"


def cxx_identity() -> str:
    """Changes when the compiler or the processor's instruction sets do, not its path."""
    command = cxx_command()
    macros = sorted(native_macros(command).splitlines())
    lines = [os.path.realpath(command[0]), *command[1:], *macros]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


@cache
def require_openmp(command: Command) -> None:
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder) / "probe.so")
        done = _compile(command, _OPENMP_PROBE, "-fopenmp", "-fPIC", "-shared", "-o", library)
    if done.returncode:
        require_room_to_build(done.stderr, Path(folder).parent)
        raise ToolError(
            f"`{shlex.join(command)}` can't build with OpenMP: {done.stderr.strip()}",
            hint="Install its OpenMP library (libomp for clang++), or set CXX to g++.",
        )


def _compile(command: Command, text: str, *flags: str) -> subprocess.CompletedProcess[str]:
    arguments = [*command, "-x", "c++", "-", *flags]
    try:
        return subprocess.run(
            arguments, input=text, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise ToolError(f"the C++ compiler `{command[0]}` can't be run: {error}") from None
