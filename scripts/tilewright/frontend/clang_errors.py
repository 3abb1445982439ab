"""Finds the compile errors that matter to one kernel.

After an error clang drops statements and takes unknown types for `int`. So a kernel is refused if
anything that it reaches has an error. Errors elsewhere, as in host code, don't count.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from tilewright.diagnostics import KernelError, Position
from tilewright.frontend import limits
from tilewright.frontend.refusal import Unsupported, refusal
from tilewright.frontend.remedies import remedy, unsupported_feature
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.tree import FUNCTION_KINDS, Node, position_of
from tilewright.preprocessor.directives import words_in
from tilewright.preprocessor.guesses import Guess, Guesses, Needs, Span
from tilewright.preprocessor.headers import might_define
from tilewright.preprocessor.host_types import MARK, is_error, stood_in_for
from tilewright.preprocessor.translation import NOT_FOUND, Translation, is_ours

_HOPELESS = 10  # times the limit, which leaves room for calls that lowering finds dead
_LONGEST_HEAD = 500  # bytes of a function's declaration, on each side of an error
_RECORD_KINDS = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL", "CLASS_TEMPLATE")
_WHOLE_FILE_CATEGORIES = ("Lexical or Preprocessor Issue", "User-Defined Issue")
_SCOPE_KINDS = ("NAMESPACE", "LINKAGE_SPEC")


class BrokenSource(KernelError):
    """Something that the kernel needs doesn't compile, perhaps for want of a header."""


@dataclass(frozen=True)
class ClangError:
    message: str
    position: Position
    also_at: tuple[Position, ...] = ()  # the bracket that it leaves open
    shown_at: Position | None = None  # for an error in a template of ours, where that was used


