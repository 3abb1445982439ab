"""Reads the macros that host code passes when it builds a kernel at run time.

    sprintf(options, "-D TILE=%d", TILE);
    options << " -D TILE=" << tile;

A name is followed to the host's macro or to its variable's first value.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tilewright.diagnostics import ConfigError
from tilewright.drafting.flags.options import UNKNOWN, Flags, Macro, Offer, flags_in, words_of
from tilewright.drafting.flags.project import shown
from tilewright.preprocessor.directives import OPENING, blank_comments, directives_in
from tilewright.problem.macros import value_of

PASSES_A_MACRO = re.compile(r'(?:["\s]-D|(?:"|\\n)#define )\s*[A-Za-z_%"]')

_TOKEN = re.compile(
    r"""\n[ \t]*#[ \t]*(?:define[ \t]+\w+|.*)|"(?:\\(?s:.)|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
    r"|\.?\d(?:[eE][-+]|[\w.])*|\w+|<<|>>|::|->|\+\+|--|[-+*/%&|^=!<>]=|\S"
)
_CONVERSION = re.compile(r"%([-+ #0]*\d{0,3}(?:\.\d{1,3})?)[hlzjtL]*([a-zA-Z%])")
_TYPE = re.compile(r"(cl_)?(u?int|u?long|u?short|float|double)|unsigned|size_t|u?int\d+_t")
_TO_TEXT = re.compile(r"\w*(str(ing(ify|ize)?)?|quote|itoa)\w{0,2}", re.IGNORECASE)
_NO_TYPES = {"return", "else", "case", "goto", "sizeof", "new", "delete"}
_CHANGES = {"=", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}
_DEPTH = 8  # of names that are defined by others
_DEEPEST = 100  # braces
_MOST_STATEMENTS = 200
_LONGEST_STATEMENT = 2000  # tokens

_Value = str | int | float | None


@dataclass(frozen=True)
class _Token:
    text: str
    start: int
    blocks: tuple[int, ...]  # the braces that it is in


