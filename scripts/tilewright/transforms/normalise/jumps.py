"""Turns `break`, `continue` and `return` into branches, so that later passes see no jumps.

while (c) { if (d) break; rest }
becomes
going = true;  while (going && c) { if (d) going = false; else rest }
"""

from dataclasses import replace

from tilewright import ir
from tilewright.ir.build import Names, all_of, guarded
from tilewright.ir.walk import map_bodies, statements
from tilewright.transforms.simplify.propagation import without_dead_code

# Code after a jump goes inside a branch, which says most about it. Past this depth it stays flat.
MAX_ADDED_DEPTH = 12


def remove_jumps(kernel: ir.Kernel) -> ir.Kernel:
    return replace(kernel, body=without_dead_code(_Lowering(Names(kernel)).block(kernel.body, 0)))


def open_labels(body: ir.Body) -> list[str]:
    """The scopes around `body` that it may leave."""
    inner = list(statements(body))
    own = {stmt.label for stmt in inner if isinstance(stmt, ir.Scope)}
    return sorted({stmt.label for stmt in inner if isinstance(stmt, ir.Leave)} - own)


def always_leaves(body: ir.Body) -> bool:
    return any(
        isinstance(stmt, ir.Leave)
        or (isinstance(stmt, ir.If) and always_leaves(stmt.then) and always_leaves(stmt.otherwise))
        for stmt in body
    )


class _Lowering:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.flags: dict[str, ir.Var] = {}

    def block(self, body: ir.Body, depth: int) -> ir.Body:
        """`depth` counts the branches that this pass has put around `body`."""
        if depth >= MAX_ADDED_DEPTH:
            return self.flat_block(body)
        done: list[ir.Stmt] = []
        for place, stmt in enumerate(body):
            rest = body[place + 1 :]
            match stmt:
                case ir.If(_, then, otherwise) if always_leaves(then):
                    whole = replace(stmt, otherwise=otherwise + rest)
                    return (*done, *self.statement(whole, depth + 1))
                case ir.If(_, then, otherwise) if always_leaves(otherwise):
                    return (*done, *self.statement(replace(stmt, then=then + rest), depth + 1))
            done += self.statement(stmt, depth)
            if isinstance(stmt, ir.Leave):
                break
            if (going := self.still_going(open_labels((stmt,)))) != ir.TRUE:
                return (*done, *guarded(going, self.block(rest, depth + 1)))
        return tuple(done)

    def flat_block(self, body: ir.Body) -> ir.Body:
        done: list[ir.Stmt] = []
        left: set[str] = set()
        for stmt in body:
            done += guarded(self.still_going(sorted(left)), self.statement(stmt, MAX_ADDED_DEPTH))
            left.update(open_labels((stmt,)))
        return tuple(done)

    def statement(self, stmt: ir.Stmt, depth: int) -> ir.Body:
        match stmt:
            case ir.Leave(label):
                return (ir.Assign(self.flags[label], ir.FALSE),)
            case ir.Scope(label, body):
                self.flags[label] = self.names.variable("going", ir.Scalar.BOOL)
                return (ir.Assign(self.flags[label], ir.TRUE), *self.block(body, depth))
            case ir.While(condition, body):
                going = self.still_going(open_labels(body))
                stmt = replace(stmt, condition=all_of([going, condition]))
            case ir.For(body=body, proceed=proceed):
                stmt = replace(stmt, proceed=all_of([self.still_going(open_labels(body)), proceed]))
        return (map_bodies(stmt, lambda body: self.block(body, depth)),)

    def still_going(self, labels: list[str]) -> ir.Expr:
        return all_of(self.flags[label] for label in labels)
