"""Turns a count that host code rounds in floating point, or by a remainder, into one division.

    (int)ceil((float)n / 32)        becomes        (n + 31) / 32
    n / 32 + (n % 32 ? 1 : 0)       becomes        (n + 31) / 32

Proofs about a launch can then follow its grid. The two agree while a float holds `n` exactly, so
that is assumed, and the launcher tests it.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from tilewright import ir
from tilewright.analysis.effects import assigned
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import cast, scalar_of
from tilewright.ir.evaluate import evaluate, is_static
from tilewright.ir.walk import map_bodies, map_expressions, map_operands, rewrite, rewrite_each

# Below this, a quotient that is no whole number is too far from one to be rounded to it.
_EXACT = {ir.Scalar.F32: 2**24 - 1, ir.Scalar.F64: 2**30}
_INT = ir.Scalar.I32
_LARGEST_BLOCK = 1 << 16  # Every remainder of it is tried.
Ends = dict[ir.Var, tuple[Polynomial, Polynomial]]  # the first and last value of each counter


def with_whole_counts(program: ir.Kernel, problem: ir.Problem, open: Collection[str]) -> ir.Kernel:
    """The integer arguments that are not `open` have their configured values."""
    sizes = {
        p.name: Polynomial.of(
            ir.Size(p.name, p.type, p.type.limits, value, max(problem.sizes.values(), default=1))
            if p.name in open
            else value
        )
        for p in program.parameters
        if p.type.is_integer and isinstance(value := problem.scalars.get(p.name), int)
    }
    body = _Rounding(sizes).block(program.body)
    return replace(program, body=rewrite_each(ir.LaunchKernel, body, _with_signed_grid))


def _with_signed_grid(launch: ir.LaunchKernel) -> ir.Body:
    def signed(axis: ir.Expr) -> ir.Expr:
        return axis.operand if isinstance(axis, ir.Cast) and axis.operand.type is _INT else axis

    return (replace(launch, grid=tuple(map(signed, launch.grid))),)


def _is_carry(expr: ir.Expr, remainder: ir.Expr, divisor: int) -> bool:
    """Whether it is 0 where the remainder is, and 1 for every other remainder."""
    rest = ir.Var(" rest", remainder.type)
    expr = rewrite(expr, lambda node: rest if node == remainder else node)
    if not 1 < divisor <= _LARGEST_BLOCK or not is_static(expr, {rest.name}, ()):
        return False
    rests = np.arange(divisor)
    return np.array_equal(evaluate(expr, {rest.name: rests}, {}), rests > 0)


class _Rounding:
    def __init__(self, sizes: dict[str, Polynomial]) -> None:
        self._sizes = sizes
        self._ends: Ends = {}

    def block(self, body: ir.Body) -> ir.Body:
        """A count may follow the counters of the loops around it."""
        done, starts, outer = [], dict[ir.Var, Polynomial | None](), self._ends
        for stmt in body:
            own = map_expressions(stmt, self.rewritten)
            self._ends = outer | (self.counted(stmt, starts) if isinstance(stmt, ir.While) else {})
            done.append(map_bodies(own, self.block))
            self._ends = outer
            starts |= dict.fromkeys(assigned((stmt,)).values())
            if isinstance(stmt, ir.Assign):
                starts[stmt.target] = self.form(stmt.value)
        return tuple(done)

    def counted(self, loop: ir.While, starts: Mapping[ir.Var, Polynomial | None]) -> Ends:
        """Its counter, if that goes one by one towards a limit."""
        match (loop.condition, *loop.body[-1:]):
            case (
                ir.Binary("<" | "<=" | ">" | ">=" as op, ir.Var() as counter, limit),
                ir.Assign(target, ir.Binary("+" | "-" as sign, operand, ir.Const(1))),
            ) if counter == target == operand and (sign == "+") == (op[0] == "<"):
                first, end = starts.get(counter), self.form(limit)
                is_steady = counter.type is _INT and counter.name not in assigned(loop.body[:-1])
                if first and end and is_steady:
                    return {counter: (first, end + {"<": -1, ">": 1}.get(op, 0))}
        return {}

    def rewritten(self, expr: ir.Expr) -> ir.Expr:
        type = scalar_of(expr.type)
        whole = self.rounded(expr) if type.is_integer and type.size >= _INT.size else None
        return cast(whole, type) if whole else map_operands(expr, self.rewritten)

    def rounded(self, expr: ir.Expr) -> ir.Expr | None:
        match expr:
            case ir.Cast(operand, ir.Scalar() as type) if (
                type.is_integer and type.size >= _INT.size
            ):
                return self.rounded(operand)
            case ir.Binary("+", ir.Binary("/", dividend, ir.Const(divisor) as unit), more):
                if _is_carry(more, ir.Binary("%", dividend, unit), int(divisor)):
                    return self.divided(dividend, int(divisor), int(divisor) - 1)
            case ir.Call("ceil" | "floor" as name, (ir.Cast(quotient, ir.Scalar.F64),)) if (
                quotient.type is ir.Scalar.F32
            ):
                return self.rounded(ir.Call(name, (quotient,), quotient.type))
            case ir.Call("ceil" | "floor" as name, (ir.Binary("/", dividend, ir.Const(divisor)),)):
                if 1 <= divisor <= _EXACT[ir.Scalar.F32] and divisor == int(divisor):
                    spare = int(divisor) - 1 if name == "ceil" else 0
                    return self.divided(dividend, int(divisor), spare)
        return None

    def divided(self, dividend: ir.Expr, divisor: int, spare: int) -> ir.Expr | None:
        if not (count := self.exact(dividend, _EXACT[ir.Scalar.F64])):
            return None
        return ir.Binary("/", ir.Binary("+", count, ir.Const(spare, _INT)), ir.Const(divisor, _INT))

    def exact(self, expr: ir.Expr, most: int) -> ir.Expr | None:
        """The integer that a float stands for, if that lies between 0 and `most`."""
        most = min(most, _EXACT.get(scalar_of(expr.type), most))
        match expr:
            case ir.Binary("*", ir.Const(1.0), other) | ir.Binary("*", other, ir.Const(1.0)):
                return self.exact(other, most)
            case ir.Cast(operand, ir.Scalar.F32 | ir.Scalar.F64 | ir.Scalar.U32 | ir.Scalar.U64):
                return self.exact(operand, most)
        if not (form := self.form(expr)):
            return None
        corners = [form]
        for counter, ends in reversed(self._ends.items()):
            if any(counter in it.stride(counter).atoms for it in corners):
                return None  # It need not be least and greatest at the ends.
            corners = [it.where(counter, end) for it in corners for end in ends]
        if not all(0 <= it.example <= most for it in corners):
            return None
        is_exact = all(assume(it) and assume(-it + most) for it in corners)
        return cast(expr, _INT) if is_exact else None

    def form(self, expr: ir.Expr) -> Polynomial | None:
        """Unsigned arithmetic has none, as it may wrap."""
        type = scalar_of(expr.type)
        match expr:
            case ir.Var(name):
                return Polynomial.of(expr) if expr in self._ends else self._sizes.get(name)
            case ir.Const(value) if type.is_integer:
                return Polynomial.of(int(value))
            case ir.Cast(operand, ir.Scalar.I64) if scalar_of(operand.type).size < type.size:
                return self.form(operand)
            case ir.Binary("+" | "-" | "*" as op, left, right) if (
                type.is_integer and type.is_signed
            ):
                a, b = self.form(left), self.form(right)
                if a is not None and b is not None:
                    return a + b if op == "+" else a - b if op == "-" else a * b
        return None
