"""The spellings of OpenCL C that `opencl_compat.h` alone can't give a meaning in CUDA C++.

__local float tile[64];     ->  __shared__ float tile[64];
__local float* row = tile;  ->  float* row = tile;
(float4)(a, b, c, d)        ->  float4(a, b, c, d)
v.xy = w.zx;                ->  v.set(Lanes<0, 1>()) = w.get(Lanes<2, 0>());
convert_int4_sat(v)         ->  (convert<int, true, Rounding::rtz>)(v)

New commas stay within parentheses, as they may be in the argument of a macro.
"""

import re
from itertools import takewhile

from tilewright.runtime.usertext.tokens import Token, tokenise

_SCALAR, _WIDTH = r"(?:u?(?:char|short|int|long)|float|double)", r"(?:2|3|4|8|16)"
_VECTOR_LITERAL = re.compile(rf"\([ \t]*({_SCALAR}{_WIDTH})[ \t]*\)(?=\s*\()")
_CONVERSION = re.compile(rf"convert_({_SCALAR}){_WIDTH}?(_sat)?(?:_(rt[ezpn]))?")
_ASSIGNMENT = re.compile(r"\s*(?:[-+*/%&|^]|<<|>>)?=(?!=)")
_STRUCT_BODY = re.compile(r"\b(?:struct|union)\b[^;{}()]*\{((?:[^{}]|\{[^{}]*\})*)\}")

_ONLY_RESERVED_IN_CXX = (
    "new delete this class template typename namespace using operator public protected friend "
    "virtual try catch throw explicit export mutable and or not xor "
    "threadIdx blockIdx blockDim gridDim warpSize"
)
_OURS = "Vector Lanes Half Parts ScalarOr Selection Signed Atomic Rounding FirstVector lane convert"
_PLAIN_WORDS = {
    **dict.fromkeys(("kernel", "__kernel"), "__global__"),
    **dict.fromkeys(("global", "__global", "private", "__private", "register"), ""),
    "restrict": "__restrict__",
    **{word: f"{word}_" for word in f"{_ONLY_RESERVED_IN_CXX} {_OURS}".split()},
}
_HALVES = {"lo": "0, 0, 1", "hi": "1, 0, 1", "even": "0, 0, 2", "odd": "0, 1, 2"}
_LOOK_AHEAD = 16  # tokens, enough for the type of a declaration


def as_cuda(text: str) -> str:
    """`text` has no comments. Lines keep their numbers."""
    text = _VECTOR_LITERAL.sub(r" \1", text)
    tokens = tokenise(text)
    fields = set(re.findall(r"\w+", " ".join(_STRUCT_BODY.findall(text))))
    pieces, copied, parentheses = [], 0, 0
    for position, token in enumerate(tokens):
        parentheses += (token.text == "(") - (token.text == ")")
        if token.text in ("local", "__local"):
            points = parentheses > 0 or {"*", "("} & set(_type_after(tokens, position))
            new = "" if points else "__shared__"
        elif token.text in ("constant", "__constant"):
            is_const = "const" in [tokens[position - 1].text, *_type_after(tokens, position)]
            new = "" if is_const else "const"
        elif text.endswith((".", "->"), 0, copied) and token.text not in fields:
            new = _component(token.text, is_assigned=bool(_ASSIGNMENT.match(text, token.end)))
        else:
            new = renamed(token.text)
        pieces += [text[copied : token.start], new]
        copied = token.end
    return "".join(pieces) + text[copied:]


def renamed(word: str) -> str:
    if found := _CONVERSION.fullmatch(word):
        saturate = "true" if found[2] else "false"
        return f"(convert<{found[1]}, {saturate}, Rounding::{found[3] or 'rtz'}>)"
    if found := re.fullmatch(rf"as_({_SCALAR}{_WIDTH}?)", word):
        return f"same_bits<{found[1]}>"
    if found := re.fullmatch(rf"(vload|vstore)({_WIDTH})", word):
        return f"{found[1]}<{found[2]}>"
    return _PLAIN_WORDS.get(word, word)


def _component(name: str, is_assigned: bool) -> str:
    verb = "set" if is_assigned else "get"
    if name in _HALVES:
        return f"{verb}(Half<{_HALVES[name]}>())"
    if re.fullmatch(r"[xyzw]{2,4}", name):
        indices = list(map("xyzw".index, name))
    elif re.fullmatch(r"(?i)s[0-9a-f]{1,16}", name):
        indices = [int(digit, 16) for digit in name[1:]]
    else:
        return renamed(name)
    if len(indices) == 1:
        return f"at[{indices[0]}]"
    return f"{verb}(Lanes<{', '.join(map(str, indices))}>())"


def _type_after(tokens: list[Token], position: int) -> list[str]:
    """The words of a declaration from `position` on, and the first sign that follows them."""
    following = tokens[position + 1 : position + _LOOK_AHEAD]
    words = list(takewhile(lambda t: t.is_word and t.text != "__attribute__", following))
    return [token.text for token in following[: len(words) + 1]]
