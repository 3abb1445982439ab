"""Expressions, as the lanes of one vector compute them. `vectorise` does the statements."""

from dataclasses import dataclass, replace
from typing import Literal

from tilewright import ir
from tilewright.analysis.indices.affine import Affine
from tilewright.analysis.indices.facts import Facts, fits, is_integer
from tilewright.analysis.safety import may_fault
from tilewright.analysis.uniformity import varies
from tilewright.ir.build import cast, integer, scalar_of, zero
from tilewright.ir.walk import map_operands, substitute
from tilewright.transforms.simplify.fold import expression_of

MASK = ir.Vector(ir.Scalar.BOOL)


@dataclass(frozen=True)
class Context:
    facts: Facts
    mask: ir.Expr | None  # the lanes that are active; None means all
    confined: frozenset[str]  # variables that no inactive lane will read
    may_be_empty: bool = False


def splat(expr: ir.Expr) -> ir.Expr:
    return ir.Call("splat", (expr,), ir.Vector(scalar_of(expr.type)))


def both(mask: ir.Expr | None, condition: ir.Expr) -> ir.Expr:
    return ir.Binary("&", mask, condition) if mask else condition


def any_lane(mask: ir.Expr) -> ir.Expr:
    return ir.Call("any", (mask,), ir.Scalar.BOOL)


