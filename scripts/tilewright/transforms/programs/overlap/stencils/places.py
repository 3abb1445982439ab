"""Visits a work-item's accesses with what is known at each, and proves bounds there."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.bounds import Proof
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polyhedra import domain, footprint
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import negation, sides_of
from tilewright.ir.walk import map_bodies, map_expressions, map_operands

Update = ir.Store | ir.Atomic


@dataclass(frozen=True)
class Place:
    facts: Facts
    changing: Set[str]  # variables, of which a test says nothing that lasts
    tests: tuple[ir.Expr, ...] = ()  # passed on the way here
    loops: tuple[ir.For | ir.While, ...] = ()
    statement: ir.Stmt | None = None

    def beyond(self, test: ir.Expr) -> "Place":
        facts = self.facts.assuming(test).forgetting(self.changing)
        return replace(self, facts=facts, tests=(*self.tests, test))

    def inside(self, loop: ir.For | ir.While) -> "Place":
        facts = self.facts.inside(loop) if isinstance(loop, ir.For) else self.facts
        return replace(self, facts=facts.forgetting(self.changing), loops=(*self.loops, loop))

    @property
    def line(self) -> str:
        return line_of(self.statement)


def line_of(stmt: ir.Stmt | None) -> str:
    return f"line {stmt.position.line}" if stmt and stmt.position else "generated code"


def map_accesses(
    body: ir.Body,
    facts: Facts,
    on_load: Callable[[ir.Load, Place], ir.Expr] = lambda load, _: load,
    on_update: Callable[[Update, Place], ir.Stmt] = lambda stmt, _: stmt,
) -> ir.Body:
    """In the order in which a work-item makes them."""

    def expression(expr: ir.Expr, place: Place) -> ir.Expr:
        if not arrays_in(expr):
            return expr
        match expr:
            case ir.Select(test, then, otherwise):
                return ir.Select(
                    expression(test, place),
                    expression(then, place.beyond(test)),
                    expression(otherwise, place.beyond(negation(test))),
                )
            case ir.Binary("&&" | "||" as op, left, right):
                beyond = place.beyond(left if op == "&&" else negation(left))
                return ir.Binary(op, expression(left, place), expression(right, beyond))
        new = map_operands(expr, lambda operand: expression(operand, place))
        return on_load(new, place) if isinstance(new, ir.Load) else new

    def statement(stmt: ir.Stmt, place: Place) -> ir.Stmt:
        place = replace(place, statement=stmt if stmt.position else place.statement)
        if isinstance(stmt, ir.For | ir.While):
            own = replace(place, loops=(*place.loops, stmt))
            new = map_expressions(stmt, lambda expr: expression(expr, own))
            return map_bodies(new, lambda inner: block(inner, place.inside(stmt)))
        new = map_expressions(stmt, lambda expr: expression(expr, place))
        if isinstance(stmt, ir.If) and isinstance(new, ir.If):
            then, otherwise = (side and block(side, place.beyond(t)) for side, t in sides_of(stmt))
            return replace(new, then=then, otherwise=otherwise)
        return on_update(new, place) if isinstance(new, Update) else new

    def block(inner: ir.Body, place: Place) -> ir.Body:
        return tuple(statement(stmt, place) for stmt in inner)

    return block(body, Place(facts, assigned(body).keys()))


def loads_in(body: ir.Body, facts: Facts) -> list[tuple[ir.Load, Place]]:
    found: list[tuple[ir.Load, Place]] = []

    def note(load: ir.Load, place: Place) -> ir.Expr:
        found.append((load, place))
        return load

    map_accesses(body, facts, on_load=note)
    return found


def updates_in(body: ir.Body, facts: Facts) -> list[tuple[Update, Place]]:
    found: list[tuple[Update, Place]] = []

    def note(stmt: Update, place: Place) -> ir.Stmt:
        found.append((stmt, place))
        return stmt

    map_accesses(body, facts, on_update=note)
    return found


def proves(form: Polynomial, facts: Facts) -> bool:
    """That it is at least 0. `Facts` alone does not look into a clamp where sizes are constants."""
    return facts.holds(form) or Proof(facts).holds(form, facts.sums)


def is_within(subscript: Polynomial, extent: Polynomial, facts: Facts) -> bool:
    """It may assume that the sizes are large enough, as an edge that reads its neighbour needs."""
    needs = [form for form in (subscript, extent - 1 - subscript) if not proves(form, facts)]
    lows = []
    for form in needs:
        span = footprint(form, domain([form], facts)) if form.moving else (form, form)
        if not span or span[0].example < 0:
            return False
        lows.append(span[0])
    return all(map(assume, lows))
