"""Eliminates common subexpressions that are loads, within a basic block.

s0 += A[k] * B[k]; s1 += A[k + 9] * B[k]     becomes     b = B[k]; s0 += A[k] * b; s1 += ...
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from tilewright.analysis.effects import arrays_in, assigned, variables_in, written_arrays
from tilewright.ir import Address, Assign, Body, Call, Expr, Kernel, Load, Perform, Stmt, Store, Var
from tilewright.ir.build import Names
from tilewright.ir.walk import (
    expressions_of,
    map_bodies,
    map_expressions,
    map_operands,
    operands,
    short_circuits,
)


def reuse_common_loads(kernel: Kernel) -> Kernel:
    names = Names(kernel)

    def visit(body: Body) -> Body:
        done: Body = ()
        for straight, group in groupby(body, lambda s: isinstance(s, Assign | Store | Perform)):
            run = tuple(group)
            done += _reused(run, names) if straight else tuple(map_bodies(s, visit) for s in run)
        return done

    return replace(kernel, body=visit(kernel.body))


def _array_of(expr: Expr) -> str | None:
    match expr:
        case Load(array) | Call(_, (Address(array), *_)):
            return array
    return None


def _certain_loads(expr: Expr) -> Iterator[Expr]:
    """The loads that are made whatever the conditions in `expr` say."""
    if _array_of(expr):
        yield expr
    for operand in operands(expr)[: 1 if short_circuits(expr) else None]:
        yield from _certain_loads(operand)


def _reused(run: Body, names: Names) -> Body:
    changing, written = assigned(run).keys(), written_arrays(run)

    def invariant_loads(stmt: Stmt) -> list[Expr]:
        loads = (load for expr in expressions_of(stmt) for load in _certain_loads(expr))
        return [
            e
            for e in loads
            if written.isdisjoint(arrays_in(e)) and changing.isdisjoint(variables_in(e))
        ]

    loads = [invariant_loads(stmt) for stmt in run]
    times = Counter(load for own in loads for load in own)
    temporaries: dict[Expr, Var] = {}

    def with_temporaries(expr: Expr) -> Expr:
        temporary = temporaries.get(expr) if _array_of(expr) else None
        return temporary or map_operands(expr, with_temporaries)

    done: list[Stmt] = []
    for stmt, own in zip(run, loads, strict=True):
        for load in own:
            if times[load] > 1 and load not in temporaries:
                value = with_temporaries(load)
                temporaries[load] = names.variable(f"{_array_of(load)}_value", load.type)
                done.append(Assign(temporaries[load], value))
        done.append(map_expressions(stmt, with_temporaries))
    return tuple(done)