@dataclass(frozen=True)
class Lanes:
    counter: ir.Var
    count: int
    varying: set[str]
    relaxed: bool

    def varies(self, expr: ir.Expr) -> bool:
        return varies(expr, self.varying)

    def variable(self, variable: ir.Var) -> ir.Var:
        return ir.Var(variable.name, ir.Vector(scalar_of(variable.type)))

    def vector(self, expr: ir.Expr, context: Context) -> ir.Expr:
        if not self.varies(expr):
            return splat(self._uniform(expr, context))
        type = ir.Vector(scalar_of(expr.type))
        match expr:
            case ir.Var() if expr == self.counter:
                return cast(ir.Call("lane_numbers", (), ir.Vector(ir.Scalar.I32)), type)
            case ir.Var():
                return self.variable(expr)
            case ir.Load(array, index, element):
                swapped = self._swapped(expr, context)
                return swapped or self.access("load", array, index, element, context)
            case ir.Cast(operand):
                return ir.Cast(self.vector(operand, context), type)
            case ir.Select():
                return self._select(expr, context)
            case ir.Binary("/", above, ir.Call("sqrt", (square,))) if self._refines(square):
                root = ir.Call("refined_rsqrt", (self.vector(square, context),), type)
                is_one = above == ir.Const(1.0, ir.Scalar.F32)
                return root if is_one else ir.Binary("*", self.vector(above, context), root)
            case ir.Binary():
                return self._binary(expr, context)
            case ir.Call(function, arguments):
                if function == "rsqrt" and self.relaxed:
                    function = "refined_rsqrt"
                return ir.Call(function, tuple(self.vector(a, context) for a in arguments), type)
        return map_operands(expr, lambda operand: self.vector(operand, context))

    def _refines(self, square: ir.Expr) -> bool:
        """A refined estimate of a reciprocal root is faster than a root and a division."""
        return self.relaxed and square.type is ir.Scalar.F32 and self.varies(square)

    def _swapped(self, load: ir.Load, context: Context) -> ir.Expr | None:
        """`a[start + (x ^ 4)]` is a whole vector with its lanes swapped."""
        if context.mask or load.type is ir.Scalar.BOOL:
            return None
        own, rest = context.facts.affine(load.index).partition(self.varies)
        match list(own.terms.items()):
            case [(ir.Binary("^", lane, ir.Const(bits) as pattern), 1)] if lane == self.counter:
                index = expression_of(rest + Affine.of(lane), context.facts)
                if index and 0 <= bits < self.count:
                    whole = self.access("load", load.array, index, load.type, context)
                    return ir.Call("swapped", (whole, pattern), whole.type)
        return None

    def _uniform(self, expr: ir.Expr, context: Context) -> ir.Expr:
        if context.may_be_empty and context.mask and may_fault(expr, context.facts, {}):
            return ir.Select(any_lane(context.mask), expr, zero(scalar_of(expr.type)))
        return expr

    def _where(self, condition: ir.Expr, context: Context) -> Context:
        return replace(context, mask=both(context.mask, condition), may_be_empty=True)

    def _select(self, expr: ir.Select, context: Context) -> ir.Expr:
        if not self.varies(expr.condition):
            then, otherwise = self.vector(expr.then, context), self.vector(expr.otherwise, context)
            return ir.Select(self._uniform(expr.condition, context), then, otherwise)
        condition = self.vector(expr.condition, context)
        then = self.vector(expr.then, self._where(condition, context))
        otherwise = self.vector(expr.otherwise, self._where(ir.Unary("!", condition), context))
        return ir.Select(condition, then, otherwise)

    def _binary(self, expr: ir.Binary, context: Context) -> ir.Expr:
        if prefix := self._prefix_mask(expr, context):
            return prefix
        left = self.vector(expr.left, context)
        if expr.op in ("&&", "||"):
            undecided = left if expr.op == "&&" else ir.Unary("!", left)
            return ir.Binary(
                expr.op[0], left, self.vector(expr.right, self._where(undecided, context))
            )
        right = self.vector(expr.right, context)
        harmless = isinstance(expr.right, ir.Const) and expr.right.value > 0
        if expr.op in ("/", "%") and is_integer(expr) and context.mask and not harmless:
            right = ir.Select(context.mask, right, splat(ir.Const(1, scalar_of(expr.type))))
        return ir.Binary(expr.op, left, right)

    def _prefix_mask(self, expr: ir.Binary, context: Context) -> ir.Expr | None:
        """An edge test holds for the first or the last lanes, which needs no comparison."""
        forms = context.facts.inequalities(expr)
        if len(forms) != 1 or may_fault(expr, context.facts, {}):
            return None
        own, rest = forms[0].partition(self.varies)
        if own.terms not in ({self.counter: 1}, {self.counter: -1}):
            return None
        rising = own.coefficient(self.counter) > 0
        edge = expression_of(rest * -1 if rising else rest + 1, context.facts)
        if edge is None:
            return None
        before = ir.Call("first_lanes", (edge,), MASK)
        return ir.Unary("!", before) if rising else before

    def access(
        self,
        kind: Literal["load", "store"],
        array: str,
        index: ir.Expr,
        element: ir.Scalar,
        context: Context,
        *value: ir.Expr,
    ) -> ir.Call:
        mask = (context.mask,) if context.mask else ()
        stride = self._stride(index, context.facts)
        if stride is None:
            if fits(context.facts.range(index), ir.Scalar.I32) or scalar_of(index.type).size < 4:
                index = cast(index, ir.Scalar.I32)
            where: tuple[ir.Expr, ...] = (
                ir.Address(array, integer(0), element),
                self.vector(index, context),
            )
            routine = "gather" if kind == "load" else "scatter"
        else:
            first = substitute(
                self._signed(index, context.facts), {self.counter.name: ir.Const(0, ir.Scalar.I32)}
            )
            where = (ir.Address(array, self._uniform(first, context), element),)
            routine = kind if stride == 1 else f"{kind}_strided"
            where += () if stride == 1 else (integer(stride),)
        return ir.Call(routine, (*where, *value, *mask), ir.Vector(element))

    def _signed(self, index: ir.Expr, facts: Facts) -> ir.Expr:
        """The first lane may be inactive, and its index negative."""
        return expression_of(facts.affine(index), facts) or index

    def _stride(self, index: ir.Expr, facts: Facts) -> int | None:
        if not self.varies(index):
            return 0
        own = facts.affine(index).partition(self.varies)[0]
        if own.terms.keys() == {self.counter}:
            return own.coefficient(self.counter)
        # No range is known for `start[row] + x`, but C lets us assume that signed sums don't wrap.
        match index:
            case ir.Cast(operand, ir.Scalar.I64) if operand.type is ir.Scalar.I32:
                return self._stride(operand, facts)
            case ir.Binary("+" | "-" as op, left, right) if scalar_of(index.type).is_signed:
                first, second = self._stride(left, facts), self._stride(right, facts)
                if first is not None and second is not None:
                    return first + second if op == "+" else first - second
        return None