class ClangErrors:
    def __init__(self, translation: Translation, with_record: Callable[[], Translation]) -> None:
        """`with_record` reads the source again, which only a missing header calls for."""
        self._translation, self._with_record = translation, with_record
        self.found: list[ClangError] = []
        self._fatal: list[ClangError] = []
        self._lost_overloads: dict[str, ClangError] = {}
        headers = dict.fromkeys(translation.missing.values())
        self._lacks_a_projects_header = any(might_define(header, "") for header in headers)
        for diagnostic in translation.unit.diagnostics:
            if is_error(diagnostic) and not NOT_FOUND.match(diagnostic.spelling):
                self._note(diagnostic)
        self._fails_in_ours = any(is_ours(error.position.file) for error in self.found)
        self._places = sorted(
            (_key(at), number)
            for number, error in enumerate(self.found)
            for at in (error.position, error.shown_at or error.position, *error.also_at)
        )
        self.missing_headers = tuple(dict.fromkeys(header[1:-1] for header in headers))
        self.missing_own_headers = tuple(header[1:-1] for header in headers if header[0] == '"')

    def _note(self, diagnostic: Any) -> None:
        message, position = diagnostic.spelling, position_of(diagnostic.location)
        brackets = (note for note in diagnostic.children if "to match this" in note.spelling)
        also_at = tuple(position_of(note.location) for note in brackets)
        error = ClangError(message, position, also_at, _users_place(diagnostic))
        self.found.append(error)
        self._note_lost_overload(error, diagnostic.location.offset)
        if diagnostic.category_name in _WHOLE_FILE_CATEGORIES or position.line == 0:
            self._fatal.append(error)

    def refusal(self, error: ClangError) -> KernelError:
        position = error.shown_at or error.position
        if feature := unsupported_feature(error.message):
            return feature.at(position)
        hint = remedy(error.message, self.missing_headers)
        return refusal(error.message, position, hint, BrokenSource)

    def check(self, kernel: Node, *, is_whole: bool = True) -> None:
        """Raises KernelError unless the kernel, and all that it reaches, compiled cleanly."""
        if self._fatal and is_whole:
            raise self.refusal(self._fatal[0])
        for declaration in self._reached_by(kernel):
            if declaration.kind not in _RECORD_KINDS or libclang.is_invalid(declaration.cursor):
                self.check_text(declaration)
            if declaration.kind == "FIELD_DECL" and (name := stood_in_for(declaration.cursor.type)):
                raise self.refusal(ClangError(f"{name}: {MARK}", declaration.position))
            if declaration.kind in FUNCTION_KINDS and self._uses_a_broken_variable(declaration):
                raise self.refusal(self._first_cause(declaration.cursor) or self.found[0])
            if declaration.kind == "FUNCTION_DECL" and declaration.name in self._lost_overloads:
                raise self.refusal(self._lost_overloads[declaration.name])
        if is_whole and _inlined_size(kernel, {}) > _HOPELESS * limits.SYNTAX_NODES:
            raise too_large().at(kernel.position)

    def _uses_a_broken_variable(self, function: Node) -> bool:
        """Clang says nothing at such a use, and leaves the expression without a type."""
        if not self._words_of(function.cursor) & self._invalid_declarations.keys():
            return False
        expressions = (it for it in function.descendants() if it.kind == "UNEXPOSED_EXPR")
        is_untyped = any(it.cursor.type.kind.name == "DEPENDENT" for it in expressions)
        return is_untyped and not any(it.kind == "LAMBDA_EXPR" for it in function.descendants())

    def _note_lost_overload(self, error: ClangError, byte: int) -> None:
        """Clang passes over a broken one in silence, where nvcc may have chosen it."""
        # No argument can be of a type that is unknown, but that type may be an alias.
        may_be_alias = "unknown type" in error.message and self._lacks_a_projects_header
        if may_be_alias or "namespace 'std'" in error.message:
            text = self._translation.texts.get(error.position.file, "")
            before = re.split(r"[;{}]", text[max(byte - _LONGEST_HEAD, 0) : byte])[-1]
            head = before + re.split(r"[;{}]", text[byte : byte + _LONGEST_HEAD])[0]
            for name in re.findall(r"(\w+)\s*\(", head.partition("__device__")[2])[:1]:
                self._lost_overloads.setdefault(name, error)

    def _reached_by(self, kernel: Node) -> Iterator[Node]:
        pending, seen, nodes = [kernel], {kernel}, 0
        while pending:
            yield (declaration := pending.pop())
            for node in _parts(declaration):
                nodes += 1
                if nodes > limits.SYNTAX_NODES:
                    raise too_large().at(kernel.position)
                for reached in _reached_from(node):
                    is_launched = reached.kind == "FUNCTION_DECL" and reached.has("CUDAGLOBAL_ATTR")
                    if (
                        reached not in seen
                        and not is_launched
                        and (self._fails_in_ours or not reached.is_ours)
                    ):
                        seen.add(reached)
                        pending.append(reached)

    def check_guesses(self, kernel: Node, entry: str) -> None:
        """Raises KernelError if a header that was not found might have changed the kernel."""
        if not self._guesses or not self._guesses.has_any:
            return
        reached = [node for node in self._reached_by(kernel) if not node.is_ours]
        spans = [span for node in reached for span in _spans_of(node)]
        names = {name for node in reached for name in _names_in(node)}
        if guess := self._guesses.shaping(Needs(_span(kernel.cursor), spans, names, entry)):
            raise self._guessed(guess)

    @cached_property
    def _guesses(self) -> Guesses | None:
        return Guesses(self._with_record()) if Guesses.may_arise(self._translation) else None

    def _guessed(self, guess: Guess) -> KernelError:
        line = len(Path(guess.file).read_bytes()[: guess.byte + 1].splitlines())
        position = Position(guess.file, line, 1)
        headers = ", ".join(guess.headers)
        hint = "Add the header's folder to `include` (`-I`)"
        if not guess.macro:
            cause = f"the kernel needs {headers}, which was not found"
            return refusal(cause, position, f"{hint}.", BrokenSource)
        cause = (
            f"the kernel depends on `{guess.macro}`, which a missing header might define: {headers}"
        )
        hint += ", or give the macro under `define` (`-D`). An empty file will do for a header"
        return refusal(cause, position, f"{hint} that the kernel doesn't need.", BrokenSource)

    def check_text(self, declaration: Node) -> None:
        """Like `check`, without what the declaration reaches."""
        cursor = declaration.cursor
        if not self._errors_in(cursor) and not libclang.is_invalid(cursor):
            return
        if error := self._first_cause(cursor):
            raise self.refusal(error)
        hint = f"The file's first error is: {self.refusal(self.found[0])}" if self.found else ""
        cause = f"`{declaration.name}` doesn't compile"
        raise refusal(cause, declaration.position, hint, BrokenSource)

    def _first_cause(self, declaration: Any) -> ClangError | None:
        """Its own errors may only follow from those of a declaration that it names."""
        numbers, pending, seen = [], [declaration], set[str]()
        while pending:
            numbers += self._errors_in(cursor := pending.pop())
            names = (self._words_of(cursor) & self._invalid_declarations.keys()) - seen
            seen |= names
            named = (it for name in names for it in self._invalid_declarations[name])
            pending += [it for it in named if it.kind.name != "VAR_DECL" or self._is_fixed(it)]
        return self.found[min(numbers)] if numbers else None

    def _is_fixed(self, variable: Any) -> bool:
        """A kernel's own variable often has the name of one of the host's."""
        return bool(self._words_of(variable) & {"const", "constexpr", "__constant__", "__device__"})

    def _errors_in(self, declaration: Any) -> list[int]:
        extent = declaration.extent
        start, end = _key(position_of(extent.start)), position_of(extent.end)
        first = bisect_left(self._places, (start, 0))
        last = bisect_left(self._places, ((start[0], end.line, end.column + 1), 0))
        return [number for _, number in self._places[first:last]]

    def _words_of(self, declaration: Any) -> set[str]:
        file, start, end = _span(declaration)
        return words_in(self._translation.texts.get(file, "")[start:end])

    @cached_property
    def _invalid_declarations(self) -> dict[str, list[Any]]:
        """Those outside functions, by name."""
        found, scopes = defaultdict(list), [self._translation.unit.cursor] if self.found else []
        while scopes:
            for cursor in scopes.pop().get_children():
                if libclang.is_invalid(cursor):
                    found[cursor.spelling].append(cursor)
                elif cursor.kind.name in _SCOPE_KINDS and not cursor.location.is_in_system_header:
                    scopes.append(cursor)
        return dict(found)


