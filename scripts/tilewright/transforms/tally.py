"""Makes a kernel count its own floating-point operations, into one more argument.

y = a * x + y;          tally_float32 += 2;
                  ->    y = a * x + y;
                        atomicAdd(&tally[0], tally_float32);
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from tilewright import ir
from tilewright.ir.build import Names, integer, zero
from tilewright.ir.walk import expressions_of, operands, rewrite_statements

PRECISIONS = (ir.Scalar.F32, ir.Scalar.F64)  # in the order of the tally's elements

_COUNT = ir.Scalar.U64
_NONE = zero(_COUNT)
_ARITHMETIC = ("+", "-", "*", "/")
_CALLS = {"fma": 2, "bitcast": 0}  # Any other function is one operation, as is usual.


def with_tally(kernel: ir.Kernel) -> ir.Kernel:
    """`kernel` is as a front end made it. The tally is the last parameter."""
    names = Names(kernel)
    tally = ir.Parameter(names.fresh("tally"), _COUNT, is_array=True)
    counters = {type: names.variable(f"tally_{type.value}", _COUNT) for type in PRECISIONS}

    def counted(stmt: ir.Stmt) -> ir.Body:
        counts = ((counter, _in_statement(stmt, type)) for type, counter in counters.items())
        adding = tuple(_add(counter, count) for counter, count in counts if count != _NONE)
        if isinstance(stmt, ir.While):
            stmt = replace(stmt, body=stmt.body + adding)
        return (*adding, stmt)

    body = (
        *(ir.Assign(counter, _NONE) for counter in counters.values()),
        *rewrite_statements(kernel.body, counted),
        *(
            ir.Atomic("add", tally.name, integer(n), each)
            for n, each in enumerate(counters.values())
        ),
    )
    return replace(kernel, parameters=(*kernel.parameters, tally), body=body)


def _add(counter: ir.Var, count: ir.Expr) -> ir.Assign:
    return ir.Assign(counter, ir.Binary("+", counter, count))


def _in_statement(stmt: ir.Stmt, type: ir.Scalar) -> ir.Expr:
    own = isinstance(stmt, ir.Atomic) and stmt.op == "add" and stmt.value.type is type
    return _total(int(own), (_in_expression(expr, type) for expr in expressions_of(stmt)))


def _in_expression(expr: ir.Expr, type: ir.Scalar) -> ir.Expr:
    own = 0
    match expr:
        case ir.Select(test, then, otherwise):
            return _branching(test, then, otherwise, type)
        case ir.Binary("&&", left, right):
            return _branching(left, right, _NONE, type)
        case ir.Binary("||", left, right):
            return _branching(left, _NONE, right, type)
        case ir.Binary(op) if op in _ARITHMETIC and expr.type is type:
            own = 1
        case ir.Call(function) if expr.type is type:
            own = _CALLS.get(function, 1)
    return _total(own, (_in_expression(operand, type) for operand in operands(expr)))


def _branching(test: ir.Expr, then: ir.Expr, otherwise: ir.Expr, type: ir.Scalar) -> ir.Expr:
    first, second = _in_expression(then, type), _in_expression(otherwise, type)
    taken = first if first == second else ir.Select(test, first, second)
    return _total(0, (_in_expression(test, type), taken))


def _total(known: int, counts: Iterable[ir.Expr]) -> ir.Expr:
    unknown = []
    for count in counts:
        if isinstance(count, ir.Const):
            known += int(count.value)
        else:
            unknown.append(count)
    start: ir.Expr = ir.Const(known, _COUNT)
    return reduce(lambda total, count: ir.Binary("+", total, count), unknown, start)
