"""Finds the compile errors that matter to one kernel.

After an error clang drops statements and takes unknown types for `int`. So a kernel is refused if
anything that it reaches has an error. Errors elsewhere, as in host code, don't count.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tilewright.diagnostics import KernelError, Position
from tilewright.frontend import libclang, limits
from tilewright.frontend.refusal import Unsupported, line_at
from tilewright.frontend.tree import Node, position_of

_ERROR = 3
_RECORD_KINDS = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL", "CLASS_TEMPLATE")
_WHOLE_FILE_CATEGORIES = ("Lexical or Preprocessor Issue", "User-Defined Issue")
_UNKNOWN_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name|no template named|no member named|no type named"
    r"|undeclared function) '(\w+)'"
)
_FEATURES = {
    r"__(shfl|ballot|any|all|match).*|(get_)?sub_group.*": "the warp operation",
    r"coalesced_\w+|(labeled|binary)_partition|memcpy_async": "the cooperative group feature",
    r"tex([123]D|Cubemap)\w*|surf(ace|[123]D\w*)|cudaBoundaryMode\w+": "the texture feature",
    r"wmma|nvcuda": "the tensor core interface",
    r"__threadfence\w*": "the memory fence",
    r"printf|assert|malloc|free|memcpy|memset|clock(64)?|curand\w+": "the library call",
}


class BrokenSource(KernelError):
    """Something that the kernel needs doesn't compile, perhaps for want of a header."""


@dataclass(frozen=True)
class Fault:
    message: str
    position: Position
    also_at: tuple[Position, ...] = ()  # the bracket that it leaves open
    shown_at: Position | None = None  # for an error in a template of ours, where that was used


class Faults:
    def __init__(self, unit: Any) -> None:
        self.errors: list[Fault] = []
        self.missing_own_headers: list[str] = []  # those in quotes
        self.missing_headers: list[str] = []
        self._fatal: list[Fault] = []
        for diagnostic in unit.diagnostics:
            self._note(diagnostic)
        self._fails_in_ours = any(libclang.is_ours(fault.position.file) for fault in self.errors)

    def _note(self, diagnostic: Any) -> None:
        message, position = diagnostic.spelling, position_of(diagnostic.location)
        if diagnostic.severity < _ERROR:
            # The header might have defined the macro, so the branch that clang took is a guess.
            if diagnostic.option == "-Wundef" and self.missing_headers:
                self.errors.append(Fault(message, position))
        elif header := re.match(r"'(.*)' file not found", message):
            if "with <angled> include" not in message:
                self.missing_headers.append(header[1])
                if f'"{header[1]}"' in line_at(position):
                    self.missing_own_headers.append(header[1])
        else:
            brackets = (note for note in diagnostic.children if "to match this" in note.spelling)
            also_at = tuple(position_of(note.location) for note in brackets)
            fault = Fault(message, position, also_at, _users_place(diagnostic))
            self.errors.append(fault)
            if diagnostic.category_name in _WHOLE_FILE_CATEGORIES or position.line == 0:
                self._fatal.append(fault)

    def refusal(self, fault: Fault) -> KernelError:
        fault = replace(fault, position=fault.shown_at or fault.position)
        unknown = _UNKNOWN_NAME.search(fault.message)
        for pattern, feature in _FEATURES.items():
            if unknown and re.fullmatch(pattern, unknown[1]):
                return Unsupported(f"{feature} `{unknown[1]}`").at(fault.position)
        if "'sync'" in fault.message and "grid_group" in fault.message:
            return Unsupported("a barrier across the grid").at(fault.position)
        hint = ""
        if self.missing_headers and (unknown or "not defined" in fault.message):
            hint = f"Headers not found: {', '.join(dict.fromkeys(self.missing_headers))}."
        return _broken(fault.message, fault.position, hint)

    def check(self, kernel: Node, *, is_whole: bool = True) -> None:
        """Raises KernelError unless the kernel, and all that it reaches, compiled cleanly."""
        if self._fatal and is_whole:
            raise self.refusal(self._fatal[0])
        pending, seen, nodes = [kernel], {kernel}, 0
        while pending:
            declaration = pending.pop()
            if declaration.kind not in _RECORD_KINDS or libclang.is_invalid(declaration.cursor):
                self.check_text(declaration)
            for node in _parts(declaration):
                nodes += 1
                if nodes > limits.SYNTAX_NODES:
                    raise too_large().at(kernel.position)
                for reached in _reached_from(node):
                    if reached not in seen and (self._fails_in_ours or not reached.is_ours):
                        seen.add(reached)
                        pending.append(reached)

    def check_text(self, declaration: Node) -> None:
        """Like `check`, without what the declaration reaches."""
        extent = declaration.cursor.extent
        start, end = position_of(extent.start), position_of(extent.end)
        for fault in self.errors:
            places = (fault.position, fault.shown_at or fault.position, *fault.also_at)
            if any(_is_between(start, at, end) for at in places):
                raise self.refusal(fault)
        if libclang.is_invalid(declaration.cursor):
            raise self._invalid(declaration)

    def _invalid(self, declaration: Node) -> KernelError:
        """Clang reports the first use of a broken declaration only, so that is earlier."""
        hint = f"The file's first error is: {self.refusal(self.errors[0])}" if self.errors else ""
        return _broken(f"`{declaration.name}` doesn't compile", declaration.position, hint)


def _broken(cause: str, position: Position, hint: str) -> BrokenSource:
    return BrokenSource(cause, position, source_line=line_at(position), hint=hint)


def _users_place(diagnostic: Any) -> Position | None:
    notes = (note for note in diagnostic.children if "included from" not in note.spelling)
    places = (position_of(each.location) for each in (diagnostic, *notes))
    return next((place for place in places if not libclang.is_ours(place.file)), None)


def too_large() -> Unsupported:
    return Unsupported(f"a kernel of more than {limits.SYNTAX_NODES:,} syntax nodes, once inlined,")


def _is_between(start: Position, at: Position, end: Position) -> bool:
    return at.file == start.file and (
        (start.line, start.column) <= (at.line, at.column) <= (end.line, end.column)
    )


def _parts(declaration: Node) -> Iterator[Node]:
    """A struct's methods count only where they are called."""
    if declaration.kind in _RECORD_KINDS:
        fields = (
            declaration.cursor.type.get_fields() if declaration.kind != "CLASS_TEMPLATE" else ()
        )
        return (declaration.node_for(field) for field in fields)
    return declaration.descendants()


def _reached_from(node: Node) -> Iterator[Node]:
    if node.kind == "FIELD_DECL" or (node.is_declaration and libclang.is_invalid(node.cursor)):
        yield node
    elif node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "CALL_EXPR", "TYPE_REF"):
        declaration = node.referenced
        if declaration is None or not declaration.is_declaration:
            return
        if declaration.kind == "ENUM_CONSTANT_DECL":  # its value follows from those before it
            yield node.node_for(declaration.cursor.semantic_parent)
        yield declaration.definition or declaration
