"""Finds a program's host function and parses it.

The file is read twice: with the system's headers for the host function, as the host's compiler sees
it, and without them for the kernels, which so come out just as they do on their own.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from tilewright.diagnostics import KernelError
from tilewright.frontend.host.view import is_for_host
from tilewright.frontend.parse import Parsed, SourceFile
from tilewright.frontend.programs.addresses import WHERE_TO_CUT
from tilewright.frontend.programs.kernels import Kernels
from tilewright.frontend.programs.lower import lower_program
from tilewright.frontend.refusal import refusal
from tilewright.frontend.syntax.tree import Node
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE
from tilewright.preprocessor.translation import Request


def parse_program(
    source: Path,
    entry: str | None,
    include: Sequence[Path] = (),
    define: Mapping[str, str] | None = None,
    architecture: int = DEFAULT_ARCHITECTURE,
    kernel_sources: Sequence[Path] = (),
) -> Parsed:
    """Raises KernelError, with the place and the cause, for host code that can't be followed."""
    files = [
        SourceFile(it, include, define or {}, architecture) for it in (source, *kernel_sources)
    ]
    return HostFile(Kernels(files)).parse(entry)


def _for_host_code(error: KernelError) -> KernelError:
    """What to do about a name that Tilewright's headers lack."""
    lacking = re.search(
        r"(?:in a kernel, the \w+'s |'(?=cu[a-z]+[A-Z]|MPI_|nccl))[`']?([\w:]+)", error.cause
    )
    if not lacking or not error.position:
        return error
    return refusal(f"`{lacking[1]}` in a program is not supported", error.position, WHERE_TO_CUT)


class _HostNode(Node):
    @cached_property
    def is_ours(self) -> bool:
        return self.position.line == 0 or bool(self.cursor.location.is_in_system_header)


class HostFile(SourceFile):
    """Its `kernels` are the host functions."""

    NOUN = "host function"

    def __init__(self, launchable: Kernels, instances: Sequence[str] = ()) -> None:
        self._launchable, own = launchable, launchable.files[0]
        super().__init__(own.path, own._include, own._define, own._architecture, instances)

    def with_instances(self, entries: Sequence[str]) -> "HostFile":
        return HostFile(self._launchable, entries)

    def _adjusted(self, request: Request) -> Request:
        return replace(request, with_host_code=True, host_prelude=self._launchable.prototypes())

    def _root_of(self, cursor: Any) -> Node:
        return _HostNode(cursor, {})

    def _is_entry(self, function: Node) -> bool:
        return is_for_host(function)

    def _lower(self, entry: str, function: Node, with_body: bool) -> Parsed:
        try:
            self._check(entry, function, with_body)
        except KernelError as error:
            raise _for_host_code(error) from None
        found, launched = lower_program(function, self._contraction, self._launchable)
        parsed, files = self._parsed(entry, found), (self, *self._launchable.files)
        return replace(
            parsed,
            dependencies=tuple(dict.fromkeys(path for file in files for path in file.files)),
            missed=tuple(dict.fromkeys(path for file in files for path in file.missed)),
            tests_architecture=any(file.tests_architecture for file in files),
            launched=launched,
        )

    def _not_found(self, wanted: str, names: list[str]) -> KernelError:
        for _, kernel in self._launchable.files[0].named(wanted):
            hint = "Give it a `launch`, or name the host function that launches it as `entry`."
            return refusal(f"`{wanted}` is a kernel, not a host function", kernel.position, hint)
        is_in_text = re.search(rf"\b{re.escape(wanted)}\b".encode(), self.text)
        if self.errors.found and is_in_text:  # an error may have hidden it
            return self.errors.refusal(self.errors.found[0])
        kernels = [name for name, _ in self._launchable.files[0].kernels]
        hint = "A program's `entry` is a function outside any class that launches kernels."
        for nearest in get_close_matches(wanted, names + kernels, n=1):
            hint = f"Is it `{nearest}`?" + " That kernel needs a `launch`." * (nearest in kernels)
        return KernelError(f"{self.path} has no host function `{wanted}`", hint=hint)
