"""Which values differ between work-items that run in step."""

from collections import Counter
from collections.abc import Iterable, Set

from tilewright.analysis.effects import assigned, exposed, target_of, used_by
from tilewright.ir import Address, Atomic, Body, Expr, Load, Var, Warp
from tilewright.ir.walk import bodies_of, expressions_of, statements, subexpressions


def varies(expr: Expr, varying: Set[str]) -> bool:
    """`varying` names variables, and arrays whose loads may differ even at one index."""
    return any(
        (isinstance(node, Var) and node.name in varying)
        or (isinstance(node, Load | Address) and node.array in varying)
        for node in subexpressions(expr)
    )


def varying_names(body: Body, seeds: Iterable[str], *, masked: bool = False) -> set[str]:
    """`seeds` and every variable that depends on them, through data or through control.

    With `masked`, a branch runs once for all who take it, so a variable that never leaves the
    branch can still be uniform.
    """
    varying = set(seeds)
    everywhere = _mentions(body) if masked else None
    size = -1
    while size != len(varying):
        size = len(varying)
        _spread(body, varying, everywhere)
    return varying


def _spread(body: Body, varying: set[str], everywhere: Counter[str] | None) -> None:
    for stmt in body:
        differs = any(varies(expr, varying) for expr in expressions_of(stmt))
        if (target := target_of(stmt)) and (differs or isinstance(stmt, Atomic | Warp)):
            varying.add(target.name)
        for inner in bodies_of(stmt):
            if differs:
                varying |= assigned(inner).keys() - _confined(inner, everywhere)
            _spread(inner, varying, everywhere)


def local_variables(part: Body, whole: Body) -> set[str]:
    """The variables whose values neither enter nor leave `part`."""
    return _confined(part, _mentions(whole))


def _confined(part: Body, everywhere: Counter[str] | None) -> set[str]:
    if everywhere is None:
        return set()
    here = _mentions(part)
    return {name for name in assigned(part) if here[name] == everywhere[name]} - exposed(part)


def _mentions(body: Body) -> Counter[str]:
    found: Counter[str] = Counter()
    for stmt in statements(body):
        found.update(used_by(stmt))
        if target := target_of(stmt):
            found[target.name] += 1
    return found
