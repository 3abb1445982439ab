"""Edits a text, whose tokens are found through clang's syntax tree."""

from bisect import bisect_left
from collections.abc import Iterable

from tilewright.emulator.usertext.opencl.words import respelt
from tilewright.emulator.usertext.tokens import code_tokens, partners
from tilewright.frontend.syntax.tree import Node


class Editor:
    """Places count tokens. Lines keep their numbers, and directives stay."""

    def __init__(self, text: str) -> None:
        """`text` has no macros, and a character for each byte that clang read."""
        self.text = text
        self.tokens = code_tokens(text)
        self.words = [token.text for token in self.tokens]  # as the user wrote them
        self.new = list(respelt(self.words))
        self.partner = partners(self.words)
        self._starts = [token.start for token in self.tokens]
        self._before, self._after = [""] * len(self.words), [""] * len(self.words)
        self._last: dict[Node, int] = {}

    def place_at(self, offset: int) -> int:
        return bisect_left(self._starts, offset)

    def first(self, node: Node) -> int:
        return self.place_at(node.cursor.extent.start.offset)

    def last(self, node: Node) -> int:
        """Clang's ranges lack the last parenthesis of `(float4)(x)`, and of all that ends so."""
        chain = [node]
        while chain[-1] not in self._last and chain[-1].operands:
            chain.append(chain[-1].operands[-1])
        last = -1
        for outer in reversed(chain):
            if outer not in self._last:
                last = max(last, self.place_at(outer.cursor.extent.end.offset) - 1)
                if outer.kind == "CSTYLE_CAST_EXPR":
                    last = max(last, self.partner.get(self.partner[self.first(outer)] + 1, last))
                self._last[outer] = last
            last = self._last[outer]
        return last

    def next_outside_brackets(self, place: int, words: Iterable[str]) -> int:
        """The first of `words` from `place` on, or the end of the text."""
        while place < len(self.words) and self.words[place] not in words:
            place = max(place, self.partner.get(place, place)) + 1
        return place

    def replace(self, first: int, last: int, text: str = "") -> None:
        self.new[first : last + 1] = [text, *[""] * (last - first)]

    def put_before(self, place: int, text: str) -> None:
        self._before[place] += text

    def wrap(self, node: Node, before: str, after: str) -> None:
        """Inside all that was put around the node earlier."""
        self.put_before(self.first(node), before)
        last = self.last(node)
        self._after[last] = after + self._after[last]

    def finished(self) -> str:
        pieces, copied = [], 0
        for token, *parts in zip(self.tokens, self._before, self.new, self._after, strict=True):
            # The space keeps `return(float4)x` two words.
            gap = self.text[copied : token.start] or " " * (parts[1] != token.text)
            pieces += [gap, *parts]
            copied = token.end
        return "".join(pieces) + self.text[copied:]
