"""Replaces what differs between operations by fields of a record, so all warps run one code.

    for r { k = A[r] * exp(E[r] * x) * c[32 * species[r] + lane] }
becomes, with the records in the order in which each warp needs them,
    for row { k = numbers[2 * row] * exp(numbers[2 * row + 1] * x) * c[indices[row] + lane] }

A warp either loads each field, all lanes at one address, or the record is striped: lane n loads
field n a trip ahead, and shuffles hand it to the others. Inner loops get records of their own.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from tilewright.analysis.banks import WIDEST_ACCESS_BYTES
from tilewright.analysis.effects import used, variables_in
from tilewright.ir import Assign, Binary, Body, Const, Expr, For, If, Load, Scalar, Stmt, Var, Warp
from tilewright.ir.build import cast, scalar_of
from tilewright.ir.evaluate import Values
from tilewright.ir.walk import (
    map_bodies,
    map_expressions,
    map_operands,
    subexpressions,
    substitute_in,
)
from tilewright.transforms.warps.dataflow.graph import LANES, Graph
from tilewright.transforms.warps.dataflow.static import Rows, starts_of
from tilewright.transforms.warps.indices import plus, small, spaced

FEWEST_STRIPED = 3  # Fewer fields than this come in one load anyway.


@dataclass(frozen=True)
class Recorded:
    """Code for the record at `row`. `ahead` comes before a loop over consecutive rows."""

    ahead: Body
    body: Body


@dataclass
class _Scope:
    rows: Rows
    counter: Var
    name: str
    stripes: bool
    parent: _Scope | None = None
    columns: dict[tuple[Scalar, bytes], tuple[Var, Values]] = field(default_factory=dict)


class Recorder:
    def __init__(self, graph: Graph, lane: Var, *, striped: bool) -> None:
        self.graph, self.lane, self.striped = graph, lane, striped

    def recorded(
        self, name: str, counter: Var, rows: Rows, body: Body, row: Expr, first: Expr | None
    ) -> Recorded:
        """`first` is the row that a loop starts at, or None if rows may be skipped."""
        scope = _Scope(rows, counter, name, self.striped)
        return self.finished(scope, self.block(body, scope, rows, row, uniform=True), row, first)

    def block(self, body: Body, scope: _Scope, rows: Rows, row: Expr, *, uniform: bool) -> Body:
        done: list[Stmt] = []
        for stmt in body:
            new = map_expressions(stmt, lambda expr: self.expression(expr, scope))
            if isinstance(stmt, For) and isinstance(new, For) and rows.enters(stmt):
                done += self.loop(stmt, new.count, scope, rows, row, uniform=uniform)
            elif isinstance(stmt, If) and isinstance(new, If):
                test, alike = stmt.condition, uniform and rows.knows(stmt.condition)
                then = self.block(stmt.then, scope, rows.where(test), row, uniform=alike)
                other = self.block(
                    stmt.otherwise, scope, rows.where(test, False), row, uniform=alike
                )
                done.append(replace(new, then=then, otherwise=other))
            else:
                done.append(
                    map_bodies(new, lambda b: self.block(b, scope, rows, row, uniform=False))
                )
        return tuple(done)

    def loop(
        self, loop: For, count: Expr, outer: _Scope, rows: Rows, row: Expr, *, uniform: bool
    ) -> Body:
        inside = rows.inside(loop)
        if not len(inside):
            return ()
        scope = _Scope(inside, loop.counter, outer.name, self.striped and uniform, outer)
        if isinstance(loop.count, Const):
            first = spaced(row, int(loop.count.value))
        else:
            first = self.field(outer, starts_of(rows.counts(loop)), Scalar.I32)
        own = plus(first, loop.counter)
        body = self.block(loop.body, scope, inside, own, uniform=uniform)
        code = self.finished(scope, body, own, first)
        return (*code.ahead, replace(loop, count=count, body=code.body))

    def expression(self, expr: Expr, scope: _Scope) -> Expr:
        if isinstance(expr, Const):
            return expr
        if scope.rows.knows(expr):
            mentioned, owner, top = variables_in(expr), scope, scope
            while top.parent:
                top = top.parent
            while owner.parent and owner.counter.name not in mentioned:
                owner = owner.parent
            if owner is top or (top.counter.name in mentioned and self.looks_up(expr, owner)):
                return self.field(owner, owner.rows.values(expr), scalar_of(expr.type))
        return map_operands(expr, lambda operand: self.expression(operand, scope))

    def looks_up(self, expr: Expr, scope: _Scope) -> bool:
        """Whether a table is read at a place that moves with the scope's counter."""
        return any(
            isinstance(part, Load) and scope.counter.name in variables_in(part)
            for part in subexpressions(expr)
        )

    def field(self, scope: _Scope, values: Values, type: Scalar) -> Expr:
        """Columns that are equal, or whole numbers a fixed distance apart, share a field."""
        if values.tobytes() == values[:1].tobytes() * len(values):
            return Const(float(values[0]) if type.is_float else int(values[0]), type)
        if type.is_float or max(-int(values.min()), int(values.max())) >= 2**30:
            return self.column(scope, values.astype(type.value), values.tobytes())[0]
        values = values.astype(np.int64)
        is_short = values.min() >= 0 and values.max() <= Scalar.U16.limits[1]
        stored = values.astype(np.uint16 if is_short else np.int32)
        variable, kept = self.column(scope, stored, (values - values[0]).tobytes())
        value = plus(variable, int(values[0]) - int(kept[0]))
        return Binary("!=", value, small(0)) if type is Scalar.BOOL else cast(value, type)

    def column(self, scope: _Scope, values: Values, likeness: bytes) -> tuple[Var, Values]:
        type = Scalar(values.dtype.name)
        if (type, likeness) not in scope.columns:
            held = Scalar.I32 if type is Scalar.U16 else type
            variable = self.graph.names.variable("number" if type.is_float else "index", held)
            scope.columns[type, likeness] = variable, values
        return scope.columns[type, likeness]

    def finished(self, scope: _Scope, body: Body, row: Expr, first: Expr | None) -> Recorded:
        """Makes a table for each type of field, and the code that reads it."""
        ahead: list[Stmt] = []
        opening: list[Stmt] = []
        loads: dict[str, Expr] = {}
        shuffles: dict[str, Stmt] = {}
        needed = used(body)
        fields = [(t, v, c) for (t, _), (v, c) in scope.columns.items() if v.name in needed]
        for type in dict.fromkeys(type for type, _, _ in fields):
            variables = [variable for own, variable, _ in fields if own is type]
            striped = scope.stripes and len(variables) >= FEWEST_STRIPED
            columns = [column for own, _, column in fields if own is type]
            table, width = self.table(scope.name, columns, striped=striped)
            for place, variable in enumerate(variables):
                if not striped:
                    entry = self.graph.entry(table, spaced(row, width, place))
                    loads[variable.name] = cast(entry, variable.type)
                    continue
                if place % LANES == 0:
                    stripe = self.graph.names.variable("stripe", variable.type)
                    early, late = self.fetches(stripe, table, width, place, row, first)
                    ahead, opening = ahead + early, opening + late
                shuffles[variable.name] = Warp("shuffle", variable, stripe, small(place % LANES))
        for stmt in substitute_in(body, loads):
            wanted = used((stmt,))
            opening += [shuffles.pop(name) for name in list(shuffles) if name in wanted]
            opening.append(stmt)
        return Recorded(tuple(ahead), tuple(opening))

    def fetches(
        self, stripe: Var, table: str, width: int, place: int, row: Expr, first: Expr | None
    ) -> tuple[list[Stmt], list[Stmt]]:
        def at(number: Expr) -> Expr:
            index = spaced(number, width, plus(self.lane, place))
            return cast(self.graph.entry(table, index), stripe.type)

        if first is None:
            return [], [Assign(stripe, at(row))]
        coming = self.graph.names.variable("coming", stripe.type)
        return [Assign(coming, at(first))], [
            Assign(stripe, coming),
            Assign(coming, at(plus(row, 1))),
        ]

    def table(self, name: str, columns: list[Values], *, striped: bool) -> tuple[str, int]:
        """Records are padded for wide loads, or the table for lanes that read past its end."""
        kind, width = columns[0].dtype, len(columns)
        if not striped:
            unit = min(WIDEST_ACCESS_BYTES // kind.itemsize, 1 << (width - 1).bit_length())
            width += -width % unit
        records = np.zeros((len(columns[0]), width), kind)
        records[:, : len(columns)] = np.stack(columns, axis=1)
        values = np.pad(records.ravel(), (0, (width + LANES) * striped))
        wish = f"{name}_{'numbers' if kind.kind == 'f' else 'indices'}"
        return self.graph.new_table(wish, values), width
