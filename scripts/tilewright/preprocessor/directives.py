"""Finds the directives of a text, in every branch of each `#if`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

OPENING = ("if", "ifdef", "ifndef")
CONDITIONS = (*OPENING, "elif", "elifdef", "elifndef")
PASTE = "##"

# An open quote or comment runs to its line's or the text's end, so nothing is scanned twice.
_QUOTED_OR_COMMENT = re.compile(
    r"(?P<comment>//(?:\\\r?\n|[^\r\n])*|/\*(?s:.*?)(?:\*/|\Z))|\b\d(?:'?\w|\.)*"
    r"""|\bR"(?P<fence>\w{0,16})\((?s:.*?)(?:\)(?P=fence)"|\Z)"""
    r"""|"(?:\\(?s:.)|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
)
_SPLICE = re.compile(r"\\\r?\n")
_DIRECTIVE = re.compile(
    r"^(?:\ufeff|\xef\xbb\xbf)?[ \t]*#[ \t]*(\w*)((?:\\\r?\n|.)*)", re.MULTILINE | re.ASCII
)
_WORD = re.compile(rf"\b[A-Za-z_]\w*|{PASTE}")
_HEADER = r'("[^"\n]+"|<[^<>\n]+>)'
_HAS_INCLUDE = re.compile(rf"\b__has_include(?:_next)?\s*\(\s*{_HEADER}\s*\)")


@dataclass(frozen=True)
class Directive:
    kind: str  # `define`, `ifdef` and so on
    text: str  # what follows, on one line
    start: int
    end: int

    @property
    def macro(self) -> str:
        """The one that a `#define`, `#undef` or `#ifdef` names."""
        return found[0] if (found := _WORD.match(self.text)) else ""

    @property
    def headers(self) -> list[str]:
        """Those that it includes or asks about, each in its quotes or angles."""
        if self.kind.startswith("include"):
            return re.findall(f"^{_HEADER}", self.text)
        return _HAS_INCLUDE.findall(self.text)

    @property
    def words(self) -> set[str]:
        return words_in(_HAS_INCLUDE.sub(" ", self.text))


def read_bytewise(file: Path) -> str:
    """A character for each byte, so that places are those that clang gives."""
    return file.read_bytes().decode("latin-1")


def blank_comments(text: str) -> str:
    """Comments become as many spaces, so places stay. A lone CR ends a line, as for clang."""
    text = re.sub(r"\r(?!\n)", "\n", text)
    return _QUOTED_OR_COMMENT.sub(lambda it: " " * len(it[0]) if it["comment"] else it[0], text)


def directives_in(text: str) -> Iterator[Directive]:
    """`text` has no comments."""
    for found in _DIRECTIVE.finditer(text):
        yield Directive(found[1], _SPLICE.sub("", found[2]).strip(), *found.span())


def words_in(text: str) -> set[str]:
    """The names outside quotes, and `PASTE` if tokens are pasted."""
    return set(_WORD.findall(_QUOTED_OR_COMMENT.sub(" ", text)))


def macro_bodies(directives: Iterable[Directive]) -> dict[str, set[str]]:
    """The words of all of each macro's definitions."""
    bodies = defaultdict[str, set[str]](set)
    for directive in directives:
        if directive.kind == "define":
            name, words = directive.macro, directive.words
            if directive.text.startswith(f"{name}("):
                words -= words_in(directive.text.partition(")")[0])
            bodies[name] |= words
    return dict(bodies)


def tested_names(directives: Sequence[Directive]) -> set[str]:
    """Those that a condition names, even through macros."""
    conditions = (word for it in directives if it.kind in CONDITIONS for word in it.words)
    return with_expansions(conditions, macro_bodies(directives))


def with_expansions(words: Iterable[str], bodies: Mapping[str, set[str]]) -> set[str]:
    found = set(words)
    pending = list(found)
    while pending:
        new = bodies.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
