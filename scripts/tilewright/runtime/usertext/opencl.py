"""The few spellings of OpenCL C that `opencl_compat.h` can't give a meaning in CUDA C++.

__local float tile[64];     ->  __shared__ float tile[64];
__local float* row = tile;  ->  float* row = tile;
(float4)(a, b, c, d)        ->  float4(a, b, c, d)
"""

import re
from itertools import takewhile

from tilewright.runtime.usertext.tokens import Token, tokenise

_VECTOR_LITERAL = re.compile(
    r"\([ \t]*((?:u?(?:char|short|int|long)|float|double)(?:2|3|4|8|16))[ \t]*\)(?=\s*\()"
)
_ONLY_RESERVED_IN_CXX = (
    "new delete this class template typename namespace using operator public protected friend "
    "virtual try catch throw explicit export mutable and or not xor"
)
_PLAIN_WORDS = {
    **dict.fromkeys(("kernel", "__kernel"), "__global__"),
    **dict.fromkeys(("global", "__global", "private", "__private", "register"), ""),
    "restrict": "__restrict__",
    **{word: f"{word}_" for word in _ONLY_RESERVED_IN_CXX.split()},
}
_LOOK_AHEAD = 16  # tokens, enough for the type of a declaration


def as_cuda(text: str) -> str:
    """`text` has no comments. Lines keep their numbers."""
    tokens = tokenise(text)
    pieces, copied, parentheses = [], 0, 0
    for position, token in enumerate(tokens):
        parentheses += (token.text == "(") - (token.text == ")")
        if token.text in ("local", "__local"):
            points = parentheses > 0 or {"*", "("} & set(_type_after(tokens, position))
            new = "" if points else "__shared__"
        elif token.text in ("constant", "__constant"):
            is_const = "const" in [tokens[position - 1].text, *_type_after(tokens, position)]
            new = "" if is_const else "const"
        else:
            new = _PLAIN_WORDS.get(token.text, token.text)
        pieces += [text[copied : token.start], new]
        copied = token.end
    return _VECTOR_LITERAL.sub(r" \1", "".join(pieces) + text[copied:])


def _type_after(tokens: list[Token], position: int) -> list[str]:
    """The words of a declaration from `position` on, and the first sign that follows them."""
    following = tokens[position + 1 : position + _LOOK_AHEAD]
    words = list(takewhile(lambda t: t.is_word and t.text != "__attribute__", following))
    return [token.text for token in following[: len(words) + 1]]
