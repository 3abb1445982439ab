"""Writes what threads hold after a tree as a plain reduction or scan over their leaves.

Where every thread of a warp `w` holds the total of the warp's `v`, that is `v_total[w]`, after
    v_total[w] = 0;  barrier;  v_total[w] += v;  barrier

This code is only right once threads take their turns in order, as `serial` makes them do.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.carried.operators import OPERATORS, Operator
from tilewright.ir.build import Names, all_of, cast, guarded, integer, scalar_of, zero
from tilewright.transforms.nests import constant_count, flat_trip
from tilewright.transforms.undo.threads import Threads, as_set
from tilewright.transforms.undo.trees.lockstep import Terms
from tilewright.transforms.undo.trees.terms import Choice, Leaf, Total, parts_in

_Digits = tuple[str, ...]
_TOTALS: dict[object, str] = {None: "chosen", "min": "least", "max": "greatest"}


class Source(NamedTuple):
    variable: ir.Var
    threads: int  # those that have it
    place: list[ir.Stmt]  # what is added here runs in those threads, as soon as they have it


class Summaries:
    """For one run of statements. `starts` go before all of them, `pending` before the next."""

    def __init__(
        self,
        threads: Threads,
        names: Names,
        buffers: dict[ir.Buffer, str],
        is_number: Callable[[ir.Expr], bool],
    ) -> None:
        """`buffers` gets each new one, with "reduction", "scan" or nothing."""
        self.threads, self.names, self.buffers, self.is_number = threads, names, buffers, is_number
        self.sources: dict[str, Source] = {}
        self.starts: list[ir.Stmt] = []
        self.pending: list[ir.Stmt] = []
        self._made: dict[object, ir.Expr] = {}

    def of(self, terms: Terms, type: ir.Scalar) -> ir.Expr | None:
        if any(isinstance(term, Choice) for term in terms.values()):
            return self._choice(terms)
        operator = next((t.operator for t in terms.values() if isinstance(t, Total)), None)
        parts = {thread: parts_in(term, operator) for thread, term in terms.items()}
        if any(own is None for own in parts.values()):
            return None
        found: list[ir.Expr | None] = []
        for source in sorted({s for own in parts.values() for s in own or ()}, key=str):
            seen = {thread: (own or {}).get(source, 0) for thread, own in parts.items()}
            if isinstance(source, ir.Const):
                found.append(source if all(seen.values()) else None)
            else:
                found.append(self._over_threads(operator, source, seen))
        known = [each for each in found if each]
        if len(known) < len(found) or not known or (len(known) > 1 and not operator):
            return None
        return cast(reduce(operator.combine, known) if operator else known[0], type)

    def _over_threads(
        self, operator: Operator | None, source: str, seen: dict[int, int]
    ) -> ir.Expr | None:
        value, having, place = self.sources[source]
        if all(others == 1 << thread for thread, others in seen.items()):
            return value
        digits = self.threads.spread(seen)
        groups = {thread: self.threads.group(thread, digits) for thread in seen}
        reaches: dict[str, Callable[[int], int]] = {"all": lambda _: -1}
        if operator:
            reaches |= {"up to": lambda t: (2 << t) - 1, "before": lambda t: (1 << t) - 1}
        for members in (having, reduce(or_, seen.values())):
            for kind, reach in reaches.items():
                if any(seen[t] != members & group & reach(t) for t, group in groups.items()):
                    continue
                if members == having and kind == "all":
                    return self._total(operator, value, digits, ir.TRUE, place)
                if not (test := self.threads.test_for(members)):
                    break
                if operator and kind != "all":
                    return self._running(operator, value, digits, test, kind == "up to")
                return self._total(operator, value, digits, test)
        return None

    def _accumulator(self, start: ir.Const, stem: str, digits: _Digits, finding: str) -> ir.Load:
        outer = [each for each in self.threads.digits if each.counter.name not in digits]
        size = reduce(lambda n, loop: n * constant_count(loop), outer, 1)
        buffer = ir.Buffer(self.names.fresh(stem), start.type, ir.Space.SHARED, size)
        self.buffers[buffer] = finding
        self.starts.append(ir.Store(buffer.name, flat_trip(outer), start))
        return ir.Load(buffer.name, flat_trip(outer), start.type)

    def _total(
        self,
        operator: Operator | None,
        value: ir.Expr,
        digits: _Digits,
        test: ir.Expr,
        place: list[ir.Stmt] | None = None,
    ) -> ir.Expr:
        """Without an operator, one thread of each group passes the test."""
        if (key := (operator, value, digits, test, id(place))) not in self._made:
            type, stem = scalar_of(value.type), _TOTALS.get(operator and operator.word, "total")
            start = operator.identity(type) if operator else zero(type)
            total = self._accumulator(start, stem, digits, "reduction" * bool(operator))
            new = operator.combine(total, value) if operator else value
            (place or self.pending).extend(
                guarded(test, (ir.Store(total.array, total.index, new),))
            )
            self.pending.append(ir.Barrier())
            self._made[key] = total
        return self._made[key]

    def _running(
        self, operator: Operator, value: ir.Expr, digits: _Digits, test: ir.Expr, inclusive: bool
    ) -> ir.Expr:
        if (key := (operator, value, digits, test, inclusive)) not in self._made:
            start = operator.identity(scalar_of(value.type))
            total = self._accumulator(start, "running", digits, "scan")
            own = self._made[key] = self.names.variable("prefix", value.type)
            step = ir.Store(total.array, total.index, operator.combine(total, value))
            steps = *guarded(test, (step,)), ir.Assign(own, total)
            self.pending += steps if inclusive else steps[::-1]
        return self._made[key]

    def _choice(self, terms: Terms) -> ir.Expr | None:
        """One reduction for each key, among the rows that are still tied."""
        choices = {t: term for t, term in terms.items() if isinstance(term, Choice)}
        if len(choices) < len(terms):
            return None
        tables = {id(each): _Table(each) for each in choices.values()}
        table = next(iter(tables.values()))
        if len(table.sources) != 1 or any(each.form != table.form for each in tables.values()):
            return None
        seen = {thread: tables[id(choice)].members for thread, choice in choices.items()}
        digits, members = self.threads.spread(seen), reduce(or_, seen.values())
        if any(own != members & self.threads.group(t, digits) for t, own in seen.items()):
            return None
        columns = [self._spelt(source) for source in table.sources[0]]
        *keys, value = columns
        fixed, least = [list(row) for row in table.constants], table.least
        if not all(map(self.is_number, [*keys, *(key for row in fixed for key in row[:-1])])):
            return None  # With NaN among its keys, a choice does not associate.
        if not (test := self.threads.test_for(members)):
            return None
        if table.key is None:
            if not (rank := self._rank(list(tables.values()))):
                return None
            keys, least = [*keys, rank], (*least, True)
            ranks = map(integer, table.ranks_of_constants)
            fixed = [[*row[:-1], n, row[-1]] for row, n in zip(fixed, ranks, strict=True)]
        tied: list[ir.Expr] = [ir.TRUE] * len(fixed)
        for column, (key, is_least) in enumerate(zip(keys, least, strict=True)):
            name = "f" * scalar_of(key.type).is_float + ("min" if is_least else "max")
            operator = OPERATORS[name]
            best = self._total(operator, key, digits, test)
            for row, is_tied in zip(fixed, tied, strict=True):
                best = ir.Select(is_tied, operator.combine(best, row[column]), best)
            if column == table.key:
                return best
            test = all_of([test, ir.Binary("==", key, best)])
            rows = zip(fixed, tied, strict=True)
            tied = [all_of([was, ir.Binary("==", row[column], best)]) for row, was in rows]
        winner = self._total(None, value, digits, test)
        for row, wins in zip(fixed, tied, strict=True):
            winner = ir.Select(wins, row[-1], winner)
        return winner

    def _spelt(self, source: str | ir.Const) -> ir.Expr:
        return source if isinstance(source, ir.Const) else self.sources[source].variable

    def _rank(self, tables: list["_Table"]) -> ir.Expr | None:
        """A thread's place in the order that settles ties, if all who see it agree on that."""
        ranks: dict[int, int] = {}
        for table in tables:
            if any(ranks.setdefault(thread, n) != n for thread, n in table.ranks.items()):
                return None
        values = tuple(ranks.get(thread, 0) for thread in range(self.threads.count))
        if values not in self._made:
            name, type = self.names.fresh("tie_order"), ir.Scalar.I32
            self.buffers[ir.Buffer(name, type, ir.Space.CONSTANT, len(values), values)] = ""
            self._made[values] = ir.Load(name, self.threads.number, type)
        return self._made[values]


class _Table:
    """A choice's rows, sorted into those of threads and those that are made of constants."""

    def __init__(self, choice: Choice) -> None:
        self.least = choice.least
        columns = list(zip(*choice.keys, strict=True))
        self.key = columns.index(choice.values) if choice.values in columns else None
        self.ranks: dict[int, int] = {}
        self.constants: list[tuple[ir.Expr, ...]] = []
        self.ranks_of_constants: list[int] = []
        sources = []
        for rank, (keys, value) in enumerate(zip(choice.keys, choice.values, strict=True)):
            row: tuple[Leaf, ...] = (*keys, value)
            if (thread := max(leaf.thread for leaf in row)) >= 0:
                self.ranks[thread] = rank
                sources.append(tuple(leaf.source for leaf in row))
            else:
                self.constants.append(tuple(s for s, _ in row if isinstance(s, ir.Const)))
                self.ranks_of_constants.append(rank)
        self.sources, self.members = list(dict.fromkeys(sources)), as_set(self.ranks)
        order = self.ranks_of_constants if self.key is None else None
        self.form = self.least, self.key, self.sources, self.constants, order