class HostCode:
    def __init__(self, file: Path, texts: Sequence[str], define: Mapping[str, str]) -> None:
        """`texts` are the file's and its headers'. `define` is the build's."""
        self._file, self._text = file, texts[0]
        texts = list(map(blank_comments, texts))
        self._macros = _macros_in([*texts[1:], texts[0]], define)
        self._tokens = list(_tokens("\n".join(texts[1:]), is_header=True))
        self._first = len(self._tokens)
        self._tokens += _tokens(texts[0], is_header=False)
        self._uses = defaultdict(list)
        for index, token in enumerate(self._tokens):
            self._uses[token.text].append(index)
        self._values: dict[tuple[str, int], _Value] = {}

    def offer(self) -> Offer:
        """A statement that passes nothing but switches mostly stands under some condition."""
        usual, optional = [], []
        for start, end in islice(self._statements(), _MOST_STATEMENTS):
            words = [token.text for token in self._tokens[start:end]]
            text, macros = self._passed(words, start)
            valued = set(re.findall(r"-D\s*(\w+)=", text))
            is_complete = all(macro.value is not None for macro in macros)
            if is_complete and (valued or {"clBuildProgram", "build"} & set(words)):
                usual.append(Flags(macros=macros))
            else:
                usual.append(Flags(macros=macros).macros_among(valued))
            optional.append(Flags(macros=macros))
        return Offer(Flags().over(*usual), tuple(optional))

    def _passed(self, words: list[str], start: int) -> tuple[str, tuple[Macro, ...]]:
        """A statement's options, and the macros among them."""
        first = next(n for n, it in enumerate(words) if it[0] == '"' and PASSES_A_MACRO.search(it))
        text, origin = self._built(words, first, start), self._place(start + first)
        text = re.sub(r"#define[ \t]+(\S+)[ \t]*([^\n]*)", r"'-D\1=\2'", text)
        with suppress(ConfigError):  # for text that looks like a file of options
            return text, flags_in(words_of(text), self._file.parent, lambda _: origin).macros
        return text, ()

    def _place(self, index: int) -> str:
        line = self._text.count("\n", 0, self._tokens[index].start) + 1
        return f"{shown(self._file)}:{line}"

    def _statements(self) -> Iterator[tuple[int, int]]:
        """Those with a string that passes a macro. Each arm of a `?:` is one."""
        start, is_wanted = self._first, False
        for index in range(start, len(self._tokens)):
            text = self._tokens[index].text
            if text in ";{}?:" or text[0] == "\n":
                if is_wanted:
                    yield start, min(index, start + _LONGEST_STATEMENT)
                start, is_wanted = index + 1, False
            elif text[0] == '"' and index < start + _LONGEST_STATEMENT:
                is_wanted = is_wanted or bool(PASSES_A_MACRO.search(text))

    def _built(self, words: list[str], first: int, at: int) -> str:
        """The text that starts at the string `first`: a format, a stream or a sum."""
        rest = words[first:]
        if words[first - 2 : first] in (["string", "("], ["String", "("]) and rest[1:2] == [")"]:
            del rest[1]
        text, *arguments = _split(rest, ",")
        if not any(re.search("printf|format", word) for word in words[:first]):
            return self._joined(text, at, _DEPTH)
        values = (self._value(argument, at, _DEPTH) for argument in arguments)
        return _CONVERSION.sub(
            lambda it: "%" if it[2] == "%" else _formatted(it[1], it[2], next(values, None)),
            self._joined(text, at, _DEPTH),
        )

    def _joined(self, words: list[str], at: int, depth: int) -> str:
        text = ""
        for operand in _split(words, "<<" if "<<" in _outermost(words) else "+"):
            # Strings that stand side by side, perhaps with a macro between them.
            parts = [[word] for word in operand if word[0] == '"'] if operand else []
            for part in _beside_strings(operand) if parts else [operand]:
                is_string = len(part) == 1 and part[0][0] == '"'
                value = _unquoted(part[0]) if is_string else self._value(part, at, depth - 1)
                text += " " if "endl" in part else _formatted("", "s", value)
        return text

    def _value(self, words: list[str], at: int, depth: int) -> _Value:
        words = _unwrapped(words)
        if depth <= 0 or not words:
            return None
        if any(word[0] == '"' for word in _outermost(words)):
            return self._joined(words, at, depth)
        if len(words) == 1 and _TYPE.fullmatch(words[0]):
            return words[0]
        if len(words) == 1 and words[0].isidentifier():
            return self._named(words[0], at, depth)
        if {".", "->", "["} & set(words):
            return None
        values = [self._named(it, at, depth) if it.isidentifier() else it for it in words]
        return None if None in values else value_of(" ".join(map(_as_operand, values)))

    def _named(self, name: str, at: int, depth: int) -> _Value:
        if (name, at) not in self._values:
            self._values[name, at] = None  # if it refers to itself
            if name not in self._macros:
                self._values[name, at] = self._variable(name, at, depth)
            elif body := self._macros[name]:
                self._values[name, at] = self._value(_TOKEN.findall(body), at, depth - 1)
        return self._values[name, at]

    def _variable(self, name: str, at: int, depth: int) -> _Value:
        tokens, blocks = self._tokens, self._tokens[at].blocks
        uses = [it for it in self._uses[name] if 0 < it < len(tokens) - 1]
        seen = [
            it for it in uses if it < at and tokens[it].blocks == blocks[: len(tokens[it].blocks)]
        ]
        declared = next(filter(self._is_declaration, reversed(seen)), None)
        if declared is None:
            return None
        changes = [it for it in uses if it >= declared and self._is_change(it)]
        if not changes or changes[0] not in seen or tokens[changes[0] + 1].text != "=":
            return None
        following = islice(tokens, changes[0] + 2, changes[0] + _LONGEST_STATEMENT)
        words = _split(_split([token.text for token in following], ";")[0], ",")[0]
        value = self._value(words, changes[0], depth - 1)
        # A default is the program's own choice, but 0 or -1 only waits for the real value.
        is_replaced = any(tokens[it - 1].text in ";{}" for it in set(changes[1:]) & set(seen))
        is_default = isinstance(value, int | float) and value > 0 and not is_replaced
        return value if len(changes) == 1 or is_default else None

    def _is_declaration(self, index: int) -> bool:
        before = self._tokens[index - 1].text
        if before == "*":
            return self._tokens[index - 2].text in ("char", "const")
        return before.isidentifier() and before not in _NO_TYPES

    def _is_change(self, index: int) -> bool:
        before, after = self._tokens[index - 1].text, self._tokens[index + 1].text
        return before not in (".", "->") and (
            after in _CHANGES or before in ("&", "++", "--", ">>")
        )


