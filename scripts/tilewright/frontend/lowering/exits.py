"""`break`, `continue`, `return` and `goto` as `Leave`, with a `Scope` only where one is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tilewright.analysis.effects import synchronises
from tilewright.frontend.lowering.context import Context, Exit
from tilewright.frontend.refusal import Unsupported
from tilewright.ir import Body, If, Leave, Scope
from tilewright.ir.walk import statements


def leave(context: Context, kind: str) -> None:
    target = next((exit for exit in reversed(context.frame.exits) if exit.kind == kind), None)
    if target is None:
        raise Unsupported("a `goto` that jumps back, or into a block,", "Write it as a loop.")
    target.label = target.label or context.fresh_name(f"{kind}_scope")
    context.emit(Leave(target.label))


@contextmanager
def scope(context: Context, kind: str, *, prefer_else: bool = False) -> Iterator[Exit]:
    """What is emitted meanwhile can be left by `leave(kind)`."""
    exits = context.frame.exits
    exits.append(Exit(kind))
    with context.captured() as block:
        yield exits[-1]
    label, body = exits.pop().label, tuple(block)
    if label:
        body = without_last_leave(body, label, prefer_else and not synchronises(body))
    if label and Leave(label) in statements(body):
        context.emit(Scope(label, body))
    else:
        context.block += body


def always_leaves(body: Body) -> bool:
    match body[-1:]:
        case (If() as branch,):
            return always_leaves(branch.then) and always_leaves(branch.otherwise)
        case (Leave(),):
            return True
    return False


def without_last_leave(body: Body, label: str, prefer_else: bool = False) -> Body:
    """Drops each `Leave(label)` after which `body` would end anyway."""
    if prefer_else:
        body = _rest_as_else(body)
    match body[-1:]:
        case (Leave() as last,) if last.label == label:
            return without_last_leave(body[:-1], label, prefer_else)
        case (If() as last,):
            then = without_last_leave(last.then, label, prefer_else)
            otherwise = without_last_leave(last.otherwise, label, prefer_else)
            return (*body[:-1], replace(last, then=then, otherwise=otherwise))
    return body


def _rest_as_else(body: Body) -> Body:
    """`if (c) return a; rest` becomes `if (c) return a; else rest`."""
    for count, stmt in enumerate(body):
        if isinstance(stmt, If) and always_leaves(stmt.then):
            return (*body[:count], replace(stmt, otherwise=stmt.otherwise + body[count + 1 :]))
        if isinstance(stmt, If) and always_leaves(stmt.otherwise):
            return (*body[:count], replace(stmt, then=stmt.then + body[count + 1 :]))
    return body
