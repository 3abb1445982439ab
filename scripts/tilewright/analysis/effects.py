"""What a piece of code reads and writes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Set

from tilewright.ir import (
    Address,
    Assign,
    Atomic,
    Binding,
    BlockVote,
    Body,
    Call,
    Collective,
    Copy,
    Expr,
    Fence,
    For,
    If,
    Kernel,
    LaunchKernel,
    Load,
    Memcpy,
    Memset,
    Perform,
    Point,
    Space,
    Stmt,
    Store,
    Synchronisation,
    Var,
    Warp,
    While,
)
from tilewright.ir.walk import (
    bodies_of,
    contains,
    expressions,
    expressions_of,
    loops_in,
    statements,
    subexpressions,
    variable_names,
)

_WITH_RESULTS = Atomic, Warp, BlockVote


def written_arrays(body: Body) -> set[str]:
    """In a program, with every array for which a written pointer of `body` may stand."""
    found, pointers = set(), []
    for stmt in statements(body):
        match stmt:
            case Store(array) | Atomic(array=array):
                found.add(array)
            case Perform(Call(_, (Address(array), *_))) | Copy(Address(array)):
                found.add(array)
            case Memcpy(Address(array)) | Memset(Address(array)):
                found.add(array)
            case LaunchKernel(kernel):
                found |= _passed_as(stmt, written_arrays(kernel.body))
            case Point():
                pointers.append(stmt)
    return _through(pointers, found)


def read_arrays(body: Body) -> set[str]:
    """In a program, with every array for which a read pointer of `body` may stand."""
    found, pointers = {expr.array for expr in expressions(body) if isinstance(expr, Load)}, []
    for stmt in statements(body):
        match stmt:
            case Atomic(array=array) | Copy(_, Address(array)) | Memcpy(_, Address(array)):
                found.add(array)
            case LaunchKernel(kernel):
                found |= _passed_as(stmt, read_arrays(kernel.body))
            case Point():
                pointers.append(stmt)
    return _through(pointers, found)


def _passed_as(launch: LaunchKernel, parameters: Set[str]) -> set[str]:
    pairs = zip(launch.kernel.parameters, launch.arguments, strict=True)
    return {
        given.array for p, given in pairs if p.name in parameters and isinstance(given, Address)
    }


def _through(pointers: list[Point], names: set[str]) -> set[str]:
    if not pointers:
        return names
    return set(closure(names, lambda name: (p.array for p in pointers if p.pointer == name)))


def touched_arrays(body: Body) -> set[str]:
    found = {expr.array for expr in expressions(body) if isinstance(expr, Load | Address)}
    pointers = [stmt for stmt in statements(body) if isinstance(stmt, Point)]
    return _through(pointers, found) | written_arrays(body)


def arrays_in(expr: Expr) -> set[str]:
    return {node.array for node in subexpressions(expr) if isinstance(node, Load | Address)}


def variables_in(expr: Expr) -> set[str]:
    return set(variable_names(expr))


def depends_only_on(expr: Expr, variables: Set[str]) -> bool:
    """Whether `expr` reads no memory and no other variable."""
    return not arrays_in(expr) and variables_in(expr) <= variables


def is_invariant(expr: Expr, changing: Set[str]) -> bool:
    """Whether `expr` reads no memory and none of these variables."""
    return not arrays_in(expr) and changing.isdisjoint(variables_in(expr))


def used_by(stmt: Stmt) -> set[str]:
    """The variables that `stmt` itself reads, without the statements nested in it."""
    return set[str]().union(*map(variable_names, expressions_of(stmt)))


def target_of(stmt: Stmt) -> Var | None:
    if isinstance(stmt, Assign):
        return stmt.target
    return stmt.result if isinstance(stmt, _WITH_RESULTS) else None


def assigned(body: Body) -> dict[str, Var]:
    """The variables that get a value, in order of appearance. Loop counters are not among them."""
    return {target.name: target for stmt in statements(body) if (target := target_of(stmt))}


def used(body: Body) -> set[str]:
    roots = (expr for stmt in statements(body) for expr in expressions_of(stmt))
    return set[str]().union(*map(variable_names, roots))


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
    return contains(body, Synchronisation | Collective)


def is_ordered(body: Body) -> bool:
    """Whether other work-items may rely on the order of this one's accesses."""
    return contains(body, Synchronisation | Collective | Fence)


def is_free(kernel: Kernel) -> bool:
    """Whether blocks mean nothing to the kernel, so that its grid can be tiled at will."""
    has_shared = any(buffer.space is Space.SHARED for buffer in kernel.buffers)
    has_blocks = any(loop.binding is Binding.BLOCKS for loop in loops_in(kernel.body))
    return not (has_shared or has_blocks or is_ordered(kernel.body))


def has_loop(body: Body) -> bool:
    return contains(body, For | While)


def definitions(body: Body) -> dict[str, list[Expr]]:
    """The values that each variable is assigned."""
    values = defaultdict(list)
    for stmt in statements(body):
        if isinstance(stmt, Assign):
            values[stmt.target.name].append(stmt.value)
    return values


def closure(start: Iterable[str], successors: Callable[[str], Iterable[str]]) -> set[str]:
    """The names in `start`, and all that can be reached from them."""
    pending = list(found := set(start))
    while pending:
        pending += (new := set(successors(pending.pop())) - found)
        found |= new
    return found
