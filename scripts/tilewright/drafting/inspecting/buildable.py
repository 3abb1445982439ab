"""Refuses a kernel whose own text the host's compiler can't build, as `run` would find later."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.diagnostics import KernelError, Position, ToolError, internal_error
from tilewright.drafting.inspecting.attempts import Attempt, KernelKey
from tilewright.emulator.executor import KERNEL_FLAGS, host_source, library_flags
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.clang_errors import BrokenSource
from tilewright.frontend.parse import Parsed
from tilewright.frontend.refusal import refusal
from tilewright.preprocessor.sources import language_of
from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.errors import CompileError, Timeout
from tilewright.workers.time_limits import run_within
from tilewright.workers.toolchain import cxx_command, native_macros

_PLACE = re.compile(r"(?:^|from )([^:\n]+):(\d+)[:,](?:(\d+):)?", re.MULTILINE)
_ERROR = re.compile(r"^.*\berror: (.*)", re.MULTILINE)
_HINT = "Variants are checked against that build. Write this line in another way, or set CXX."
# A kernel's text takes time by the length of its file, so all but a few of a file's go together.
_ALONE = 3


@dataclass(frozen=True)
class _Kernel:
    key: KernelKey
    attempt: Attempt
    parsed: Parsed

    @property
    def original(self) -> Original:
        source, flags = self.attempt.finding.source, self.attempt.flags
        named = source, self.parsed.entry, language_of(source)
        return Original(*named, flags.include, flags.define, self.parsed.adapter)


def checked(attempts: Mapping[KernelKey, Attempt]) -> dict[KernelKey, Attempt]:
    """For the kernels of one source. With no compiler, it can still be inspected, but not run."""
    groups = defaultdict(list)
    for key, attempt in attempts.items():
        if isinstance(parsed := attempt.finding.outcome, Parsed) and _has_a_compiler():
            groups[attempt.flags].append(_Kernel(key, attempt, parsed))
    refused: dict[KernelKey, Attempt] = {}
    for kernels in groups.values():
        kernels.sort(key=lambda kernel: not kernel.parsed.adapter)
        for some in [*([it] for it in kernels[:_ALONE]), kernels[_ALONE:]]:
            refused |= dict(_refused(some))
    return {**attempts, **refused}


def _refused(kernels: Sequence[_Kernel]) -> Iterator[tuple[KernelKey, Attempt]]:
    """Several that fail together are halved, until it shows which is at fault."""
    if len(kernels) == 1 and (error := _error_of(kernels[0])):
        yield kernels[0].key, kernels[0].attempt.refused(error)
    elif len(kernels) > 1 and not _compile_together([kernel.original for kernel in kernels]):
        yield from _refused(kernels[: len(kernels) // 2])
        yield from _refused(kernels[len(kernels) // 2 :])


def _error_of(kernel: _Kernel) -> KernelError | None:
    original, position = kernel.original, kernel.attempt.finding.position
    try:
        _check_syntax(host_source(original.text(), original.kernel_expression))
    except KernelError as error:
        return error
    except CompileError as error:
        return _refusal(str(error), kernel.parsed, position)
    except Exception as error:
        return internal_error(error, position)
    return None


def _compile_together(originals: Sequence[Original]) -> bool:
    """A text keeps each kernel that its entry names."""
    plain = [replace(original, adapter=()) for original in originals]
    calls = (
        f"#undef tw_entry\n#define tw_entry tw_entry{n}{host_source('', it.kernel_expression)}"
        for n, it in enumerate(plain)
    )
    with suppress(Exception):  # which the kernel that is at fault will meet again
        text = replace(plain[0], entry=" ".join(it.entry for it in plain)).text()
        _check_syntax(host_source(text, plain[0].kernel_expression) + "".join(calls))
        return True
    return False


def _has_a_compiler() -> bool:
    try:
        return bool(native_macros(cxx_command()))
    except ToolError:
        return False


def _check_syntax(text: str) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="surrogateescape") as file:
        print(text, file=file, flush=True)
        command = [*cxx_command(), *KERNEL_FLAGS, "-fsyntax-only", "-x", "c++", file.name]
        command += library_flags(text)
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
