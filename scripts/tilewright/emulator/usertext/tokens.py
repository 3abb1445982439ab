"""Just enough lexing of C++ to find declarations and brackets."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_NUMBER = r"\b\d(?:'?\w|\.)*"  # it may hold digit separators, which are not quotes
_QUOTED = (
    r"""R"(?P<fence>\w*)\((?s:.*?)\)(?P=fence)"|"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
)
_COMMENT = re.compile(rf"(?P<comment>//(?:\\\n|.)*|/\*(?s:.*?)\*/)|{_NUMBER}|{_QUOTED}")
_TOKEN = re.compile(rf"{_NUMBER}|{_QUOTED}|[\w$]+|::|##|[^\s\\]")
DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*", re.MULTILINE)

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")


class Token(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_word(self) -> bool:
        return self.text.isidentifier()


def tokenise(text: str) -> list[Token]:
    """`text` has no comments."""
    return [Token(found[0], found.start()) for found in _TOKEN.finditer(text)]


def code_tokens(text: str) -> list[Token]:
    """The tokens outside directives."""
    return tokenise(DIRECTIVE.sub(lambda it: blanked(it[0]), text))


def partners(words: Sequence[str]) -> dict[int, int]:
    """The other bracket of each pair."""
    partner, unclosed = {}, []
    for place, word in enumerate(words):
        if word in OPENING:
            unclosed.append(place)
        elif word in CLOSING and unclosed:
            partner[place] = opening = unclosed.pop()
            partner[opening] = place
    return partner


def without_comments(text: str) -> str:
    """Lines keep their numbers."""

    def replace(found: re.Match[str]) -> str:
        # Spliced lines keep a directive going, as the comment did.
        return " " + "\\\n" * found[0].count("\n") + " " if found["comment"] else found[0]

    return _COMMENT.sub(replace, text)


def blanked(text: str) -> str:
    """Spaces in place of everything but line ends."""
    return re.sub(r"[^\n]", " ", text)


def outside_brackets(tokens: Iterable[Token]) -> list[Token]:
    """Drops what lies within brackets, and keeps the outermost brackets themselves."""
    outer, depth = [], 0
    for token in tokens:
        depth -= token.text in CLOSING
        if depth <= 0:
            outer.append(token)
        depth += token.text in OPENING
    return outer
