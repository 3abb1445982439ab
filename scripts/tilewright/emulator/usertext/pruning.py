"""Blanks the declarations that a kernel can't need: host code, other kernels, unused helpers.

The text is not preprocessed, as no compiler may be at hand. So this goes by names, and keeps
device code when in doubt. Directives stay, but for the `#pragma unroll` of a loop that goes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from tilewright.emulator.usertext.tokens import (
    CLOSING,
    DIRECTIVE,
    OPENING,
    Token,
    blanked,
    code_tokens,
    outside_brackets,
    tokenise,
)

_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)(.*)", re.DOTALL)
_UNROLL = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+unroll\b.*(?<!\\)$", re.MULTILINE)
_ATTRIBUTES = {"__attribute__", "__align__", "alignas", "__launch_bounds__", "decltype"}
_ON_DEVICE = {"__global__", "__device__", "__constant__", "__shared__", "constexpr", "texture"}
_ON_DEVICE |= {"__managed__"}
_TYPES_AND_CONSTANTS = {
    "typedef",
    "using",
    "struct",
    "class",
    "union",
    "enum",
    "const",
    "namespace",
}
_AFTER_A_NAME = {"(", "[", "{", "=", ";", ",", ":", "<"}
_BUILT_IN_TYPES = {"void", "bool", "char", "short", "int", "long", "unsigned", "float", "double"}
_NEVER_NAMES = _ATTRIBUTES | _TYPES_AND_CONSTANTS | _BUILT_IN_TYPES | {"template"}

Macros = Mapping[str, set[str]]  # the tokens of each one's definitions


@dataclass(frozen=True)
class _Declaration:
    tokens: list[Token]

    @cached_property
    def outer(self) -> list[str]:
        """The tokens outside brackets, after any `template <...>`."""
        texts = [token.text for token in outside_brackets(self.tokens)]
        if texts[:2] != ["template", "<"]:
            return texts
        angles = 0
        for position, text in enumerate(texts[1:], 2):
            angles += (text == "<") - (text == ">")
            if not angles:
                return texts[position:]
        return texts

    @cached_property
    def is_function(self) -> bool:
        for before, text in pairwise(self.outer):
            if before == "typedef" or (text in ("=", "{") and before != "operator"):
                return False
            if before == "operator" or (text == "(" and before not in _ATTRIBUTES):
                return True
        return False

    @cached_property
    def words(self) -> set[str]:
        return {token.text for token in self.tokens if token.is_word}

    @cached_property
    def names(self) -> set[str]:
        """What it may declare."""
        if "enum" in self.outer:
            return self.words - _NEVER_NAMES
        typedef = "typedef" in self.outer
        # A function pointer's name is in brackets, but a struct's members are not declared here.
        is_bracketed = typedef and "{" not in self.outer
        texts = [token.text for token in self.tokens] if is_bracketed else self.outer
        followers = _AFTER_A_NAME | {")", "__attribute__"}
        found = {name for name, after in pairwise(texts) if after in followers}
        return (found & self.words) - _NEVER_NAMES


def only_device_code(text: str, entry: str) -> str:
    """`text` has no comments. `entry` is the expression that names the kernel."""
    macros = _macros(text)
    declarations = list(_split(code_tokens(text), macros))
    usable = [d for d in declarations if _may_be_for_device(d, macros)]
    named = re.findall(r"\bnamespace\s+(\w+)(?:\s*::\s*\w+)*\s*[{=]", text)
    spaces = {"cooperative_groups", *named}
    roots = [d for d in usable if _is_always_needed(d, macros, spaces)]
    kept = {id(d) for d in _reachable(entry, roots, usable, macros)}
    characters = list(text)
    for declaration in declarations:
        if id(declaration) not in kept:
            for token in declaration.tokens:
                characters[token.start : token.end] = blanked(token.text)
            span = declaration.tokens[0].start, declaration.tokens[-1].end
            for pragma in _UNROLL.finditer(text, *span):
                characters[pragma.start() : pragma.end()] = blanked(pragma[0])
    return re.sub(r"(?<![ \t])[ \t]+\n", "\n", "".join(characters))


def _macros(text: str) -> Macros:
    macros: defaultdict[str, set[str]] = defaultdict(set)
    for directive in DIRECTIVE.findall(text):
        if define := _DEFINE.match(directive):
            macros[define[1]] |= {token.text for token in tokenise(define[2])}
    return dict(macros)


def _split(tokens: list[Token], macros: Macros) -> Iterator[_Declaration]:
    """The declarations at namespace scope. The braces of namespaces belong to none."""
    pending: list[Token] = []
    depth = 0
    for token in tokens:
        if depth == 0 and (token.text == "}" or (token.text == "{" and _opens_scope(pending))):
            pending = []
            continue
        pending.append(token)
        depth += (token.text in OPENING) - (token.text in CLOSING)
        if depth == 0 and (
            token.text == ";"
            or (token.text == "}" and _Declaration(pending).is_function)
            or (token.text == ")" and _declares_by_macro(pending[0].text, macros))
        ):
            yield _Declaration(pending)
            pending = []


def _opens_scope(head: list[Token]) -> bool:
    texts = [token.text for token in head]
    return "namespace" in texts or texts[-2:] == ["extern", '"C"']


def _declares_by_macro(first_word: str, macros: Macros) -> bool:
    return bool(macros.get(first_word, set()) & {"{", ";"})


def _may_be_for_device(declaration: _Declaration, macros: Macros) -> bool:
    words = _with_expansions(set(declaration.outer), macros)
    is_data = not declaration.is_function or "struct" in declaration.outer[:1]
    return bool(words & _ON_DEVICE or (is_data and words & _TYPES_AND_CONSTANTS)) or words == {";"}


def _is_always_needed(declaration: _Declaration, macros: Macros, namespaces: set[str]) -> bool:
    """Whether it takes effect without being named."""
    outer = declaration.outer
    if outer[:2] == ["using", "namespace"]:
        return outer[2] in namespaces
    return outer == [";"] or "operator" in outer or _declares_by_macro(outer[0], macros)


def _with_expansions(words: set[str], macros: Macros) -> set[str]:
    found, pending = set(words), list(words)
    while pending:
        new = macros.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def _reachable(
    entry: str, roots: list[_Declaration], usable: list[_Declaration], macros: Macros
) -> list[_Declaration]:
    declaring = defaultdict(list)
    for declaration in usable:
        for name in filter(str.isidentifier, _with_expansions(declaration.names, macros)):
            declaring[name].append(declaration)
    # A macro that pastes tokens may name any helper.
    helpers = (d for d in usable if d.is_function or d.words & _ON_DEVICE)
    declaring["##"] = [d for d in helpers if "__global__" not in d.words]
    entry_words = {token.text for token in tokenise(entry)}
    if not entry_words & declaring.keys():
        return usable
    reached = {id(root): root for root in roots}
    pending = [entry_words, *(root.words for root in roots)]
    while pending:
        for word in _with_expansions(pending.pop(), macros):
            for declaration in declaring.pop(word, ()):
                if id(declaration) not in reached:
                    reached[id(declaration)] = declaration
                    pending.append(declaration.words)
    return list(reached.values())
