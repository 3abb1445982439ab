"""A second reading of a file, with the system's headers, so that its host code compiles.

It takes about a second. Clang and whatever is asked of the view run in a child process, and only
plain data come back. Errors are expected, as host code often needs libraries that are not there.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from tilewright.frontend.syntax.tree import FUNCTION_KINDS, Node, position_of
from tilewright.preprocessor.isolation import in_child
from tilewright.preprocessor.sources import read_limited
from tilewright.preprocessor.translation import Request, translate

T = TypeVar("T")

_SECONDS = 20  # of processor time, for the readings and the question
_ERROR = 3
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "STRUCT_DECL", "CLASS_DECL")
_UNDECLARED = re.compile(r"(use of undeclared identifier|unknown type name) '(\w+)'")


class HostView:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._translation = translate(request)
        self.texts = self._translation.texts
        self._root = Node(self._translation.unit.cursor, {})

    @cached_property
    def functions(self) -> list[Node]:
        """The user's, with each instance of a template that the file calls for."""
        return list(dict.fromkeys(self._functions_in(self._root)))

    def _functions_in(self, scope: Node) -> Iterator[Node]:
        for cursor in scope.cursor.get_children():
            if cursor.location.is_in_system_header:
                continue
            node = scope.node_for(cursor)
            if node.kind in _SCOPES:
                yield from self._functions_in(node)
            elif node.kind in FUNCTION_KINDS:
                yield node

    def is_users(self, declaration: Node) -> bool:
        return declaration.position.file in self.texts

    @cached_property
    def _complaints(self) -> list[str]:
        return list(self._errors_in_host_code())

    def _errors_in_host_code(self) -> Iterator[str]:
        extents = (it.cursor.extent for it in self.functions if not is_for_host(it))
        on_device = {
            (str(it.start.file), line)
            for it in extents
            for line in range(it.start.line, it.end.line + 1)
        }
        for error in self._translation.unit.diagnostics:
            at = position_of(error.location)
            is_of_host = at.file in self.texts and (at.file, at.line) not in on_device
            if error.severity >= _ERROR and is_of_host:
                yield error.spelling

    def mended(self, rounds: int = 2) -> "HostView | None":
        """Read again with a stand-in for each name that only a missing header declares.

        Clang drops a statement that has an error, and the whole body of a template's instance.
        An unknown type hides the errors in its uses, which a second round then finds.
        """
        found = map(_UNDECLARED.match, self._complaints)
        unknown = {it[2]: it[1] for it in found if it}
        text = "\n".join(self.texts.values())
        declared = set(re.findall(r"\b(?!return|else|case)\w+[\s*&]+(\w+)\s*[=;\[]", text))
        types = set(re.findall(r"<\s*(\w+)\s*>", text))
        types |= {name for name, complaint in unknown.items() if "type" in complaint}
        called = set(re.findall(r"\b(\w+)\s*\(", text))
        stand_ins = {
            name: "tw_Anything"
            if name in types
            else "tw_anything"
            if name in called
            else "tw_number"
            for name in unknown.keys() - declared
        }
        if not stand_ins:
            return None
        other = HostView(replace(self._request, define={**stand_ins, **self._request.define}))
        other = (other.mended(rounds - 1) if rounds > 1 else None) or other
        return other if len(other._complaints) <= len(self._complaints) else None


def ask(
    question: Callable[[HostView], T],
    path: Path,
    include: Sequence[Path],
    define: Mapping[str, str],
) -> T | None:
    """None if that fails in any way, or takes too long: a kernel is worth trying all the same."""
    text = read_limited(path)
    request = Request(path, text, "cuda", include, define, with_host_code=True, is_isolated=True)
    try:
        return in_child(lambda: question(HostView(request)), _SECONDS)
    except Exception:
        return None


def is_kernel(function: Node) -> bool:
    return function.has("CUDAGLOBAL_ATTR")


def is_for_host(function: Node) -> bool:
    is_for_device = is_kernel(function) or function.has("CUDADEVICE_ATTR")
    return function.has("CUDAHOST_ATTR") or not is_for_device
