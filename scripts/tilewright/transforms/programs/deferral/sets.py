"""The accesses of a block of trips, as isl's sets of rows and columns.

Their parameters are the host's integers at the start of the block, and the number of the trip.
Whatever isl can't express is left out of a formula, so that a set can only be too large.
"""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from tilewright import ir
from tilewright.analysis.effects import assigned
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.polynomial import Polynomial, factors
from tilewright.ir.build import element_of, negation, sides_of
from tilewright.ir.walk import bodies_of, expressions_of, operands
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.touches import at_line
from tilewright.transforms.programs.deferral.loop import Loop

Points = Any  # an `islpy.Set`
ROW, COLUMN, TRIP = "row", "column", "trip"
ALWAYS = "0 = 0"


@dataclass(frozen=True)
class Scope:
    """What the loops and the tests around a statement say."""

    facts: Facts
    changing: Set[str]
    counters: tuple[str, ...] = ()
    formulas: tuple[str, ...] = ()


@dataclass(frozen=True)
class Access:
    element: ir.Load
    form: Polynomial
    scope: Scope
    statement: ir.Stmt
    is_load: bool


class Space:
    def __init__(self, loop: Loop, depth: int) -> None:
        self.loop, self.depth = loop, depth
        self.sizes: dict[str, ir.Size] = {}  # by their names in isl
        self._shared: dict[str, ir.Size] = {}

    def shared(self, form: Polynomial) -> Polynomial:
        """Each nest has sizes of its own, which differ in what they say of the example."""
        for size in (atom for atom in form.atoms if isinstance(atom, ir.Size)):
            if (first := self._shared.setdefault(size.name, size)) != size:
                form = form.where(size, Polynomial.of(first))
        return form

    def text(self, form: Polynomial, counters: Iterable[str] = ()) -> str | None:
        terms = [str(form.constant)]
        for monomial, coefficient in form.terms.items():
            if len(factors(monomial)) > 1 or not (atom := self._atom(monomial, counters)):
                return None
            terms.append(f"{coefficient} * {atom}")
        return " + ".join(terms)

    def _atom(self, atom: ir.Expr, counters: Iterable[str]) -> str | None:
        if not isinstance(atom, ir.Size):
            return f"c_{atom.name}" if isinstance(atom, ir.Var) and atom.name in counters else None
        if not atom.op:
            self.sizes[name := f"p_{atom.name}"] = self._shared.setdefault(atom.name, atom)
            is_counter = atom.name == self.loop.counter.name
            return f"({name} + {self.loop.step} * {TRIP})" if is_counter else name
        left, right = (Facts().polynomial(part) for part in atom.parts)
        if not (first := self.text(left)) or not (second := self.text(right)):
            return None
        if atom.op in ("min", "max"):
            return f"({atom.op}({first}, {second}))"
        if atom.op not in ("/", "%") or right.terms:
            return None
        whole = f"floor(({first}) / {second})"
        return f"({whole})" if atom.op == "/" else f"({first} - {second} * {whole})"

    def formula(self, test: ir.Expr, scope: Scope) -> str:
        """It holds wherever the test does."""
        match test:
            case ir.Binary("&&", left, right):
                after = self.assuming(left, scope)
                return f"({after.formulas[-1]} and {self.formula(right, after)})"
            case ir.Binary("||", left, right):
                return f"({self.formula(left, scope)} or {self.formula(right, scope)})"
            case ir.Unary("!", operand) if negation(operand) != test:
                return self.formula(negation(operand), scope)
            case ir.Binary(op, left, right) if op in ir.COMPARISONS and is_integer(left):
                excess = scope.facts.polynomial(left) - scope.facts.polynomial(right)
                if text := self.text(excess, scope.counters):
                    return f"{text} {'=' if op == '==' else op} 0"
        return ALWAYS

    def assuming(self, test: ir.Expr, scope: Scope) -> Scope:
        facts = scope.facts.assuming(test).forgetting(scope.changing)
        return replace(scope, facts=facts, formulas=(*scope.formulas, self.formula(test, scope)))

    def inside(self, loop: ir.For, scope: Scope) -> Scope:
        name = loop.counter.name
        count = self.text(scope.facts.polynomial(loop.count), scope.counters)
        bounds = f"0 <= c_{name}" + f" < {count}" * bool(count)
        facts = scope.facts.inside(loop).forgetting(scope.changing)
        return Scope(facts, scope.changing, (*scope.counters, name), (*scope.formulas, bounds))

    def accesses(self, nest: ir.Kernel) -> list[Access]:
        """Of the arrays that the loop writes."""
        return list(self._in_body(nest.body, Scope(Facts(), assigned(nest.body).keys())))

    def _in_body(self, body: ir.Body, scope: Scope) -> Iterator[Access]:
        for stmt in body:
            for expr in expressions_of(stmt):
                yield from self._in_expression(expr, scope, stmt)
            if isinstance(stmt, ir.Store | ir.Atomic):
                yield from self._access(element_of(stmt), scope, stmt, is_load=False)
            elif isinstance(stmt, ir.If):
                for side, test in sides_of(stmt):
                    yield from self._in_body(side, self.assuming(test, scope))
            else:
                inner = self.inside(stmt, scope) if isinstance(stmt, ir.For) else scope
                for nested in bodies_of(stmt):
                    yield from self._in_body(nested, inner)

    def _in_expression(self, expr: ir.Expr, scope: Scope, stmt: ir.Stmt) -> Iterator[Access]:
        if isinstance(expr, ir.Address) and expr.array in self.loop.written:
            raise Illegal(f"the address of an element of `{expr.array}` is taken{at_line(stmt)}")
        if isinstance(expr, ir.Load):
            yield from self._access(expr, scope, stmt, is_load=True)
        for operand in operands(expr):
            yield from self._in_expression(operand, scope, stmt)

    def _access(
        self, element: ir.Load, scope: Scope, stmt: ir.Stmt, is_load: bool
    ) -> Iterator[Access]:
        if element.array in self.loop.written:
            form = self.shared(scope.facts.polynomial(element.index))
            yield Access(element, form, scope, stmt, is_load)

    def points(self, *formulas: str, counters: Iterable[str] = ()) -> Points:
        import islpy  # A machine that only runs winners has none.

        text = " and ".join([f"0 <= {TRIP} < {self.depth}", *formulas])
        if unknowns := ", ".join(f"c_{name}" for name in counters):
            text = f"exists ({unknowns} : {text})"
        return islpy.Set(f"[{', '.join([*self.sizes, TRIP])}] -> {{ [{ROW}, {COLUMN}] : {text} }}")

    def image(self, subscripts: Iterable[Polynomial], scope: Scope) -> Points:
        texts = (self.text(subscript, scope.counters) for subscript in subscripts)
        places = [f"{axis} = {it}" for axis, it in zip((ROW, COLUMN), texts, strict=True) if it]
        return self.points(*places, *scope.formulas, counters=scope.counters)

    def union(self, sets: Iterable[Points]) -> Points:
        return reduce(lambda one, other: one | other, sets, self.points("0 = 1")).coalesce()


