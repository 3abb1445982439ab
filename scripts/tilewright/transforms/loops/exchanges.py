"""Warp operations and block votes, as one core does them between two loops over work-items.

    b = shuffle_down(a, 4)
becomes
    for t { passed[t] = a }
    for t { b = t % 32 + 4 < 32 ? passed[t + 4] : passed[t] }

Work-items that take no part pass zero.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tilewright.ir import (
    TRUE,
    WARP_SIZE,
    Assign,
    Binary,
    BlockVote,
    Body,
    Call,
    Const,
    Expr,
    For,
    Load,
    Scalar,
    Select,
    Store,
    Warp,
)
from tilewright.ir.build import Names, cast, integer, negation, scalar_of, zero


@dataclass(frozen=True)
class Exchange:
    """In the order in which they run."""

    clear: Body  # once for the block
    give: Body  # by each work-item
    combine: Body  # once for the block
    take: Body  # by each work-item


def _int(op: str, left: Expr | int, right: Expr | int) -> Expr:
    first, second = (integer(side) if isinstance(side, int) else side for side in (left, right))
    return Binary(op, cast(first, Scalar.I32), cast(second, Scalar.I32))


def _bit(condition: Expr, place: Expr) -> Expr:
    return Binary("<<", cast(condition, Scalar.U32), cast(place, Scalar.U32))


class Exchanges:
    """`new_buffer` takes a wish for a name, a type and a size. `threads` is at most `width`."""

    def __init__(
        self,
        item: Expr,
        threads: Expr,
        width: int,
        names: Names,
        new_buffer: Callable[[str, Scalar, int], str],
    ) -> None:
        self.item, self.lane = cast(item, Scalar.I32), _int("%", item, WARP_SIZE)
        self.names, self.new_buffer = names, new_buffer
        self.most_warps = -(-width // WARP_SIZE)
        self.has_whole_warps = isinstance(threads, Const) and not width % WARP_SIZE
        self.warps = _int("/", _int("+", threads, WARP_SIZE - 1), WARP_SIZE)
        self.buffers: dict[tuple[str, Scalar], list[str]] = {}

    def of(self, stmt: Warp | BlockVote, active: Expr) -> Exchange:
        """The work-items for which `active` holds take part. `stmt` is not a plain `sync`."""
        assert stmt.result
        gaps = active != TRUE or not self.has_whole_warps
        value = stmt.value or TRUE
        if isinstance(stmt, BlockVote):
            parts, result = self._block_vote(stmt.op, value, gaps)
        elif stmt.lane is not None:
            parts, result = self._shuffle(stmt, value, stmt.lane, gaps)
        elif stmt.op == "match_any":
            parts, result = self._match(value, stmt.mask, gaps)
        else:
            parts, result = self._ballot(negation(value) if stmt.op == "all" else value, gaps)
            result = Binary("&", result, stmt.mask)
            if stmt.op in ("any", "all"):
                result = Binary("!=" if stmt.op == "any" else "==", result, zero(Scalar.U32))
        done = Assign(stmt.result, cast(result, stmt.result.type), position=stmt.position)
        return Exchange(parts.clear, parts.give, parts.combine, (*parts.take, done))

    def _buffer(self, wish: str, type: Scalar, size: int) -> str:
        """Two take turns, as one loop may take from the last exchange and give to the next."""
        pair = self.buffers.setdefault((wish, type), [])
        pair.append(pair.pop(0) if len(pair) == 2 else self.new_buffer(wish, type, size))
        return pair[-1]

    def _passed(self, value: Expr, gaps: bool) -> tuple[Exchange, Callable[[Expr], Expr]]:
        """Also gives a way to read what any work-item has passed."""
        type = Scalar.I32 if value.type is Scalar.BOOL else scalar_of(value.type)
        array = self._buffer("passed", type, self.most_warps * WARP_SIZE)
        clear: Body = ()
        if gaps:
            place = self.names.variable("place", Scalar.I32)
            places = _int("*", self.warps, WARP_SIZE)
            clear = (For(place, places, (Store(array, place, zero(type)),)),)
        give = (Store(array, self.item, cast(value, type)),)
        return Exchange(clear, give, (), ()), lambda index: Load(array, index, type)

    def _shuffle(self, stmt: Warp, value: Expr, operand: Expr, gaps: bool) -> tuple[Exchange, Expr]:
        parts, passed = self._passed(value, gaps)
        lanes, last = _int("&", operand, WARP_SIZE - 1), _int("-", stmt.width, 1)
        own = _int("&", self.item, last)  # within its group of `width`
        if stmt.op == "shuffle":
            return parts, passed(_int("+", _int("-", self.item, own), _int("&", lanes, last)))
        if stmt.op == "shuffle_up":
            valid, source = _int(">=", own, lanes), _int("-", self.item, lanes)
        elif stmt.op == "shuffle_down":
            valid, source = _int("<=", _int("+", own, lanes), last), _int("+", self.item, lanes)
        else:
            source = _int("^", self.item, lanes)
            match operand, stmt.width:
                case Const(pattern), Const(width) if 0 <= pattern < width:
                    return parts, passed(source)
            valid = _int("<=", source, _int("|", self.item, last))
        return parts, Select(valid, passed(source), passed(self.item))

    def _ballot(self, vote: Expr, gaps: bool) -> tuple[Exchange, Expr]:
        parts, passed = self._passed(_bit(vote, self.lane), gaps)
        ballots = self._buffer("ballots", Scalar.U32, self.most_warps)
        warp, lane = (self.names.variable(name, Scalar.I32) for name in ("warp", "lane"))
        bits = self.names.variable("bits", Scalar.U32)
        add = Assign(bits, Binary("|", bits, passed(_int("+", _int("*", warp, WARP_SIZE), lane))))
        gather = (Assign(bits, zero(Scalar.U32)), For(lane, integer(WARP_SIZE), (add,)))
        combine = (For(warp, self.warps, (*gather, Store(ballots, warp, bits))),)
        own = Load(ballots, _int("/", self.item, WARP_SIZE), Scalar.U32)
        return Exchange(parts.clear, parts.give, combine, ()), own

    def _match(self, value: Expr, mask: Expr, gaps: bool) -> tuple[Exchange, Expr]:
        type = scalar_of(value.type)
        if type.is_float:
            value = Call("bitcast", (value,), type.unsigned)
        # In a type of their own, the values don't upset the turns of the ballot's buffers.
        parts, passed = self._passed(cast(value, Scalar.U64), gaps=True)
        present, lanes = self._ballot(TRUE, gaps)
        other = self.names.variable("other", Scalar.I32)
        equals = self.names.variable("equals", Scalar.U32)
        theirs = passed(_int("+", _int("-", self.item, self.lane), other))
        add = Assign(
            equals, Binary("|", equals, _bit(Binary("==", theirs, passed(self.item)), other))
        )
        take = (Assign(equals, zero(Scalar.U32)), For(other, integer(WARP_SIZE), (add,)))
        both = Exchange(
            parts.clear + present.clear, parts.give + present.give, present.combine, take
        )
        return both, Binary("&", Binary("&", equals, lanes), mask)

    def _block_vote(self, op: str, vote: Expr, gaps: bool) -> tuple[Exchange, Expr]:
        parts, passed = self._passed(negation(vote) if op == "all" else vote, gaps)
        voter, votes = (self.names.variable(name, Scalar.I32) for name in ("voter", "votes"))
        add = Assign(votes, _int("+", votes, passed(voter)))
        combine = (Assign(votes, integer(0)), For(voter, _int("*", self.warps, WARP_SIZE), (add,)))
        result = votes if op == "count" else _int("!=" if op == "any" else "==", votes, 0)
        return Exchange(parts.clear, parts.give, combine, ()), result
