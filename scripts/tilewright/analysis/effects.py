"""What a piece of code reads and writes."""

from collections.abc import Set

from tilewright.ir import (
    Address,
    Assign,
    Atomic,
    BlockVote,
    Body,
    Call,
    Collective,
    Copy,
    Expr,
    For,
    If,
    Load,
    Meeting,
    Perform,
    Stmt,
    Store,
    Var,
    Warp,
    While,
)
from tilewright.ir.walk import bodies_of, expressions, expressions_of, statements, subexpressions


def written_arrays(body: Body) -> set[str]:
    found = set()
    for stmt in statements(body):
        match stmt:
            case Store(array) | Atomic(array=array):
                found.add(array)
            case Perform(Call(_, (Address(array), *_))) | Copy(Address(array)):
                found.add(array)
    return found


def read_arrays(body: Body) -> set[str]:
    loaded = {expr.array for expr in expressions(body) if isinstance(expr, Load)}
    loaded |= {stmt.source.array for stmt in statements(body) if isinstance(stmt, Copy)}
    return loaded | {stmt.array for stmt in statements(body) if isinstance(stmt, Atomic)}


def touched_arrays(body: Body) -> set[str]:
    found = {expr.array for expr in expressions(body) if isinstance(expr, Load | Address)}
    return found | written_arrays(body)


def arrays_in(expr: Expr) -> set[str]:
    return {node.array for node in subexpressions(expr) if isinstance(node, Load | Address)}


def variables_in(expr: Expr) -> set[str]:
    return {node.name for node in subexpressions(expr) if isinstance(node, Var)}


def depends_only_on(expr: Expr, variables: Set[str]) -> bool:
    """Whether `expr` reads no memory and no other variable."""
    return not arrays_in(expr) and variables_in(expr) <= variables


def used_by(stmt: Stmt) -> set[str]:
    """The variables that `stmt` itself reads, without the statements nested in it."""
    return set().union(*map(variables_in, expressions_of(stmt)))


def target_of(stmt: Stmt) -> Var | None:
    if isinstance(stmt, Assign):
        return stmt.target
    return stmt.result if isinstance(stmt, Atomic | Warp | BlockVote) else None


def assigned(body: Body) -> dict[str, Var]:
    """The variables that get a value, in order of appearance. Loop counters are not among them."""
    return {target.name: target for stmt in statements(body) if (target := target_of(stmt))}


def used(body: Body) -> set[str]:
    return {expr.name for expr in expressions(body) if isinstance(expr, Var)}


def exposed(body: Body) -> set[str]:
    """The variables whose value from before `body` may be read in it."""
    return _flow(body)[0]


def surely_assigned(body: Body) -> set[str]:
    return _flow(body)[1]


def _flow(body: Body) -> tuple[set[str], set[str]]:
    read: set[str] = set()
    defined: set[str] = set()
    for stmt in body:
        inner = [_flow(nested) for nested in bodies_of(stmt)]
        reads = used_by(stmt).union(*(flow[0] for flow in inner))
        if isinstance(stmt, For):
            reads.discard(stmt.counter.name)
            if stmt.binding.is_parallel:
                reads -= assigned(stmt.body).keys()
        read |= reads - defined
        if isinstance(stmt, If):
            defined |= inner[0][1] & inner[1][1]
        elif target := target_of(stmt):
            defined.add(target.name)
    return read, defined


def synchronises(body: Body) -> bool:
    return any(isinstance(stmt, Meeting | Collective) for stmt in statements(body))


def has_loop(body: Body) -> bool:
    return any(isinstance(stmt, For | While) for stmt in statements(body))
