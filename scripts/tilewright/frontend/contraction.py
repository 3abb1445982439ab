"""Follows the pragmas that forbid fused multiply-adds, which libclang's tree doesn't show.

    #pragma OPENCL FP_CONTRACT OFF
    a * b + c     becomes     add_rn(mul_rn(a, b), c)

Not to fuse is always allowed, so where the text leaves a doubt, contraction is off.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from clang import cindex

from tilewright.frontend import libclang
from tilewright.frontend.arithmetic import type_of
from tilewright.frontend.context import Context
from tilewright.ir import Binary, Call, Expr
from tilewright.ir.functions import ROUNDED_OPERATORS

_GAP = rb"(?:\s|\\)"
_SWITCH = re.compile(rb"FP_CONTRACT%b+(\w+)|\bfp\b[^\n;]*?contract%b*\(%b*(\w+)" % ((_GAP,) * 3))
_COMMENT = re.compile(rb'"(?:\\.|[^"\\\n])*"|(//[^\n]*|/\*.*?\*/)', re.DOTALL)
_CONDITIONAL = re.compile(rb"^[ \t]*#[ \t]*(if|endif)", re.MULTILINE)
_PRAGMA = re.compile(rb"\s*#\s*pragma\b")


@dataclass(frozen=True)
class _Switch:
    """It holds from `start` to `end`, in bytes of `file`, until a later one overrides it."""

    file: str
    start: int
    end: float
    is_off: bool


_SWITCHES: WeakKeyDictionary[Any, list[_Switch]] = WeakKeyDictionary()


def as_pragmas_allow(context: Context, operation: Expr) -> Expr:
    """`operation` is what the operator that is being lowered computes."""
    match operation:
        case Binary(op, left, right) if op in ROUNDED_OPERATORS and type_of(operation).is_float:
            if _is_off(context):
                return Call(ROUNDED_OPERATORS[op], (left, right), operation.type)
    return operation


def _is_off(context: Context) -> bool:
    node = context.open_nodes[-1]
    unit = node.cursor.translation_unit
    if unit not in _SWITCHES:
        _SWITCHES[unit] = list(_switches_of(unit))
    if not (switches := _SWITCHES[unit]) or node.is_ours:
        return False
    file, offset = node.position.file, node.cursor.location.offset
    own = [each for each in switches if each.file == file and each.start <= offset < each.end]
    if own and own[-1].end < inf:
        return own[-1].is_off
    # One outside any function lasts into the files that follow, in an order that we can't see.
    leaks = any(each.is_off and each.end == inf and each.file != file for each in switches)
    return leaks or (bool(own) and own[-1].is_off)


def _switches_of(unit: Any) -> Iterator[_Switch]:
    for file in dict.fromkeys([unit.spelling, *(i.include.name for i in unit.get_includes())]):
        if not libclang.is_ours(file) and Path(file).is_file():
            yield from _switches_in(unit, file)


def _switches_in(unit: Any, file: str) -> Iterator[_Switch]:
    text = Path(file).read_bytes()
    if not re.search(rb"(?i)contract", text):
        return
    text = _COMMENT.sub(lambda found: b" " * len(found[0]) if found[1] else found[0], text)
    directives = list(_CONDITIONAL.finditer(text))
    places = [directive.start() for directive in directives]
    depths = [0, *accumulate(1 if directive[1] == b"if" else -1 for directive in directives)]
    for found in _SWITCH.finditer(text):
        start, state = found.start(), (found[1] or found[2]).lower()
        is_off = state not in (b"on", b"fast", b"default")
        if not _PRAGMA.match(text, text.rfind(b"\n", 0, start) + 1):
            if is_off:  # by `_Pragma`, perhaps from a macro that is used anywhere
                yield _Switch("", 0, inf, is_off)
        elif is_off or not depths[bisect(places, start)]:
            place = cindex.SourceLocation.from_offset(unit, unit.get_file(file), start)
            around = cindex.Cursor.from_location(unit, place)
            is_local = around is not None and around.kind == cindex.CursorKind.COMPOUND_STMT
            yield _Switch(file, start, around.extent.end.offset if is_local else inf, is_off)
