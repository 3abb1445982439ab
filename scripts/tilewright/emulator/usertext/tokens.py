"""Just enough lexing of C++ to find declarations and brackets."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_NUMBER = r"\b\d(?:'?\w|\.)*"  # it may hold digit separators, which are not quotes
_QUOTED = (
    r"""R"(?P<fence>\w*)\((?s:.*?)\)(?P=fence)"|"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
)
_COMMENT = re.compile(rf"(?P<comment>//(?:\\\n|.)*|/\*(?s:.*?)\*/)|{_NUMBER}|{_QUOTED}")
_TOKEN = re.compile(rf"{_NUMBER}|{_QUOTED}|[\w$]+|::|##|[^\s\\]")
DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*", re.MULTILINE)

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")


@dataclass(frozen=True)
class Token:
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
    """The tokens outside directives, of every branch of each `#if`.

    Where the branches each open or close the same bracket, only the first branch's brackets stay
    brackets, so that the whole still balances.
    """
    tokens: list[Token] = []
    branches: list[tuple[int, bool]] = []  # of each open #if: its branch's start; is it the first
    position = 0
    for directive in DIRECTIVE.finditer(f"{text}\n#"):
        tokens += [
            Token(t[0], t.start()) for t in _TOKEN.finditer(text, position, directive.start())
        ]
        position = directive.end()
        word = directive[0].strip().removeprefix("#").lstrip()
        if word.startswith(("el", "endif")) and branches:
            start, is_first = branches.pop()
            if not is_first and _bracket_surplus(tokens[start:]):
                tokens[start:] = map(_defused, tokens[start:])
        if word.startswith(("if", "el")):
            branches.append((len(tokens), word.startswith("if")))
    return tokens


def _bracket_surplus(tokens: Iterable[Token]) -> int:
    return sum((token.text in OPENING) - (token.text in CLOSING) for token in tokens)


def _defused(token: Token) -> Token:
    return Token("?", token.start) if token.text in OPENING + CLOSING else token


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
