"""What one trip of a loop leaves in each variable, in terms of what the last trip left.

    v = x[i];  better = v < best;  if (better) { best = v; at = i; }
gives
    best: #1 < best ? #1 : best        at: #1 < best ? #2 : at

A value that owes nothing to earlier trips is only numbered, and equal values get equal numbers.
So temporaries, branches and the order of statements make no difference to the answer.
"""

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from itertools import count, islice

from tilewright import ir
from tilewright.analysis.effects import assigned, exposed, variables_in, written_arrays
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import (
    expressions_of,
    map_operands,
    short_circuits,
    subexpressions,
)

# Besides variables, an outcome may mention these.
STORED = "#stored"  # it reads an array that the trip has written
GUARDED = "#guarded"  # it reads or divides only where a test on a carried variable lets it

_MOST_NODES = 200  # Of a larger outcome, only what it mentions is kept.


@dataclass(frozen=True)
class Outcomes:
    values: dict[str, ir.Expr]
    seen: set[str]  # the carried variables on which a store or another effect depends


def outcomes_of(body: ir.Body, carried: Set[str]) -> Outcomes:
    trip = _Trip(carried)
    path = _Path({}, set(), frozenset())
    trip.block(body, path)
    return Outcomes(path.values, trip.seen & carried)


def mentions(outcome: ir.Expr) -> set[str]:
    """The carried variables in it, with `STORED` and `GUARDED`."""
    return {name for name in variables_in(outcome) if not name[1:].isdigit() or name[0] != "#"}


@dataclass(frozen=True)
class _Path:
    values: dict[str, ir.Expr]
    reached: set[ir.Expr]  # the loads and divisions that are surely done
    tested: frozenset[str]  # what the tests on the way mention

    def beyond(self, test: ir.Expr) -> "_Path":
        return _Path(dict(self.values), set(self.reached), self.tested | mentions(test))


class _Trip:
    def __init__(self, carried: Set[str]) -> None:
        self.carried = carried
        self.seen: set[str] = set()
        self._numbers: dict[object, ir.Var] = {}
        self._next = count(1)
        self._stores: dict[str, int] = {}  # a number for the latest, by array

    def block(self, body: ir.Body, path: _Path) -> None:
        for stmt in body:
            match stmt:
                case ir.Assign(target, value):
                    path.values[target.name] = self._bounded(self._value(value, path))
                case ir.If():
                    self._branch(stmt, path)
                case _:
                    self._opaque(stmt, path)

    def _branch(self, stmt: ir.If, path: _Path) -> None:
        test, then, otherwise = self._test(stmt.condition, path)
        self.block(stmt.then, then)
        self.block(stmt.otherwise, otherwise)
        for name, variable in assigned((stmt,)).items():
            sides = (self._value(variable, side) for side in (then, otherwise))
            path.values[name] = self._bounded(self._numbered(_choice(test, *sides)))

    def _test(self, test: ir.Expr, path: _Path) -> tuple[ir.Expr, _Path, _Path]:
        """Its value, and the ways on where it holds and where it fails."""
        match test:
            case ir.Unary("!", opposite):
                value, fails, holds = self._test(opposite, path)
                return self._numbered(ir.Unary("!", value)), holds, fails
            case ir.Binary("&&" | "||" as op, left, right):
                first, holds, fails = self._test(left, path)
                second, *later = self._test(right, holds if op == "&&" else fails)
                value = self._numbered(ir.Binary(op, first, second))
                early = path.beyond(value)
                return (value, later[0], early) if op == "&&" else (value, early, later[1])
        value = self._value(test, path)
        return value, path.beyond(value), path.beyond(value)

    def _opaque(self, stmt: ir.Stmt, path: _Path) -> None:
        """An effect, or a loop: all that it assigns depends on all that it reads."""
        is_loop, changed = isinstance(stmt, ir.For | ir.While), assigned((stmt,))
        inputs = set().union(*(mentions(self._value(e, path)) for e in expressions_of(stmt)))
        for name in (exposed((stmt,)) | changed.keys()) if is_loop else ():
            inputs |= mentions(path.values[name]) if name in path.values else {name} & self.carried
        written = written_arrays((stmt,))
        if written or not is_loop:
            self.seen |= inputs | path.tested
        self._stores |= dict.fromkeys(written, next(self._next))
        inputs |= {STORED} if self._stores else set()
        inputs |= {GUARDED} if path.tested else set()
        path.values.update({name: self._unknown(inputs, v.type) for name, v in changed.items()})

    def _value(self, expr: ir.Expr, path: _Path) -> ir.Expr:
        if isinstance(expr, ir.Var) and expr.name in path.values:
            return path.values[expr.name]
        if isinstance(expr, ir.Var):
            return expr if expr.name in self.carried else self._number(expr, expr.type)
        if isinstance(expr, ir.Select):
            test, holds, fails = self._test(expr.condition, path)
            sides = self._value(expr.then, holds), self._value(expr.otherwise, fails)
            return self._numbered(_choice(test, *sides))
        if short_circuits(expr):
            return self._test(expr, path)[0]
        node = map_operands(expr, lambda operand: self._value(operand, path))
        marks = []
        if isinstance(node, ir.Load) and node.array in self._stores:
            node = replace(node, array=f"{node.array} {self._stores[node.array]}")
            marks.append(STORED)
        if _may_fault(node) and node not in path.reached:
            if path.tested & self.carried:
                marks.append(GUARDED)
            else:
                path.reached.add(node)
        value = self._numbered(node)
        return _marked(value, marks) if marks else value

    def _numbered(self, node: ir.Expr) -> ir.Expr:
        return (
            node if isinstance(node, ir.Const) or mentions(node) else self._number(node, node.type)
        )

    def _number(self, key: object, type: ir.Type) -> ir.Var:
        return self._numbers.setdefault(key, ir.Var(f"#{next(self._next)}", type))

    def _unknown(self, inputs: Set[str], type: ir.Type) -> ir.Expr:
        number = self._number(object(), type)
        return _marked(number, sorted(inputs)) if inputs else number

    def _bounded(self, value: ir.Expr) -> ir.Expr:
        is_large = any(True for _ in islice(subexpressions(value), _MOST_NODES, None))
        return self._unknown(mentions(value), value.type) if is_large else value


def _marked(value: ir.Expr, names: Iterable[str]) -> ir.Expr:
    return ir.Call("#", (value, *(ir.Var(name, ir.Scalar.BOOL) for name in names)), value.type)


def _may_fault(node: ir.Expr) -> bool:
    if isinstance(node, ir.Binary) and node.op in ("/", "%"):
        return not scalar_of(node.type).is_float and not isinstance(node.right, ir.Const)
    return isinstance(node, ir.Load)


def _choice(test: ir.Expr, then: ir.Expr, otherwise: ir.Expr) -> ir.Expr:
    """Selects, each of which has one comparison or other plain test."""
    match test:
        case ir.Unary("!", opposite):
            return _choice(opposite, otherwise, then)
        case ir.Binary("&&", first, second):
            return _choice(first, _choice(second, then, otherwise), otherwise)
        case ir.Binary("||", first, second):
            return _choice(first, then, _choice(second, then, otherwise))
    return ir.Select(test, then, otherwise)
