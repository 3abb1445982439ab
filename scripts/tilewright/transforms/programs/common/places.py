"""Visits the accesses of a nest, each with what the loops and the tests around it say."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, is_invariant
from tilewright.analysis.indices.facts import Facts
from tilewright.ir.build import conjuncts, negation, sides_of
from tilewright.ir.walk import bodies_of, map_bodies, map_expressions, map_operands, operands

Update = ir.Store | ir.Atomic


@dataclass(frozen=True)
class Place:
    facts: Facts
    statements: ir.Body = ()  # those around the access, outermost first, and then its own
    tests: tuple[ir.Expr, ...] = ()  # passed on the way here

    @property
    def statement(self) -> ir.Stmt:
        return self.statements[-1]

    @property
    def loops(self) -> ir.Body:
        return tuple(stmt for stmt in self.statements if isinstance(stmt, ir.For | ir.While))

    @property
    def line(self) -> str:
        return line_of(next((stmt for stmt in self.statements[::-1] if stmt.position), None))


def line_of(stmt: ir.Stmt | None) -> str:
    return f"line {stmt.position.line}" if stmt and stmt.position else "generated code"


def map_accesses(
    body: ir.Body,
    facts: Facts,
    on_load: Callable[[ir.Load, Place], ir.Expr] = lambda load, _: load,
    on_update: Callable[[Update, Place], ir.Stmt] = lambda stmt, _: stmt,
    arrays: Set[str] | None = None,
) -> ir.Body:
    """To these arrays or else to all, in the order in which a work-item makes them."""
    changing = assigned(body).keys()

    def is_wanted(array: str) -> bool:
        return arrays is None or array in arrays

    def beyond(place: Place, test: ir.Expr) -> Place:
        if test is ir.TRUE:
            return place
        return Place(knowing(place.facts, test, changing), place.statements, (*place.tests, test))

    def expression(expr: ir.Expr, place: Place) -> ir.Expr:
        if not any(map(is_wanted, arrays_in(expr))):
            return expr
        tests = iter(operand_tests(expr, operands(expr)))
        new = map_operands(expr, lambda part: expression(part, beyond(place, next(tests))))
        return on_load(new, place) if isinstance(new, ir.Load) and is_wanted(new.array) else new

    def statement(stmt: ir.Stmt, outer: Place) -> ir.Stmt:
        place = replace(outer, statements=(*outer.statements, stmt))
        new = map_expressions(stmt, lambda expr: expression(expr, place))
        if isinstance(new, Update):
            return on_update(new, place) if is_wanted(new.array) else new
        if isinstance(stmt, ir.If):
            inside = (beyond(place, test) for _, test in sides_of(stmt))
        else:
            inside = (replace(place, facts=it) for it in within(stmt, place.facts, changing))
        return map_bodies(new, lambda inner: block(inner, next(inside)))

    def block(inner: ir.Body, place: Place) -> ir.Body:
        return tuple(statement(stmt, place) for stmt in inner)

    return block(body, Place(facts))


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


def operand_tests(expr: ir.Expr, parts: Sequence[ir.Expr]) -> list[ir.Expr]:
    """The condition under which each operand is evaluated, where they are `parts`."""
    match expr:
        case ir.Select():
            return [ir.TRUE, parts[0], negation(parts[0])]
        case ir.Binary("&&" | "||" as op):
            return [ir.TRUE, parts[0] if op == "&&" else negation(parts[0])]
    return [ir.TRUE] * len(operands(expr))


def knowing(facts: Facts, test: ir.Expr, changing: Set[str]) -> Facts:
    for part in conjuncts(test):
        facts = facts.assuming(part) if is_invariant(part, changing) else facts
    return facts


def within(stmt: ir.Stmt, facts: Facts, changing: Set[str]) -> list[Facts]:
    """What holds in each of its bodies."""
    if isinstance(stmt, ir.If):
        return [knowing(facts, test, changing) for _, test in sides_of(stmt)]
    if isinstance(stmt, ir.For):
        is_steady = is_invariant(stmt.count, changing)
        return [facts.inside(stmt) if is_steady else facts.inside(stmt).forgetting(changing)]
    return [facts] * len(bodies_of(stmt))
