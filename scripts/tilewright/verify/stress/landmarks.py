"""Finds the values of arguments at which a kernel's branches turn, by solving its comparisons.

    if (2 * x[i] - 1 > limit)      ->      x: (limit + 1) / 2

An answer is only a guess at good test data, so it need be neither exact nor complete.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, product
from math import exp, inf, isnan, log, nan, sqrt
from typing import Any

import numpy as np

from tilewright import ir
from tilewright.ir.build import element_of, scalar_of
from tilewright.ir.evaluate import ROUTINES, evaluate_node
from tilewright.ir.walk import expressions, operands, statements
from tilewright.verify.stress.flow import Flow, names_in

Number = int | float
Landmarks = dict[str, tuple[Number, ...]]  # by argument
_Goal = tuple[ir.Expr, Number]
_Rule = Callable[[Any, Any], list[Any]]

_MOST_VALUES = 8  # of one expression, and goals for one variable
_MOST_LANDMARKS = 64
_STEPS = 400  # for each comparison
_ALL_STEPS = 50_000


# From the goal of a result and the value of the other operand, the goals of the left one.
_SOLVE_LEFT: dict[str, _Rule] = {
    "+": lambda goal, other: [goal - other],
    "-": lambda goal, other: [goal + other],
    "*": lambda goal, other: [goal / other],
    "/": lambda goal, other: [goal * other],
    "%": lambda goal, other: [goal, goal + other],
    "&": lambda goal, other: [int(goal), int(goal) | other],
    "^": lambda goal, other: [int(goal) ^ other],
    "<<": lambda goal, other: [int(goal) >> other],
    ">>": lambda goal, other: [int(goal) << (other & 63)],
    "pow": lambda goal, other: [abs(goal) ** (1 / other)],
}
_SOLVE_RIGHT: dict[str, _Rule] = _SOLVE_LEFT | {
    "-": lambda goal, other: [other - goal],
    "/": lambda goal, other: [other / goal],
    "pow": lambda goal, other: [log(goal, other)],
}
# The same, where the other operand is data too.
_GUESS: dict[str, Callable[[Any], list[Any]]] = {
    "+": lambda goal: [goal, goal / 2],
    "-": lambda goal: [goal, -goal],
    "*": lambda goal: [sqrt(abs(goal)), goal],
    "/": lambda goal: [goal, 1 / goal],
}
_INVERSES: dict[str, Callable[[Any], list[Any]]] = {
    **dict.fromkeys(("fabs", "abs"), lambda goal: [goal, -goal]),
    "-": lambda goal: [-goal],
    "~": lambda goal: [~int(goal)],
    "sqrt": lambda goal: [goal * goal],
    "rsqrt": lambda goal: [1 / (goal * goal)],
    "cbrt": lambda goal: [goal**3],
    "exp": lambda goal: [log(goal)],
    "exp2": lambda goal: [log(goal, 2)],
    "log": lambda goal: [exp(goal)],
    "log2": lambda goal: [2.0**goal],
    "log10": lambda goal: [10.0**goal],
    "popcount": lambda goal: [(1 << min(int(goal), 64)) - 1],
}
_CHOICES = ("min", "max", "fmin", "fmax")
_UNSOLVABLE = (ArithmeticError, ValueError, TypeError)


def landmarks_of(problem: ir.Problem) -> Landmarks:
    with np.errstate(all="ignore"):
        return _Solver(problem).landmarks()


class _Solver:
    def __init__(self, problem: ir.Problem) -> None:
        self._kernel = kernel = problem.kernel
        self._flow = Flow(kernel)
        self._parameters = {parameter.name: parameter for parameter in kernel.parameters}
        self._data = self._flow.reached_from(problem.sizes)
        self._found: dict[str, dict[Number, None]] = {name: {} for name in self._parameters}
        self._steps = 0
        self._known: dict[str, list[Number]] = {
            **{name: [value] for name, value in problem.scalars.items()},
            **{table.name: _spread(sorted(set(table.values))) for table in kernel.buffers},
        }
        for stmt in statements(kernel.body):
            if isinstance(stmt, ir.Assign) and stmt.target.name not in self._data:
                values = [*self._known.get(stmt.target.name, ()), *self._values(stmt.value)]
                self._known[stmt.target.name] = list(dict.fromkeys(values))[:_MOST_VALUES]

    def landmarks(self) -> Landmarks:
        # Tests of data go first, as those of sizes could use up the steps.
        pairs = sorted(self._comparisons(), key=lambda pair: not any(map(self._is_data, pair)))
        for left, right in pairs:
            if left == right:
                self._solve([(left, nan), (left, inf), (left, -inf)])
            for side, other in ((left, right), (right, left)):
                self._solve([(side, value) for value in self._values(other)])
        found = self._found.items()
        return {name: tuple(islice(values, _MOST_LANDMARKS)) for name, values in found if values}

    def _comparisons(self) -> Iterator[tuple[ir.Expr, ir.Expr]]:
        for expr in expressions(self._kernel.body):
            match expr:
                case ir.Binary(op, left, right) | ir.Call(op, (left, right)):
                    if op in ir.COMPARISONS or op in _CHOICES:
                        yield left, right
        for stmt in statements(self._kernel.body):
            if isinstance(stmt, ir.Atomic) and stmt.expected:
                yield element_of(stmt), stmt.expected

    def _is_data(self, expr: ir.Expr) -> bool:
        return not self._data.isdisjoint(names_in(expr))

    def _values(self, expr: ir.Expr) -> list[Number]:
        """Some that it can have, as far as constants and scalars tell."""
        match expr:
            case ir.Const(value):
                return [value]
            case ir.Var(name) | ir.Load(name):
                return self._known.get(name, [])
            case ir.Select(_, then, otherwise):
                return [*self._values(then), *self._values(otherwise)][:_MOST_VALUES]
            case ir.Call(_, (operand,)) if _name_of(expr) not in ROUTINES:
                expr = ir.Cast(operand, expr.type)  # Its argument is as good a guess as any.
            case ir.Call(_, arguments) if _name_of(expr) in ROUTINES:
                expr = ir.Call(_name_of(expr), arguments, expr.type)
            case ir.Cast() | ir.Unary() | ir.Binary() if _name_of(expr) not in ir.COMPARISONS:
                pass
            case _:
                return []
        found = []
        for case in islice(product(*map(self._values, operands(expr))), _MOST_VALUES):
            with suppress(*_UNSOLVABLE), np.errstate(divide="raise", invalid="raise"):
                found.append(evaluate_node(expr, *case).item())
        return found

    def _solve(self, goals: list[_Goal]) -> None:
        pending, visits = deque(goals), Counter[str]()
        end = min(self._steps + _STEPS, _ALL_STEPS)
        while pending and self._steps < end:
            self._steps += 1
            expr, goal = pending.popleft()
            goal = inf if isinstance(goal, int) and goal.bit_length() > 128 else goal
            if isinstance(expr, ir.Var | ir.Load):
                name = expr.name if isinstance(expr, ir.Var) else expr.array
                visits[name] += 1
                if visits[name] > _MOST_VALUES:
                    continue
                if name in self._found:
                    self._found[name][nan if isnan(goal) else goal] = None
                values = self._flow.definitions.get(name, [])[:_STEPS]
                pending += ((value, goal) for value in values)
            else:
                with suppress(*_UNSOLVABLE):
                    pending.extend(self._goals_within(expr, goal))

    def _goals_within(self, expr: ir.Expr, goal: Number) -> Iterator[_Goal]:
        name = _name_of(expr)
        match expr:
            case ir.Select(_, then, otherwise):
                yield from ((then, goal), (otherwise, goal))
            case ir.Call("bitcast", (operand,)) if not self._holds_records(operand):
                given, wanted = scalar_of(expr.type), scalar_of(operand.type)
                value = np.array(given.wrap(int(goal)) if given.is_integer else goal, given.value)
                yield operand, value.view(wanted.value).item()
            case ir.Call("fma", (left, right, addend)):
                yield ir.Binary("+", ir.Binary("*", left, right), addend), goal
            case ir.Binary(_, left, right) | ir.Call(_, (left, right)) if (
                name not in ir.COMPARISONS
            ):
                for side, other, rules in ((left, right, _SOLVE_LEFT), (right, left, _SOLVE_RIGHT)):
                    for new in self._goals_beside(other, name, goal, rules):
                        yield side, new
            case ir.Cast(operand) | ir.Unary(_, operand) | ir.Call(_, (operand,)):
                for new in _INVERSES[name](goal) if name in _INVERSES else [goal]:
                    yield operand, new

    def _goals_beside(
        self, other: ir.Expr, name: str, goal: Number, rules: dict[str, _Rule]
    ) -> list[Number]:
        goals = []
        for value in self._values(other) if name in rules else ():
            with suppress(*_UNSOLVABLE):
                goals += rules[name](goal, value)
        if not goals and name in _GUESS:
            with suppress(*_UNSOLVABLE):
                goals += _GUESS[name](goal)
        return goals or [goal]

    def _holds_records(self, expr: ir.Expr) -> bool:
        """Their words are cast to the members' types, and the goal is a member's."""
        return isinstance(expr, ir.Load) and bool(
            expr.array in self._parameters and self._parameters[expr.array].members
        )


def _name_of(expr: ir.Expr) -> str:
    if isinstance(expr, ir.Call):
        return expr.function.removeprefix("fast_")
    return expr.op if isinstance(expr, ir.Binary | ir.Unary) else ""


def _spread(values: list[Number]) -> list[Number]:
    return values[:: len(values) // _MOST_VALUES + 1]