def _users_place(diagnostic: Any) -> Position | None:
    notes = (note for note in diagnostic.children if "included from" not in note.spelling)
    places = (position_of(each.location) for each in (diagnostic, *notes))
    return next((place for place in places if not is_ours(place.file)), None)


def too_large() -> Unsupported:
    return Unsupported(f"a kernel of more than {limits.SYNTAX_NODES:,} syntax nodes, once inlined,")


def _inlined_size(function: Node, sizes: dict[Node, int], depth: int = 0) -> int:
    """In syntax nodes. Lowering would take seconds to find out that calls double at each level."""
    if function not in sizes and depth <= limits.CALL_DEPTH:
        sizes[function] = 0  # for a recursive call
        nodes = list(function.descendants())
        called = (
            it.referenced.definition for it in nodes if it.kind == "CALL_EXPR" and it.referenced
        )
        inner = [_inlined_size(it, sizes, depth + 1) for it in called if it and not it.is_ours]
        sizes[function] = len(nodes) + sum(inner)
    return sizes.get(function, 0)


def _key(at: Position) -> tuple[str, int, int]:
    return at.file, at.line, at.column


def _span(cursor: Any) -> Span:
    extent = cursor.extent
    return position_of(extent.start).file, extent.start.offset, extent.end.offset


def _spans_of(declaration: Node) -> Iterator[Span]:
    """A struct's text is that between its methods. An instance has its template's."""
    template = declaration.cursor.specialized_template
    if declaration.kind in FUNCTION_KINDS:  # Its prototype has the default arguments.
        yield _span(declaration.cursor.canonical)
    for node in [declaration, *([declaration.node_for(template)] if template else [])]:
        file, start, end = _span(node.cursor)
        for member in node.children if node.kind in _RECORD_KINDS else ():
            if member.kind in (*FUNCTION_KINDS, "FUNCTION_TEMPLATE", "DESTRUCTOR"):
                _, first, last = _span(member.cursor)
                yield file, start, first
                start = last
        yield file, start, end


def _names_in(declaration: Node) -> Iterator[str]:
    """Its own, its namespace's, and those of the functions that it calls."""
    for node in (declaration, *(it for it in _parts(declaration) if it.kind == "CALL_EXPR")):
        yield from re.findall(r"^\w+", node.name)
    if (scope := declaration.cursor.semantic_parent) is not None:
        yield scope.spelling


def _parts(declaration: Node) -> Iterator[Node]:
    """A struct's methods count only where they are called."""
    if declaration.kind in _RECORD_KINDS:
        fields = (
            declaration.cursor.type.get_fields() if declaration.kind != "CLASS_TEMPLATE" else ()
        )
        bases = (it for it in declaration.children if it.kind == "CXX_BASE_SPECIFIER")
        return chain(map(declaration.node_for, fields), *(base.descendants() for base in bases))
    return declaration.descendants()


def _reached_from(node: Node) -> Iterator[Node]:
    if node.kind in ("VAR_DECL", "PARM_DECL", "FIELD_DECL"):  # `S<int>` names only the template
        data = node.cursor.type.get_canonical()
        while data.kind.name.endswith(("POINTER", "REFERENCE", "ARRAY")):
            data = data.element_type if data.kind.name.endswith("ARRAY") else data.get_pointee()
        if data.kind.name == "RECORD" and data.get_num_template_arguments() > 0:
            yield node.node_for(data.get_declaration())
    if node.kind == "FIELD_DECL" or (node.is_declaration and libclang.is_invalid(node.cursor)):
        yield node
    elif node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "CALL_EXPR", "TYPE_REF", "TEMPLATE_REF"):
        declaration = node.referenced
        if declaration is None or not declaration.is_declaration:
            return
        if declaration.kind == "ENUM_CONSTANT_DECL":  # its value follows from those before it
            yield node.node_for(declaration.cursor.semantic_parent)
        yield declaration.definition or declaration
