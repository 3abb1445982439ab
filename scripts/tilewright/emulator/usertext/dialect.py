"""Rewrites in standard C++ what nvcc takes from GNU C, as NVRTC doesn't.

(float2){x, y}               ->  float2 {x, y}
({ int t = f(); t * t; })    ->  ([&]{ int t = f(); return t * t; }())
"""

import re
from collections.abc import Iterator, Sequence, Set

from tilewright.emulator.usertext.declarations import Declaration
from tilewright.emulator.usertext.tokens import Token, code_tokens, partners

_RESPELT = {
    "register": "",
    "__extension__": "",
    "__builtin_popcount": "__popc",
    "__builtin_popcountl": "__popcll",
    "__builtin_popcountll": "__popcll",
    "__builtin_clz": "__clz",
    "__builtin_clzl": "__clzll",
    "__builtin_clzll": "__clzll",
}
_OF_C_LIBRARY = re.compile(
    r"__builtin_(mem(cpy|set)|is(nan|inf|finite)"
    r"|(f(abs|min|max|ma)|sqrt|floor|ceil|trunc|r?ound|rint|copysign|exp2?|log2?|pow|sin|cos)f?)"
)
_JUMPS = {"return", "goto"}
_STATEMENTS = {"if", "else", "for", "while", "do", "switch", "break", "continue", "}"}


def standard(text: str, types: Set[str]) -> str:
    """`text` has no macros. `types` are the names of types. Lines keep their numbers."""
    tokens = code_tokens(text)
    words = [token.text for token in tokens]
    new, partner = [_respelt(word) for word in words], partners(words)
    for place, word in enumerate(words[:-1]):
        if word == "]" and words[place + 1] == "__device__":  # of a lambda
            new[place + 1] = ""
        elif word == "(" and words[place + 1] == "{" and place + 1 in partner:
            _statement_expression(words, new, partner, place + 1)
        elif word == ")" and words[place + 1] == "{" and (first := partner.get(place)):
            _compound_literal(words, new, first, place, types)
    pieces, copied = [], 0
    for token, spelt in zip(tokens, new, strict=True):
        pieces += [text[copied : token.start], spelt]
        copied = token.end
    return "".join(pieces) + text[copied:]


def with_device_marks(text: str, tokens: Sequence[Token], outermost: list[Declaration]) -> str:
    """Every function but the kernels is `__device__`, as nvcc has no option that makes it so."""
    for place in sorted(set(_unmarked([it.text for it in tokens], outermost)), reverse=True):
        text = f"{text[: tokens[place].start]}__device__ {text[tokens[place].start :]}"
    return text


def _unmarked(words: list[str], declarations: list[Declaration]) -> Iterator[int]:
    """The place for each one's mark, which follows any `template <...>` or `extern "C"`."""
    for it in declarations:
        yield from _unmarked(words, it.parts)
        if it.kind != "function" or {"__device__", "__global__"} & {*words[it.first : it.body]}:
            continue
        place, depth = it.first, 0
        while depth or words[place] in ("template", "<", "extern", '"C"'):
            depth += (words[place] == "<") - (words[place] == ">")
            place += 1
        yield place


def _respelt(word: str) -> str:
    found = _OF_C_LIBRARY.fullmatch(word)
    return found[1] if found else _RESPELT.get(word, word)


def _statement_expression(
    words: list[str], new: list[str], partner: dict[int, int], brace: int
) -> None:
    """`f({1, 2})` has no semicolon."""
    end = partner[brace]
    if words[end - 1] not in (";", "}") or ";" not in (inside := words[brace:end]):
        return
    if _JUMPS.intersection(inside):
        return
    last = end - 1
    while words[end - 1] == ";" and words[last - 1] not in (";", "{") and last > brace + 1:
        opening = partner.get(last - 1, last - 1)
        if words[last - 1] == "}" and words[opening - 1] in (")", "else", ";", "{"):
            break  # a block before the last statement
        last = min(opening, last - 1)
    if words[last] not in _STATEMENTS:
        new[last] = f"return {new[last]}"
    new[brace], new[end] = "[&]{", "}()"


def _compound_literal(
    words: list[str], new: list[str], first: int, last: int, types: Set[str]
) -> None:
    before, named = words[first - 1], words[first + 1 : last]
    opens_a_body = before in (")", "]") or (before.isidentifier() and before != "return")
    is_type = 0 < len(named) <= 2 and named[-1] in types and set(named[:-1]) <= {"struct", "union"}
    if is_type and not opens_a_body and "operator" not in words[first - 4 : first]:
        new[first : last + 1] = [" ", *[""] * (len(named) - 1), named[-1], ""]
