"""Hands `__shared__` variables to the executor, which places, names and watches them.

    __shared__ float a[8], b;

becomes, on the same line,

    typedef float tw_type_a[8], tw_type_b; TW_STATIC_SHARED(a, tw_type_a) TW_STATIC_SHARED(b, ...)
"""

import re
from itertools import pairwise

from tilewright.emulator.usertext.tokens import Token, outside_brackets, tokenise, without_comments

# Qualifiers match without a declaration too, so that no text is searched twice.
_QUALIFIER = r"\b(?:extern|static|volatile|__device__|__align__\s*\([^;\n]{0,200}?\))\s+"
_STORED_TYPE = r"\b(?:extern|static)\s+(?:[\w:]+[\s*]+){1,4}?"  # `extern float __shared__ a[]`
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"  # as in `__shared__ union {...} room`
_DECLARATION = re.compile(
    rf"(?:{_STORED_TYPE})?(?:{_QUALIFIER})*+\b__shared__\b(?:{_BRACES}|[^;#])*+;?|(?:{_QUALIFIER})++"
)
_STORAGE = {"extern", "static", "__device__", "__shared__"}


def hand_over_shared(text: str) -> str:
    def replace(found: re.Match[str]) -> str:
        return _rewrite(found[0]) if found[0].endswith(";") else found[0]

    return _DECLARATION.sub(replace, without_comments(text))


def _rewrite(declaration: str) -> str:
    tokens = tokenise(declaration)
    names = _declared_names(tokens)
    macro = "TW_DYNAMIC_SHARED" if any(t.text == "extern" for t in tokens) else "TW_STATIC_SHARED"
    renamed, pieces, position = set(names), [], 0
    for token in tokens:
        if token in renamed or token.text in _STORAGE:
            new = f"tw_type_{token.text}" if token in renamed else ""
            pieces += [declaration[position : token.start], new]
            position = token.end
    declaration = "".join(pieces) + declaration[position:]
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
