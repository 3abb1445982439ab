"""Expressions, as the lanes of one vector compute them. `vectorise` does the statements."""

from dataclasses import dataclass, replace
from typing import Literal

from tilewright.analysis.effects import may_fault
from tilewright.analysis.indices.affine import Affine
from tilewright.analysis.indices.facts import Facts, fits, is_integer
from tilewright.analysis.uniformity import varies
from tilewright.ir import (
    Address,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Load,
    Scalar,
    Select,
    Unary,
    Var,
    Vector,
)
from tilewright.ir.build import cast, integer, scalar_of, zero
from tilewright.ir.walk import map_operands, substitute
from tilewright.transforms.simplify.fold import expression_of

MASK = Vector(Scalar.BOOL)


@dataclass(frozen=True)
class Context:
    facts: Facts
    mask: Expr | None  # the lanes that are active; None means all
    confined: frozenset[str]  # variables that no inactive lane will read
    may_be_empty: bool = False


def splat(expr: Expr) -> Expr:
    return Call("splat", (expr,), Vector(scalar_of(expr.type)))


def both(mask: Expr | None, condition: Expr) -> Expr:
    return Binary("&", mask, condition) if mask else condition


def any_lane(mask: Expr) -> Expr:
    return Call("any", (mask,), Scalar.BOOL)


@dataclass(frozen=True)
class Lanes:
    counter: Var
    count: int
    varying: set[str]
    relaxed: bool

    def varies(self, expr: Expr) -> bool:
        return varies(expr, self.varying)

    def variable(self, variable: Var) -> Var:
        return Var(variable.name, Vector(scalar_of(variable.type)))

    def vector(self, expr: Expr, context: Context) -> Expr:
        if not self.varies(expr):
            return splat(self._uniform(expr, context))
        type = Vector(scalar_of(expr.type))
        match expr:
            case Var() if expr == self.counter:
                return cast(Call("lane_numbers", (), Vector(Scalar.I32)), type)
            case Var():
                return self.variable(expr)
            case Load(array, index, element):
                swapped = self._swapped(expr, context)
                return swapped or self.access("load", array, index, element, context)
            case Cast(operand):
                return Cast(self.vector(operand, context), type)
            case Select():
                return self._select(expr, context)
            case Binary("/", above, Call("sqrt", (square,))) if self._refines(square):
                root = Call("refined_rsqrt", (self.vector(square, context),), type)
                is_one = above == Const(1.0, Scalar.F32)
                return root if is_one else Binary("*", self.vector(above, context), root)
            case Binary():
                return self._binary(expr, context)
            case Call(function, arguments):
                if function == "rsqrt" and self.relaxed:
                    function = "refined_rsqrt"
                return Call(function, tuple(self.vector(a, context) for a in arguments), type)
        return map_operands(expr, lambda operand: self.vector(operand, context))

    def _refines(self, square: Expr) -> bool:
        """A refined estimate of a reciprocal root is faster than a root and a division."""
        return self.relaxed and square.type is Scalar.F32 and self.varies(square)

    def _swapped(self, load: Load, context: Context) -> Expr | None:
        """`a[start + (x ^ 4)]` is a whole vector with its lanes swapped."""
        if context.mask or load.type is Scalar.BOOL:
            return None
        own, rest = context.facts.affine(load.index).partition(self.varies)
        match list(own.terms.items()):
            case [(Binary("^", lane, Const(bits) as pattern), 1)] if lane == self.counter:
                index = expression_of(rest + Affine.of(lane), context.facts)
                if index and 0 <= bits < self.count:
                    whole = self.access("load", load.array, index, load.type, context)
                    return Call("swapped", (whole, pattern), whole.type)
        return None

    def _uniform(self, expr: Expr, context: Context) -> Expr:
        if context.may_be_empty and context.mask and may_fault(expr, context.facts, {}):
            return Select(any_lane(context.mask), expr, zero(scalar_of(expr.type)))
        return expr

    def _where(self, condition: Expr, context: Context) -> Context:
        return replace(context, mask=both(context.mask, condition), may_be_empty=True)

    def _select(self, expr: Select, context: Context) -> Expr:
        if not self.varies(expr.condition):
            then, otherwise = self.vector(expr.then, context), self.vector(expr.otherwise, context)
            return Select(self._uniform(expr.condition, context), then, otherwise)
        condition = self.vector(expr.condition, context)
        then = self.vector(expr.then, self._where(condition, context))
        otherwise = self.vector(expr.otherwise, self._where(Unary("!", condition), context))
        return Select(condition, then, otherwise)

    def _binary(self, expr: Binary, context: Context) -> Expr:
        if prefix := self._prefix_mask(expr, context):
            return prefix
        left = self.vector(expr.left, context)
        if expr.op in ("&&", "||"):
            undecided = left if expr.op == "&&" else Unary("!", left)
            return Binary(
                expr.op[0], left, self.vector(expr.right, self._where(undecided, context))
            )
        right = self.vector(expr.right, context)
        harmless = isinstance(expr.right, Const) and expr.right.value > 0
        if expr.op in ("/", "%") and is_integer(expr) and context.mask and not harmless:
            right = Select(context.mask, right, splat(Const(1, scalar_of(expr.type))))
        return Binary(expr.op, left, right)

    def _prefix_mask(self, expr: Binary, context: Context) -> Expr | None:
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
        before = Call("first_lanes", (edge,), MASK)
        return Unary("!", before) if rising else before

    def access(
        self,
        kind: Literal["load", "store"],
        array: str,
        index: Expr,
        element: Scalar,
        context: Context,
        *value: Expr,
    ) -> Call:
        mask = (context.mask,) if context.mask else ()
        stride = self._stride(index, context.facts)
        if stride is None:
            if fits(context.facts.range(index), Scalar.I32) or scalar_of(index.type).size < 4:
                index = cast(index, Scalar.I32)
            where: tuple[Expr, ...] = (
                Address(array, integer(0), element),
                self.vector(index, context),
            )
            routine = "gather" if kind == "load" else "scatter"
        else:
            first = substitute(
                self._signed(index, context.facts), {self.counter.name: Const(0, Scalar.I32)}
            )
            where = (Address(array, self._uniform(first, context), element),)
            routine = kind if stride == 1 else f"{kind}_strided"
            where += () if stride == 1 else (integer(stride),)
        return Call(routine, (*where, *value, *mask), Vector(element))

    def _signed(self, index: Expr, facts: Facts) -> Expr:
        """The first lane may be inactive, and its index negative."""
        return expression_of(facts.affine(index), facts) or index

    def _stride(self, index: Expr, facts: Facts) -> int | None:
        if not self.varies(index):
            return 0
        own = facts.affine(index).partition(self.varies)[0]
        if own.terms.keys() == {self.counter}:
            return own.coefficient(self.counter)
        # No range is known for `start[row] + x`, but C lets us assume that signed sums don't wrap.
        match index:
            case Cast(operand, Scalar.I64) if operand.type is Scalar.I32:
                return self._stride(operand, facts)
            case Binary("+" | "-" as op, left, right) if scalar_of(index.type).is_signed:
                first, second = self._stride(left, facts), self._stride(right, facts)
                if first is not None and second is not None:
                    return first + second if op == "+" else first - second
        return None
