"""Prints an integer expression as C++ on intervals, with the routines of `tilewright_spans.h`.

y * W + x     becomes     tw::add<int>(tw::multiply<int>(y_span, tw::only<int>(W)), x_span)
"""

from collections.abc import Callable, Mapping

from tilewright import ir
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import operands

_OPERATORS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}
_OPERATORS |= {"<<": "shift_left", ">>": "shift_right", "&": "mask", "min": "least", "max": "most"}
_TESTS = {"<": "below", "<=": "at_most", "==": "equal", "!=": "unequal"}
_TESTS |= {"&&": "both", "||": "either"}
_MIRRORED = {">": "<", ">=": "<="}


def is_whole(expr: ir.Expr) -> bool:
    return not scalar_of(expr.type).is_float


def any_value(expr: ir.Expr) -> str:
    return f"tw::any_value<{scalar_of(expr.type).c_name}>()"


class SpanPrinter:
    """`text` prints a number that is the same throughout the launch."""

    def __init__(self, kernel: ir.Kernel, text: Callable[[ir.Expr], str]) -> None:
        self.text, self.given = text, {parameter.name for parameter in kernel.parameters}
        constant = (it for it in kernel.buffers if it.space is ir.Space.CONSTANT)
        self.tables = {
            it.name: it.values for it in constant if it.type.size <= 4 and len(it.values) == it.size
        }

    def span(self, expr: ir.Expr, variables: Mapping[str, str]) -> str:
        """It holds every value of an integer or a bool. `variables` gives their intervals."""
        type = scalar_of(expr.type).c_name
        is_given = isinstance(expr, ir.Var) and expr.name in self.given
        if is_given or isinstance(expr, ir.Const | ir.Size):
            return f"tw::only<{type}>({self.text(expr)})"
        if isinstance(expr, ir.Load) and (values := self.tables.get(expr.array)):
            return f"tw::between<{type}>({min(values)}, {max(values)})"
        if isinstance(expr, ir.Load | ir.Address) or not all(map(is_whole, operands(expr))):
            return any_value(expr)
        parts = [self.span(operand, variables) for operand in operands(expr)]
        match expr:
            case ir.Var(name) if name in variables:
                return variables[name]
            case ir.Binary(op) if op in _MIRRORED:
                return f"tw::{_TESTS[_MIRRORED[op]]}({', '.join(reversed(parts))})"
            case ir.Binary(op) if op in _TESTS:
                return f"tw::{_TESTS[op]}({', '.join(parts)})"
            case ir.Binary(op) | ir.Call(op) if op in _OPERATORS:
                return f"tw::{_OPERATORS[op]}<{type}>({', '.join(parts)})"
            case ir.Unary("-" | "!" as op):
                return f"tw::subtract<{type}>(tw::only<int>({int(op == '!')}), {parts[0]})"
            case ir.Cast() if expr.type is not ir.Scalar.BOOL:
                return f"tw::fitted<{type}>({parts[0]})"
            case ir.Select():
                return f"tw::chosen({', '.join(parts)})"
        return any_value(expr)