def subscripts(form: Polynomial, pitch: Polynomial) -> tuple[Polynomial, Polynomial]:
    """A row and a column that give this index. The column may lie outside the row."""
    if pitch.terms:
        return form.divided(pitch)
    rows = {monomial: round(c / pitch.constant) for monomial, c in form.terms.items()}
    row = Polynomial({m: c for m, c in rows.items() if c}, round(form.constant / pitch.constant))
    return row, form - row * pitch


def in_any_trip(points: Points, name: str = TRIP) -> Points:
    """Without that parameter."""
    import islpy

    at = points.find_dim_by_name(islpy.dim_type.param, name)
    return points.project_out(islpy.dim_type.param, at, 1).coalesce() if at >= 0 else points


def at_any(points: Points, axis: str) -> Points:
    """With every value of that coordinate."""
    import islpy

    return points.eliminate(islpy.dim_type.set, (ROW, COLUMN).index(axis), 1).coalesce()


def from_trip_on(points: Points, distance: int) -> Points:
    """What they are in any trip that is at least so much later."""
    import islpy

    at = points.find_dim_by_name(islpy.dim_type.param, TRIP)
    points = points.set_dim_name(islpy.dim_type.param, at, "later")
    order = islpy.Set(f"[later, {TRIP}] -> {{ : later >= {TRIP} + {distance} }}")
    return in_any_trip(points.intersect_params(order), "later")


def relations(piece: Points) -> list[dict[str | int, int]]:
    """Of a convex set, as coefficients by name and a constant under 1. Each sum is at least 0."""
    import islpy

    if piece.dim(islpy.dim_type.div):
        raise Illegal("the elements that can wait are not bounded by sums of the sizes")
    found = []
    for constraint in piece.get_constraints():
        given = {k: v.to_python() for k, v in constraint.get_coefficients_by_name().items()}
        found += [given, {k: -v for k, v in given.items()}][: 1 + constraint.is_equality()]
    return found
