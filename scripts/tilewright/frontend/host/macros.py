"""Tells which constants are the body of one macro, so that `k(x, N)` and `malloc(N)` stay tied."""

import re
from collections.abc import Mapping

from tilewright.frontend.host.terms import Symbol, Term
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.tree import Node
from tilewright.preprocessor.directives import directives_in

_PLAIN_MACRO = re.compile(r"[^#]*#\s*define\s+(\w+)\s+(\S.*?)\s*", re.DOTALL)


class MacroNames:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._bodies: dict[tuple[str, int], tuple[str, str]] = {}  # by where each starts
        self._symbols: dict[tuple[str, int], Symbol] = {}
        for file, text in texts.items():
            for directive in (it for it in directives_in(text) if it.kind == "define"):
                if found := _PLAIN_MACRO.fullmatch(text, directive.start, directive.end):
                    self._bodies[file, found.start(2)] = found[1], found[2]

    def named(self, node: Node, value: int) -> Term:
        """`node` is a literal, a product of literals or the like, or is in parentheses."""
        first = last = node
        while first.kind != "PAREN_EXPR" and first.operands:
            first = first.operands[0]
        while last.kind != "PAREN_EXPR" and last.operands:
            last = last.operands[-1]
        file, start = libclang.spelt_at(first.cursor)
        if (file, start) not in self._bodies:
            return value
        name, body = self._bodies[file, start]
        last_file, last_start = libclang.spelt_at(last.cursor)
        rest = body[last_start - start :] if last_file == file and last_start >= start else ""
        if not (_is_one_group(rest) if last.kind == "PAREN_EXPR" else rest.isalnum()):
            return value
        return self._symbols.setdefault((name, value), Symbol(name, value))


def _is_one_group(text: str) -> bool:
    depth = 0
    for character in text[:-1]:
        depth += (character == "(") - (character == ")")
        if not depth:
            return False
    return text.endswith(")")
