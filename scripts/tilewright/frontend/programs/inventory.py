"""Finds the host functions of a file that are worth tuning as programs, and tries each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tilewright.diagnostics import KernelError, Position, internal_error
from tilewright.frontend.host.instances import instance_of
from tilewright.frontend.parse import Parsed, SourceFile, qualified_name
from tilewright.frontend.programs.kernels import Kernels
from tilewright.frontend.programs.parse import HostFile
from tilewright.frontend.syntax.tree import FUNCTION_KINDS, Node
from tilewright.preprocessor.directives import blank_comments, read_bytewise

_LAUNCH = re.compile(r"<<\s*<|hipLaunchKernelGGL")
_MAIN = re.compile(r"\bmain\s*\([^;{]*\{.*?^\}", re.DOTALL | re.MULTILINE)
_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")


@dataclass(frozen=True)
class Program:
    entry: str
    position: Position
    kernels: tuple[str, ...]  # that its text launches
    outcome: Parsed | KernelError


def may_have_programs(files: Sequence[Path]) -> bool:
    """A quick look at the text, as reading host code takes a second."""
    texts = (_MAIN.sub("", blank_comments(read_bytewise(file))) for file in files)
    return any(map(_LAUNCH.search, texts))


def find_programs(path: Path, include: Sequence[Path], define: Mapping[str, str]) -> list[Program]:
    """Those that take an array and launch more than once, but for the helpers of accepted ones."""
    try:
        host = HostFile(Kernels([SourceFile(path, include, define)]))
    except KernelError:
        return []
    reach = {node: _Reach(node) for _, node in host.kernels if _takes_array(node)}
    found, helpers = [], set[Node]()
    for function in sorted(reach, key=lambda it: -len(reach[it].functions)):
        if reach[function].launches > 1 and function not in helpers:
            name = qualified_name(function)
            entry = name + instance_of(function).parameters * (len(host.named(name)) > 1)
            outcome = _outcome(host, entry, function)
            helpers |= reach[function].functions if isinstance(outcome, Parsed) else set()
            found.append(Program(entry, function.position, tuple(reach[function].kernels), outcome))
    return sorted(found, key=lambda it: (it.position.file, it.position.line))


def _takes_array(function: Node) -> bool:
    kinds = (it.cursor.type.get_canonical().kind.name for it in function.arguments)
    takes_argv = "char **" in function.cursor.type.get_canonical().spelling
    is_plain = function.kind == "FUNCTION_DECL" and not takes_argv
    return is_plain and any(kind.endswith(("POINTER", "ARRAY", "RECORD")) for kind in kinds)


def _outcome(host: HostFile, entry: str, function: Node) -> Parsed | KernelError:
    try:
        return host.lower(entry, function, with_body=True)
    except KernelError as error:
        return error
    except Exception as error:
        return internal_error(error, function.position)


class _Reach:
    """What a function calls, at any depth. `launches` stops at two, and a loop has that many."""

    def __init__(self, function: Node) -> None:
        self.kernels: dict[str, None] = {}
        self._launches: dict[Node, int] = {}
        self.launches = self._in_function(function)
        self.functions = set(self._launches)

    def _in_function(self, function: Node) -> int:
        if function not in self._launches:
            self._launches[function] = 0  # for a recursive call
            self._launches[function] = min(sum(self._counts(function)), 2)
        return self._launches[function]

    def _counts(self, function: Node) -> Iterator[int]:
        pending = [(function, 1)]
        while pending:
            node, times = pending.pop()
            times = 2 if node.kind in _LOOPS and not _is_macros_block(node) else times
            pending += [(child, times) for child in reversed(node.children)]
            callee = node.referenced if node.kind == "CALL_EXPR" else None
            if callee and callee.has("CUDAGLOBAL_ATTR"):
                self.kernels[qualified_name(callee)] = None
                yield times
            elif callee and callee.kind in FUNCTION_KINDS and not callee.is_ours:
                yield times * self._in_function(callee.definition or callee)


def _is_macros_block(loop: Node) -> bool:
    """`do { ... } while (0)`"""
    return loop.kind == "DO_STMT" and any(
        it.kind.endswith("LITERAL") for it in [loop.children[-1], *loop.children[-1].children]
    )
