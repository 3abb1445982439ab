"""Divides a CUDA text into its declarations, by the source ranges that clang gives them."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tilewright.emulator.usertext.tokens import Token, partners
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.tree import FUNCTION_KINDS
from tilewright.preprocessor.host_types import is_error

Kind = Literal["scope", "type", "function", "variable", "other"]

_TEMPLATES = ("CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
_RECORDS = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL", *_TEMPLATES)
_FUNCTIONS = (*FUNCTION_KINDS, "FUNCTION_TEMPLATE", "DESTRUCTOR")
_TYPES = (*_RECORDS, "ENUM_DECL", "TYPEDEF_DECL", "TYPE_ALIAS_DECL", "TYPE_ALIAS_TEMPLATE_DECL")
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC")
_METHOD = re.compile(r"[^=(]*\b(?!alignas|__a\w+__|decltype)\w+ \( (?!\*)[^<>]*(<.*>[^<>]*)?$")
_NO_FIELD = {"static", "typedef", "using", "friend", "operator"}
_OF_LAYOUT = ("FIELD_DECL", "CXX_ACCESS_SPEC_DECL")


@dataclass(eq=False)
class Declaration:
    """A function with its body, or all that is declared up to a semicolon. Places count tokens."""

    kind: Kind
    first: int
    last: int
    names: set[str]  # that it declares
    body: int  # a function's `{`, or the `:` before it; otherwise `last`
    owner: str = ""  # the class of a member that is defined outside it
    parts: list["Declaration"] = field(default_factory=list)  # those that it can do without
    is_broken: bool = False  # outside its parts
    is_known_real: bool = False  # a floating-point variable whose value clang can work out

    def own_places(self) -> Iterator[range]:
        """A scope has only its head and its closing brace."""
        if self.kind == "scope":
            yield range(self.first, self.body + 1)
            yield range(self.last, self.last + 1)
            return
        start = self.first
        for part in self.parts:
            yield range(start, part.first)
            start = part.last + 1
        yield range(start, self.last + 1)


def declarations_in(tokens: Sequence[Token], unit: Any) -> list[Declaration]:
    """The outermost ones. `tokens` are those of the text, without macros, that clang read."""
    return _Reader(tokens, unit).within(unit.cursor, 0, is_member=False)


class _Reader:
    def __init__(self, tokens: Sequence[Token], unit: Any) -> None:
        self.words = [token.text for token in tokens]
        self._starts = [token.start for token in tokens]
        self._partner = partners(self.words)
        places = (it.location for it in unit.diagnostics if is_error(it))
        own = (it.offset for it in places if str(it.file) == unit.spelling)
        self._errors = sorted(bisect_left(self._starts, offset + 1) - 1 for offset in own)

    def within(self, scope: Any, start: int, is_member: bool) -> list[Declaration]:
        cursors = (it for it in scope.get_children() if not it.location.is_in_system_header)
        found: list[Declaration] = []
        fixed: set[Declaration] = set()
        for cursor in (it for it in cursors if it.kind.is_declaration()):
            if (new := self._declaration(cursor, start, is_member)) is None:
                continue
            if cursor.kind.name in _OF_LAYOUT or (is_member and not new.names):
                fixed.add(new)
            while found and new.first <= found[-1].last:  # as in `struct S {} a, b;`
                before = found.pop()
                is_fixed = bool({before, new} & fixed)
                new = _joined(before, new)
                fixed |= {new} if is_fixed else set()
            found.append(new)
        return [it for it in found if it not in fixed]

    def _declaration(self, cursor: Any, start: int, is_member: bool) -> Declaration | None:
        kind, extent = cursor.kind.name, cursor.extent
        first, last = self._place(extent.start.offset), self._place(extent.end.offset) - 1
        if not start <= first <= last or kind.startswith("TEMPLATE_") or self.words[first] == ";":
            return None
        if kind == "CXX_ACCESS_SPEC_DECL":
            return Declaration("other", first, last, set(), last)
        if kind in _SCOPES and (scope := self._scope(cursor, first, last)):
            return scope
        if kind in ("LINKAGE_SPEC", "FRIEND_DECL"):
            inner = (it for it in cursor.get_children() if it.kind.is_declaration())
            return next((self._declaration(it, start, is_member) for it in inner), None)
        while first > start and self.words[first - 1] not in (";", "{", "}", ":"):  # attributes
            first -= 1
        named = self._place(cursor.location.offset)
        if kind not in _FUNCTIONS or self.words[last] != "}":
            # Clang's range ends early where it gave up, as before the body of a broken function.
            is_whole = kind not in _FUNCTIONS and not libclang.is_invalid(cursor)
            last = self._next(last + 1, (";",) if is_whole or kind in _TYPES else (";", "{"))
            last = max(last, self._partner.get(last, last))
        has_body = kind in _FUNCTIONS and self.words[last] == "}"
        found = Declaration(_kind_of(kind), first, last, self._names(cursor, named), last)
        if has_body:
            found.body = min(self._next(named, (":",), last), self._partner.get(last, last))
        if kind in _RECORDS and cursor.is_definition():
            brace = self._next(named, ("{",))
            found.parts = self.within(cursor, brace + 1, is_member=True)
            lost = (it for own in found.own_places() for it in self._lost_members(own, brace))
            found.parts = sorted([*found.parts, *lost], key=lambda part: part.first)
        if kind == "VAR_DECL" and not is_member:
            found.is_known_real = isinstance(libclang.evaluate(cursor), float)
        parent = cursor.semantic_parent
        if not is_member and parent is not None and parent.kind.name in _RECORDS:
            found.owner = parent.spelling
        found.is_broken = libclang.is_invalid(cursor) or self._has_errors(found)
        return found

    def _lost_members(self, places: range, brace: int) -> Iterator[Declaration]:
        """Those that clang gave up on, such as `std::vector<T> all() const;`, but for fields."""
        first = max(places.start, brace + 1)
        while first < places.stop and self.words[first] != "}":
            first += 2 * (self.words[first] in ("public", "protected", "private"))
            end = self._next(first, (";", "{"), places.stop - 1)
            head, last = self.words[first:end], max(end, first, self._partner.get(end, end))
            lost = Declaration("other", first, last, set(), last, is_broken=True)
            is_method = _METHOD.match(" ".join(head))
            is_no_field = is_method or _NO_FIELD.intersection(head)
            if is_no_field and "virtual" not in head and self._has_errors(lost):
                yield lost
            first = last + 1

    def _scope(self, cursor: Any, first: int, last: int) -> Declaration | None:
        """`namespace a::b {` is one scope here."""
        brace = self._partner.get(last, last)
        head = self.words[first:brace]
        if self.words[last] != "}" or (cursor.kind.name == "LINKAGE_SPEC" and len(head) != 2):
            return None
        for _ in range(head.count("::")):
            cursor = next(cursor.get_children())
        parts = self.within(cursor, brace + 1, is_member=False)
        names = set(head) - {"namespace", "inline", "extern", "::"}
        return Declaration("scope", first, last, names, brace, parts=parts)

    def _names(self, cursor: Any, place: int) -> set[str]:
        word = self.words[place + (self.words[place] == "~")]
        names = {word, cursor.spelling} - {"struct", "union", "class", "enum", "using", "template"}
        names = set(filter(str.isidentifier, names))
        if cursor.kind.name == "ENUM_DECL":
            names |= {it.spelling for it in cursor.get_children() if it.kind.is_declaration()}
        return names

    def _has_errors(self, declaration: Declaration) -> bool:
        return any(
            bisect_left(self._errors, own.start) < bisect_left(self._errors, own.stop)
            for own in declaration.own_places()
        )

    def _place(self, offset: int) -> int:
        return bisect_left(self._starts, offset)

    def _next(self, place: int, words: tuple[str, ...], end: int | None = None) -> int:
        """The first of `words` outside brackets, or else the last place of the scope."""
        end = len(self.words) if end is None else end
        while place < end and self.words[place] not in words:
            if self.words[place] == "}":
                return place - 1
            place = max(place, self._partner.get(place, place)) + 1
        return min(place, len(self.words) - 1)


def _kind_of(kind: str) -> Kind:
    if kind in _TYPES:
        return "type"
    return "function" if kind in _FUNCTIONS else "variable" if kind == "VAR_DECL" else "other"


def _joined(before: Declaration, new: Declaration) -> Declaration:
    first, last = min(before.first, new.first), max(before.last, new.last)
    parts = before.parts or new.parts
    is_broken = before.is_broken or (new.is_broken and not parts)
    names, is_real = before.names | new.names, before.is_known_real and new.is_known_real
    return Declaration(before.kind, first, last, names, last, "", parts, is_broken, is_real)
