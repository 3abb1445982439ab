"""What libclang's tree doesn't say of a function, read from the function's printed text.

The tree leaves out which parts of `for (;;)` are missing and which lanes `v.zyx` names. The printed
text has them, with macros expanded, in the order of the tree.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.tree import Node

_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_NUMBER = re.compile(r"(?<![\w.])\d[\w.]*")
_TRANSPARENT = ("PAREN_EXPR", "CONDITIONAL_OPERATOR")  # they name what their operands name
_SWIZZLE = r"[xyzw]+|[rgba]+|[sS][0-9a-fA-F]+|lo|hi|even|odd"


class Outline:
    def __init__(self, function: Node) -> None:
        self._function = function
        self._text = _QUOTED.sub("0", function.printed)

    @cached_property
    def with_initialiser(self) -> set[Node]:
        """Each `if (init; test)` and `switch (init; test)`."""
        headers = list(self._headers(r"if|if constexpr|switch"))
        if all(len(parts) == 1 for parts in headers):
            return set()
        found = [n for n in self._function.descendants() if n.kind in ("IF_STMT", "SWITCH_STMT")]
        if len(found) != len(headers):
            raise Unsupported("an `if` inside a type or an initialiser")
        return {node for node, parts in zip(found, headers, strict=True) if len(parts) > 1}

    @cached_property
    def changed(self) -> set[Node]:
        """Variables that may change: those used other than by a conversion to their value."""
        return {
            variable
            for node in self._function.descendants()
            if node.kind not in ("UNEXPOSED_EXPR", *_TRANSPARENT)
            for child in node.children
            for variable in _named_by(child)
        }

    def for_parts(self, loop: Node) -> list[Node | None]:
        """The initialiser, condition and increment."""
        if loop.has("VAR_DECL"):
            raise Unsupported("a declaration as a loop's condition")
        parts = iter(loop.children)
        return [next(parts) if text.strip() else None for text in self._for_headers[loop]]

    @cached_property
    def _for_headers(self) -> dict[Node, list[str]]:
        loops = [node for node in self._function.descendants() if node.kind == "FOR_STMT"]
        headers = [parts for parts in self._headers("for") if len(parts) == 3]
        if len(loops) != len(headers):
            raise Unsupported("a `for` loop inside a type or an initialiser")
        return dict(zip(loops, headers, strict=True))

    def _headers(self, keywords: str) -> Iterator[list[str]]:
        """The text in the parentheses after each keyword, split at its semicolons."""
        for keyword in re.finditer(rf"\b(?:{keywords}) \(", self._text):
            parts, depth, start = [], 0, keyword.end()
            for mark in re.compile(r"[(){};]").finditer(self._text, start):
                if depth == 0 and mark[0] in ";)":
                    parts.append(self._text[start : mark.start()])
                    start = mark.end()
                depth += (mark[0] in "({") - (mark[0] in ")}")
                if depth < 0:
                    break
            yield parts

    @cached_property
    def swizzles(self) -> dict[Node, str]:
        """The text after the dot, for each access to lanes of an OpenCL vector."""
        texts = re.findall(rf"(?:\.|->)({_SWIZZLE})\b", _NUMBER.sub("0", self._text))
        accesses = list(_accesses(self._function))
        if len(accesses) != len(texts):
            raise Unsupported(
                "a swizzle that a macro or a type hides", "Write it in the function's own text."
            )
        pairs = zip(accesses, texts, strict=True)
        return {node: text for node, text in pairs if node.kind == "UNEXPOSED_EXPR"}


def _named_by(node: Node) -> Iterator[Node]:
    if node.kind == "DECL_REF_EXPR" and node.referenced:
        yield node.referenced
    elif node.kind in _TRANSPARENT:
        for operand in node.operands:
            yield from _named_by(operand)


def _accesses(node: Node) -> Iterator[Node]:
    """Swizzles, and the struct members that are spelt like one, in the order of the text."""
    for child in node.children:
        yield from _accesses(child)
    if node.kind in ("MEMBER_REF_EXPR", "MEMBER_REF"):
        if re.fullmatch(_SWIZZLE, node.name):
            yield node
    elif node.kind == "UNEXPOSED_EXPR" and len(node.children) == 1 and _is_swizzle(node):
        yield node


def _is_swizzle(node: Node) -> bool:
    """Conversions look the same, but keep their operand's lanes and its extent in the text."""
    operand = node.children[0].cursor
    source, result = operand.type.get_canonical(), node.cursor.type.get_canonical()
    if source.kind.name == "POINTER" or source.kind.name.endswith("ARRAY"):
        is_vector = pointee_of(source).kind.name == "EXTVECTOR"
        return bool(is_vector and node.cursor.extent != operand.extent)
    return bool(source.kind.name == "EXTVECTOR") and (
        result.kind.name != "EXTVECTOR"
        or result.element_count != source.element_count
        or node.cursor.extent != operand.extent
    )


def pointee_of(canonical: Any) -> Any:
    """Libclang gives the parameter `float2 v[4]` the type of an array."""
    return canonical.get_pointee() if canonical.kind.name == "POINTER" else canonical.element_type


def picked_lanes(swizzle: str, count: int) -> list[int]:
    """Of three lanes, `.hi` and `.odd` include a fourth, whose value is undefined."""
    padded = list(range(4 if count == 3 else count))
    half = len(padded) // 2
    halves = {"lo": padded[:half], "hi": padded[half:], "even": padded[::2], "odd": padded[1::2]}
    if swizzle in halves:
        return halves[swizzle]
    if swizzle[0] in "sS":
        lanes = [int(digit, 16) for digit in swizzle[1:]]
    else:
        lanes = ["xyzwrgba".index(letter) % 4 for letter in swizzle]
    if max(lanes) >= count:
        raise Unsupported(f"`.{swizzle}` on a vector of {count}")
    return lanes
