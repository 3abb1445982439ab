"""The order of a program's statements: what comes before a launch, and what may pass it."""

from collections.abc import Iterator, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import assigned, used
from tilewright.ir.walk import bodies_of, contains, map_bodies, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.touches import (
    at_line,
    never_meet,
    own_variables,
    touches,
)
from tilewright.transforms.programs.common.uses import alone, uses
from tilewright.transforms.programs.common.view import View

# Each block around a statement, outermost first, with the place in it that leads there.
Path = list[tuple[ir.Body, int]]


def path_to(body: ir.Body, target: ir.Stmt) -> Path:
    for place, stmt in enumerate(body):
        if stmt is target:
            return [(body, place)]
        for inner in bodies_of(stmt):
            if path := path_to(inner, target):
                return [(body, place), *path]
    return []


def preceding(view: View, target: ir.Stmt) -> Iterator[ir.Stmt]:
    """All that may have run before it, nearest first. A loop around it is given as a whole.

    A launch that is itself among these has surely run.
    """
    if isinstance(target, ir.While):
        yield target
    for block, place in reversed(path_to(view.program.body, target)):
        if isinstance(block[place], ir.While) and block[place] is not target:
            yield block[place]
        yield from reversed(block[:place])


def following(path: Path, length: int = 1) -> ir.Body:
    """All else that may run after so many statements at the end of a path, in no order."""
    found: ir.Body = ()
    repeats = False
    for level, (block, at) in enumerate(path, 1):
        stmt, is_last = block[at], level == len(path)
        found += block[at + (length if is_last else 1) :] + block[:at] * repeats
        repeats |= isinstance(stmt, ir.While)
        if repeats and not is_last:
            inner = path[level][0]
            found += tuple(it for side in bodies_of(stmt) if side is not inner for it in side)
            found += alone(stmt)
    return found


def _changed_by(stmt: ir.Stmt) -> Set[str]:
    return {stmt.array} if isinstance(stmt, ir.Allocate | ir.Free) else uses(stmt).written


def change_of(view: View, stmt: ir.Stmt, arrays: Set[str], variables: Set[str]) -> str:
    """One of these that `stmt` may change, with the line; empty if it changes none."""
    for inner in statements((stmt,)):
        may_alias = view.pointers(inner).may_alias
        found = {name for name in arrays for it in _changed_by(inner) if may_alias(name, it)}
        found |= variables & assigned(alone(inner)).keys()
        found |= arrays & {inner.pointer} if isinstance(inner, ir.Point) else set()
        if found:
            return f"`{min(found)}`{at_line(inner)}"
    return ""


def dependence(view: View, first: ir.Stmt, second: ir.Stmt) -> str:
    """What keeps two statements from trading places; empty if nothing does.

    No pointer may change between them.
    """
    if contains((first, second), ir.Report) or any(map(_reports, statements((first, second)))):
        return "`printf` or `assert`"
    for one, other in ((first, second), (second, first)):
        inside = list(statements((other,)))
        arrays = {name for it in inside for name in uses(it).touched | _changed_by(it)}
        arrays -= {name for name in arrays if _is_shared_apart(view, one, other, name)}
        if found := change_of(view, one, arrays, used((other,)) | assigned((other,)).keys()):
            return found
    return ""


def _reports(stmt: ir.Stmt) -> bool:
    return isinstance(stmt, ir.LaunchKernel) and contains(stmt.kernel.body, ir.Report)


def _is_shared_apart(view: View, one: ir.Stmt, other: ir.Stmt, array: str) -> bool:
    """Whether two launches use different single elements of it, such as `sums[t]` and the next."""
    if not isinstance(one, ir.LaunchKernel) or not isinstance(other, ir.LaunchKernel):
        return False
    written = uses(one).written
    if [name for name in written if view.pointers(one).may_alias(name, array)] != [array]:
        return False
    try:
        nests = [view.nest(launch.kernel.name) for launch in (one, other)]
    except Illegal:
        return False
    own = own_variables(nests[0]) | own_variables(nests[1])
    stores = (touch for touch in touches(nests[0], {array}) if not touch.is_load)
    others = touches(nests[1], {array})
    return all(never_meet(store.form, it.form, own) for store in stores for it in others)


def with_statements(program: ir.Kernel, old: ir.Body, new: ir.Body) -> ir.Kernel:
    """With `new` in place of statements that stand in a row."""

    def visit(body: ir.Body) -> ir.Body:
        for place, stmt in enumerate(body):
            if stmt is old[0]:
                return body[:place] + new + body[place + len(old) :]
        return tuple(map_bodies(stmt, visit) for stmt in body)

    return replace(program, body=visit(program.body))
