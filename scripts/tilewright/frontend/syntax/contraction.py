"""Follows the pragmas that forbid fused multiply-adds, which libclang's tree doesn't show.

    #pragma OPENCL FP_CONTRACT OFF
    a * b + c     becomes     add_rn(mul_rn(a, b), c)

Not to fuse is always allowed, so where the text leaves a doubt, contraction is off.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from typing import Any

from clang import cindex

from tilewright.frontend.lowering.arithmetic import type_of
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Binary, Call, Expr
from tilewright.ir.functions import ROUNDED_OPERATORS
from tilewright.preprocessor.directives import OPENING, directives_in
from tilewright.preprocessor.translation import Translation

_GAP = r"[\s\\]"
_SWITCH = re.compile(rf"FP_CONTRACT{_GAP}+(\w+)|\bfp\b[^\n;]*?contract{_GAP}*\({_GAP}*(\w+)")


@dataclass(frozen=True)
class _Switch:
    """It holds from `start` to `end`, in bytes of `file`, until a later one overrides it."""

    file: str
    start: int
    end: float
    is_off: bool


_EVERYWHERE = _Switch("", 0, inf, is_off=True)  # `_Pragma` may be in a macro that is used anywhere


class Contraction:
    def __init__(self, translation: Translation, define: Mapping[str, str]) -> None:
        self._switches = [
            switch
            for file, text in translation.texts.items()
            for switch in _switches_in(translation.unit, file, text)
        ]
        if any(_turns_off(found) for text in define.values() for found in _SWITCH.finditer(text)):
            self._switches.append(_EVERYWHERE)

    def applied(self, operator: Node, operation: Expr) -> Expr:
        """`operation` is what the operator computes."""
        match operation:
            case Binary(op, left, right) if op in ROUNDED_OPERATORS and type_of(operation).is_float:
                if self._is_off(operator):
                    return Call(ROUNDED_OPERATORS[op], (left, right), operation.type)
        return operation

    def _is_off(self, node: Node) -> bool:
        if not (switches := self._switches) or node.is_ours:
            return False
        file, offset = node.position.file, node.cursor.location.offset
        own = [each for each in switches if each.file == file and each.start <= offset < each.end]
        if own and own[-1].end < inf:
            return own[-1].is_off
        # One outside any function lasts into the files that follow, in an order that we can't see.
        leaks = any(each.is_off and each.end == inf and each.file != file for each in switches)
        return leaks or (bool(own) and own[-1].is_off)


def _turns_off(found: re.Match[str]) -> bool:
    return (found[1] or found[2]).lower() not in ("on", "fast", "default")


def _switches_in(unit: Any, file: str, text: str) -> Iterator[_Switch]:
    if "contract" not in text.lower():
        return
    directives = list(directives_in(text))
    places = [directive.start for directive in directives]
    depths = list(accumulate((it.kind in OPENING) - (it.kind == "endif") for it in directives))
    for found in _SWITCH.finditer(text):
        start, is_off = found.start(), _turns_off(found)
        last = bisect(places, start) - 1
        if last < 0 or directives[last].kind != "pragma" or directives[last].end < start:
            yield from [_EVERYWHERE] * is_off
        elif is_off or not depths[last]:
            place = cindex.SourceLocation.from_offset(unit, unit.get_file(file), start)
            around = cindex.Cursor.from_location(unit, place)
            is_local = around is not None and around.kind == cindex.CursorKind.COMPOUND_STMT
            yield _Switch(file, start, around.extent.end.offset if is_local else inf, is_off)
