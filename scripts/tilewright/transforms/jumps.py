"""Turns `break`, `continue` and `return` into branches, so that later passes see no jumps.

while (c) { if (d) break; rest }
becomes
going = true;  while (going && c) { if (d) going = false; else rest }
"""

from dataclasses import replace

from tilewright.ir import (
    FALSE,
    TRUE,
    Assign,
    Body,
    Expr,
    For,
    If,
    Kernel,
    Leave,
    Scalar,
    Scope,
    Stmt,
    Var,
    While,
)
from tilewright.ir.build import Names, all_of, guarded
from tilewright.ir.walk import map_bodies, statements
from tilewright.transforms.simplify import without_dead_code


def remove_jumps(kernel: Kernel) -> Kernel:
    return replace(kernel, body=without_dead_code(_Lowering(Names(kernel)).block(kernel.body)))


def open_labels(body: Body) -> list[str]:
    """The scopes around `body` that it may leave."""
    inner = list(statements(body))
    own = {stmt.label for stmt in inner if isinstance(stmt, Scope)}
    return sorted({stmt.label for stmt in inner if isinstance(stmt, Leave)} - own)


def _always_leaves(body: Body) -> bool:
    return any(
        isinstance(stmt, Leave)
        or (isinstance(stmt, If) and _always_leaves(stmt.then) and _always_leaves(stmt.otherwise))
        for stmt in body
    )


class _Lowering:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.flags: dict[str, Var] = {}

    def block(self, body: Body) -> Body:
        done: list[Stmt] = []
        for place, stmt in enumerate(body):
            rest = body[place + 1 :]
            match stmt:
                case Leave(label):
                    return (*done, Assign(self.flags[label], FALSE))
                case If(then=then) if _always_leaves(then):
                    return (*done, *self.statement(replace(stmt, otherwise=stmt.otherwise + rest)))
                case If(otherwise=otherwise) if _always_leaves(otherwise):
                    return (*done, *self.statement(replace(stmt, then=stmt.then + rest)))
            done += self.statement(stmt)
            if (going := self.still_going((stmt,))) != TRUE:
                return (*done, *guarded(going, self.block(rest)))
        return tuple(done)

    def statement(self, stmt: Stmt) -> Body:
        if isinstance(stmt, Scope):
            self.flags[stmt.label] = self.names.variable("going", Scalar.BOOL)
            return (Assign(self.flags[stmt.label], TRUE), *self.block(stmt.body))
        if isinstance(stmt, While):
            stmt = replace(stmt, condition=all_of([self.still_going(stmt.body), stmt.condition]))
        elif isinstance(stmt, For):
            stmt = replace(stmt, proceed=all_of([self.still_going(stmt.body), stmt.proceed]))
        return (map_bodies(stmt, self.block),)

    def still_going(self, body: Body) -> Expr:
        return all_of(self.flags[label] for label in open_labels(body))
