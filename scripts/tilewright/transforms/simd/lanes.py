"""Expressions, as the lanes of one vector compute them. `vectorise` does the statements."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from tilewright import ir
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.sizes import is_settled
from tilewright.analysis.indices.spelling import expression_of, narrowed
from tilewright.analysis.safety import may_fault
from tilewright.analysis.uniformity import varies
from tilewright.ir.build import cast, integer, scalar_of, wide, zero
from tilewright.ir.walk import map_operands, substitute
from tilewright.transforms.simplify.narrowing import in_floats

MASK = ir.Vector(ir.Scalar.BOOL)


@dataclass(frozen=True)
class Context:
    facts: Facts
    mask: ir.Expr | None  # the lanes that are active; None means all
    confined: frozenset[str]  # variables that no inactive lane will read
    may_be_empty: bool = False


class VectorAccess(NamedTuple):
    """`usual` where `test` holds, and else `otherwise`."""

    test: ir.Expr
    usual: ir.Call
    otherwise: ir.Call


def splat(expr: ir.Expr) -> ir.Expr:
    return ir.Call("splat", (expr,), ir.Vector(scalar_of(expr.type)))


def both(mask: ir.Expr | None, condition: ir.Expr) -> ir.Expr:
    return ir.Binary("&", mask, condition) if mask else condition


def any_lane(mask: ir.Expr) -> ir.Expr:
    return ir.Call("any", (mask,), ir.Scalar.BOOL)


def _is_positive_size(expr: ir.Expr, facts: Facts) -> bool:
    return is_settled(expr) and (
        facts.range(expr)[0] > 0 or facts.ensures(facts.polynomial(expr) - 1)
    )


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
        expr, type = in_floats(expr), ir.Vector(scalar_of(expr.type))
        match expr:
            case ir.Var() if expr == self.counter:
                return cast(ir.Call("lane_numbers", (), ir.Vector(ir.Scalar.I32)), type)
            case ir.Var():
                return self.variable(expr)
            case ir.Load(array, index, element):
                swapped = self._swapped(expr, context)
                if swapped:
                    return swapped
                dense, call, scattered = self.access("load", array, index, element, context)
                return call if dense == ir.TRUE else ir.Select(dense, call, scattered)
            case ir.Cast(operand):
                return ir.Cast(self.vector(operand, context), type)
            case ir.Select():
                return self._select(expr, context)
            case ir.Binary("/", above, ir.Call("sqrt", (square,))) if self._refines(square):
                root = ir.Call("refined_rsqrt", (self.vector(square, context),), type)
                is_one = above == ir.Const(1.0, type.element)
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
        return self.relaxed and self.varies(square)

    def _swapped(self, load: ir.Load, context: Context) -> ir.Expr | None:
        """`a[start + (x ^ 4)]` is a whole vector with its lanes swapped."""
        if context.mask or load.type is ir.Scalar.BOOL:
            return None
        own, rest = context.facts.polynomial(load.index).partition(self.varies)
        match list(own.terms.items()):
            case [(ir.Binary("^", lane, ir.Const(bits) as pattern), 1)] if lane == self.counter:
                index = expression_of(rest + Polynomial.of(lane), context.facts)
                if (
                    index
                    and 0 <= bits < self.count
                    and self._stride(index, context.facts) == (ONE, False)
                ):
                    whole = self.access("load", load.array, index, load.type, context).usual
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
        if expr.op in ("/", "%") and is_integer(expr):
            harmless = _is_positive_size(expr.right, context.facts)
            if expr.op == "%" and harmless and self._wraps_once(expr, context.facts):
                return ir.Select(ir.Binary("<", left, right), left, ir.Binary("-", left, right))
            if context.mask and not harmless:
                right = ir.Select(context.mask, right, splat(ir.Const(1, scalar_of(expr.type))))
        return ir.Binary(expr.op, left, right)

    def _wraps_once(self, remainder: ir.Binary, facts: Facts) -> bool:
        """No processor has a vector instruction that divides integers."""
        value, period = facts.polynomial(remainder.left), facts.polynomial(remainder.right)
        return bool(period.terms) and facts.holds(value) and facts.holds(period * 2 - 1 - value)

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
    ) -> VectorAccess:
        mask, facts = (context.mask,) if context.mask else (), context.facts
        stride, may_wrap = self._stride(index, facts) or (None, False)

        def call(routine: str, *where: ir.Expr) -> ir.Call:
            return ir.Call(routine, (*where, *value, *mask), ir.Vector(element))

        def in_lane(lane: int) -> ir.Expr:
            """An inactive lane's index may be negative."""
            signed = expression_of(facts.polynomial(index), facts) or index
            return self._uniform(substitute(signed, {self.counter.name: integer(lane)}), context)

        def scattered() -> ir.Call:
            is_narrow = scalar_of(index.type).size < 4 or facts.fits(
                facts.polynomial(index), ir.Scalar.I32
            )
            indices = self.vector(cast(index, ir.Scalar.I32) if is_narrow else index, context)
            return call(
                "gather" if kind == "load" else "scatter",
                ir.Address(array, integer(0), element),
                indices,
            )

        if stride is None or (may_wrap and stride != ONE):
            return VectorAccess(ir.TRUE, each := scattered(), each)
        first = ir.Address(array, in_lane(0), element)
        usual = (
            call(kind, first) if stride == ONE else call(f"{kind}_strided", first, narrowed(stride))
        )
        if not may_wrap:
            return VectorAccess(ir.TRUE, usual, usual)
        span = wide("-", in_lane(self.count - 1), first.index)
        return VectorAccess(wide("==", span, self.count - 1), usual, scattered())

    def _stride(self, index: ir.Expr, facts: Facts) -> tuple[Polynomial, bool] | None:
        """From lane to lane, and whether the index may wrap on the way."""
        own = facts.polynomial(index).partition(self.varies)[0]
        if set(own.moving) <= {self.counter}:
            return own.stride(self.counter), False
        # No range is known for `start[row] + x`, but C lets us assume that signed sums don't wrap.
        type, own = scalar_of(index.type), facts.congruent(index).partition(self.varies)[0]
        total, wrapping = own.stride(self.counter), int(type.size < 4 or type is ir.Scalar.U32)
        for atom in (atom for atom in own.moving if atom != self.counter):
            inner = None if atom == index else self._stride(atom, facts)
            if inner is None:
                return None
            total, wrapping = total + own.stride(atom) * inner[0], wrapping + inner[1]
        # Two that wrap could cancel in the first and the last lane.
        return None if total.moving or wrapping > 1 else (total, bool(wrapping))
