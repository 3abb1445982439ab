"""Where each variable is declared: in the innermost block that no value of it outlives."""

from collections.abc import Mapping

from tilewright.analysis.effects import assigned, exposed, used, used_by
from tilewright.ir import Assign, Body, For, If, Stmt, Var
from tilewright.ir.walk import bodies_of


def declarations(body: Body, owned: Mapping[str, Var]) -> tuple[list[list[Var]], dict[str, Var]]:
    """The variables to declare at each statement of `body`, and those left to nested blocks.

    `owned` are the variables whose values neither enter nor leave `body`.
    """
    first_mention: dict[str, int] = {}
    needed_here: set[str] = set()
    for place, stmt in enumerate(body):
        mentioned = (used((stmt,)) | assigned((stmt,)).keys()) & owned.keys()
        for name in mentioned:
            first_mention.setdefault(name, place)
        needed_here |= _needed_outside(stmt) if bodies_of(stmt) else mentioned
    places: list[list[Var]] = [[] for _ in body]
    for name, variable in owned.items():
        if name in needed_here:
            places[first_mention[name]].append(variable)
    nested = {n: v for n, v in owned.items() if n in first_mention and n not in needed_here}
    return places, nested


def initialises(stmt: Stmt, variable: Var) -> bool:
    return (
        isinstance(stmt, Assign) and stmt.target == variable and variable.name not in used_by(stmt)
    )


def _needed_outside(stmt: Stmt) -> set[str]:
    if isinstance(stmt, If) or (isinstance(stmt, For) and stmt.binding.is_parallel):
        return exposed((stmt,))
    return used_by(stmt) | exposed(bodies_of(stmt)[0])