def _tokens(text: str, is_header: bool) -> Iterator[_Token]:
    blocks: tuple[int, ...] = ()
    for found in _TOKEN.finditer(f"\n{text}"):
        if found[0] == "{":
            blocks = (*blocks[:_DEEPEST], -found.start() if is_header else found.start())
        elif found[0] == "}":
            blocks = blocks[:-1]
        yield _Token(found[0], found.start() - 1, blocks)
    yield _Token(";", len(text), ())


def _macros_in(texts: Sequence[str], define: Mapping[str, str]) -> dict[str, str | None]:
    """None for one that an `#if` of unknown outcome gives several values."""
    macros: dict[str, str | None] = dict(define)
    for text in texts:
        branches: list[tuple[bool | None, bool | None]] = []  # this one, and any so far
        for directive in directives_in(text):
            kind, name = directive.kind, directive.macro
            tested = re.fullmatch(r"(!?)\s*defined[\s(]*(\w+)[\s)]*", directive.text)
            holds: bool | None = {"0": False, "1": True, "": True}.get(directive.text)
            if tested or kind.endswith("def"):
                is_negated = tested[1] == "!" if tested else kind.endswith("ndef")
                holds = ((tested[2] if tested else name) in macros) != is_negated
            if kind in OPENING:
                branches.append((holds, holds))
            elif kind.startswith("el") and branches:
                earlier = branches.pop()[1]
                branches.append(
                    (holds, holds) if earlier is False else (earlier and False, earlier)
                )
            elif kind == "endif":
                del branches[-1:]
            elif kind == "define" and all(taken is not False for taken, _ in branches):
                body = directive.text.removeprefix(name)
                is_sure = name not in macros or all(taken for taken, _ in branches)
                macros[name] = body.strip() if is_sure and body[:1] != "(" else None
    return macros


def _depths(words: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Each word and the brackets around it, up to one that closes what was not opened here."""
    depth = 0
    for word in words:
        depth -= word in (")", "]")
        if depth < 0:
            return
        yield word, depth
        depth += word in ("(", "[")


def _outermost(words: Sequence[str]) -> list[str]:
    return [word for word, depth in _depths(words) if not depth]


def _split(words: Sequence[str], separator: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for word, depth in _depths(words):
        if word == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _beside_strings(words: Sequence[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for word, depth in _depths(words):
        if word[0] == '"' and not depth:
            parts += [[word], []]
        else:
            parts[-1].append(word)
    return [part for part in parts if part]


def _unwrapped(words: list[str]) -> list[str]:
    """Without casts, outer brackets, and calls that turn a number into text."""
    text = " ".join(word if word[0] not in "\"'" else f'"{n}' for n, word in enumerate(words))
    types = rf"(?:(?:{_TYPE.pattern}) )+"
    text = re.sub(
        rf"\bstd :: |\( {types}\) (?=[\w(])|\bstatic_cast < {types}> | \. c_str \( \)", "", text
    )
    inner = [words[int(it[1:])] if it[0] == '"' else it for it in text.split()]
    while _outermost(inner)[-2:] == ["(", ")"] and (start := inner.index("(")) <= 1:
        if len(_outermost(inner)) > start + 2 or (start and not _TO_TEXT.fullmatch(inner[0])):
            break
        inner = inner[start + 1 : -1]
    return inner


def _unquoted(literal: str) -> str:
    escapes = {"\n": "", "n": "\n", "t": " "}
    text = literal[1:].removesuffix('"')
    return re.sub(r"\\((?s:.))", lambda it: escapes.get(it[1], it[1]), text)


def _as_operand(value: _Value) -> str:
    if isinstance(value, str):
        return re.sub(r"^([\d.]+(?:[eE][-+]?\d+)?)[fF]$", r"\1", value)
    return f"({value})"


def _formatted(options: str, conversion: str, value: _Value) -> str:
    if isinstance(value, float) and conversion == "s":
        conversion = "g"
    with suppress(TypeError, ValueError, OverflowError):
        return UNKNOWN if value is None else f"%{options}{conversion}" % value
    return UNKNOWN
