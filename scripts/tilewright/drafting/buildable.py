"""Refuses a kernel whose own text the host's compiler can't build, as `run` would find later."""

import re
import tempfile
from pathlib import Path

from tilewright.diagnostics import KernelError, Position, ToolError
from tilewright.drafting.attempts import Attempt
from tilewright.emulator.executor import KERNEL_FLAGS, host_source
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.clang_errors import BrokenSource
from tilewright.frontend.parse import Parsed
from tilewright.frontend.refusal import refusal
from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.errors import CompileError, Timeout
from tilewright.workers.time_limits import run_within
from tilewright.workers.toolchain import cxx_command, native_macros

_PLACE = re.compile(r"(?:^|from )([^:\n]+):(\d+)[:,](?:(\d+):)?", re.MULTILINE)
_ERROR = re.compile(r"^.*\berror: (.*)", re.MULTILINE)
_HINT = "Variants are checked against that build. Write this line in another way, or set CXX."


def checked(attempt: Attempt) -> Attempt:
    """With no compiler, a source can still be inspected, but not run."""
    finding, flags = attempt.finding, attempt.flags
    if not isinstance(parsed := finding.outcome, Parsed) or not _has_a_compiler():
        return attempt
    language = parsed.kernel.language
    assert language != "generated"
    named = finding.source, parsed.entry, language
    try:
        _check_syntax(Original(*named, flags.include, flags.define, parsed.adapter))
    except KernelError as error:
        return attempt.refused(error)
    except CompileError as error:
        return attempt.refused(_refusal(str(error), parsed, finding.position))
    return attempt


def _has_a_compiler() -> bool:
    try:
        return bool(native_macros(cxx_command()))
    except ToolError:
        return False


def _check_syntax(original: Original) -> None:
    text = host_source(original.text(), original.kernel_expression)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="surrogateescape") as file:
        print(text, file=file, flush=True)
        command = [*cxx_command(), *KERNEL_FLAGS, "-fsyntax-only", "-x", "c++", file.name]
        try:
            status, log = run_within(command, COMPILE_SECONDS, {"LC_ALL": "C"})
        except Timeout as error:
            raise CompileError(f"the compiler was {error}") from None
    if status:
        raise CompileError(log.decode(errors="replace"))


def _refusal(log: str, parsed: Parsed, kernel: Position) -> KernelError:
    """At the first error, or at the user's line that led to it."""
    first = _ERROR.search(log)
    files = {file.name: file for file in reversed(parsed.dependencies)}
    places = [*_PLACE.findall(first[0]), *_PLACE.findall(log)] if first else []
    own = (
        Position(str(files[Path(name).name]), int(line), int(column or 1))
        for name, line, column in places
        if Path(name).name in files
    )
    message = first[1] if first else log.strip().partition("\n")[0]
    cause = f"the host's C++ compiler can't build the kernel as written: {message}"
    return refusal(cause, next(own, kernel), _HINT, BrokenSource)
