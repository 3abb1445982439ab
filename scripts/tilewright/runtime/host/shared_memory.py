"""Hands `__shared__` variables to the executor, which places, names and watches them.

    __shared__ float a[8], b;

becomes, on the same line,

    typedef float tw_type_a[8], tw_type_b; TW_STATIC_SHARED(a, tw_type_a) TW_STATIC_SHARED(b, ...)
"""

import re
from itertools import pairwise

from tilewright.runtime.usertext.tokens import Token, outside_brackets, tokenise, without_comments

_DECLARATION = re.compile(
    r"(?:\b(?:extern|static|volatile|__device__|__align__\s*\([^;\n]*?\))\s+)*\b__shared__\b[^;#]*;"
)
_STORAGE = {"extern", "static", "__device__", "__shared__"}


def hand_over_shared(text: str) -> str:
    return _DECLARATION.sub(lambda found: _rewrite(found[0]), without_comments(text))


def _rewrite(declaration: str) -> str:
    tokens = tokenise(declaration)
    names = _declared_names(tokens)
    macro = "TW_DYNAMIC_SHARED" if any(t.text == "extern" for t in tokens) else "TW_STATIC_SHARED"
    for token in reversed(tokens):
        if token in names or token.text in _STORAGE:
            new = f"tw_type_{token.text}" if token in names else ""
            declaration = declaration[: token.start] + new + declaration[token.end :]
    # A GNU attribute before the type applies to every name, which `alignas` on a typedef can't.
    declaration = re.sub(r"\balignas\b", "__align__", declaration)
    references = (f"{macro}({name.text}, tw_type_{name.text})" for name in names)
    return f"typedef {declaration} {' '.join(references)}"


def _declared_names(tokens: list[Token]) -> list[Token]:
    """The last word of each declarator, leaving out attributes and template arguments."""
    outer = outside_brackets(tokens)
    names, angles, last_word = [], 0, None
    for token, following in pairwise(outer):
        angles += token.text.count("<") - token.text.count(">")
        if token.is_word and following.text != "(":
            last_word = token
        if following.text in (",", ";") and not angles and last_word:
            names.append(last_word)
    return names
