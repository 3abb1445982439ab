"""What a piece of code reads and writes, and whether it may be evaluated ahead of need."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set

from tilewright import ir
from tilewright.analysis.indices.facts import Facts
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import (
    bodies_of,
    contains,
    expressions,
    expressions_of,
    loops_in,
    statements,
    subexpressions,
)


def written_arrays(body: ir.Body) -> set[str]:
    found = set()
    for stmt in statements(body):
        match stmt:
            case ir.Store(array) | ir.Atomic(array=array):
                found.add(array)
            case ir.Perform(ir.Call(_, (ir.Address(array), *_))) | ir.Copy(ir.Address(array)):
                found.add(array)
    return found


def read_arrays(body: ir.Body) -> set[str]:
    loaded = {expr.array for expr in expressions(body) if isinstance(expr, ir.Load)}
    loaded |= {stmt.source.array for stmt in statements(body) if isinstance(stmt, ir.Copy)}
    return loaded | {stmt.array for stmt in statements(body) if isinstance(stmt, ir.Atomic)}


def touched_arrays(body: ir.Body) -> set[str]:
    found = {expr.array for expr in expressions(body) if isinstance(expr, ir.Load | ir.Address)}
    return found | written_arrays(body)


def arrays_in(expr: ir.Expr) -> set[str]:
    return {node.array for node in subexpressions(expr) if isinstance(node, ir.Load | ir.Address)}


def variables_in(expr: ir.Expr) -> set[str]:
    return {node.name for node in subexpressions(expr) if isinstance(node, ir.Var)}


def depends_only_on(expr: ir.Expr, variables: Set[str]) -> bool:
    """Whether `expr` reads no memory and no other variable."""
    return not arrays_in(expr) and variables_in(expr) <= variables


def is_invariant(expr: ir.Expr, changing: Set[str]) -> bool:
    """Whether `expr` reads no memory and none of these variables."""
    return not arrays_in(expr) and changing.isdisjoint(variables_in(expr))


def used_by(stmt: ir.Stmt) -> set[str]:
    """The variables that `stmt` itself reads, without the statements nested in it."""
    return set().union(*map(variables_in, expressions_of(stmt)))


def target_of(stmt: ir.Stmt) -> ir.Var | None:
    if isinstance(stmt, ir.Assign):
        return stmt.target
    return stmt.result if isinstance(stmt, ir.Atomic | ir.Warp | ir.BlockVote) else None


def assigned(body: ir.Body) -> dict[str, ir.Var]:
    """The variables that get a value, in order of appearance. Loop counters are not among them."""
    return {target.name: target for stmt in statements(body) if (target := target_of(stmt))}


def used(body: ir.Body) -> set[str]:
    return {expr.name for expr in expressions(body) if isinstance(expr, ir.Var)}


def exposed(body: ir.Body) -> set[str]:
    """The variables whose value from before `body` may be read in it."""
    return _flow(body)[0]


def surely_assigned(body: ir.Body) -> set[str]:
    return _flow(body)[1]


def _flow(body: ir.Body) -> tuple[set[str], set[str]]:
    read: set[str] = set()
    defined: set[str] = set()
    for stmt in body:
        inner = [_flow(nested) for nested in bodies_of(stmt)]
        reads = used_by(stmt).union(*(flow[0] for flow in inner))
        if isinstance(stmt, ir.For):
            reads.discard(stmt.counter.name)
            if stmt.binding.is_parallel:
                reads -= assigned(stmt.body).keys()
        read |= reads - defined
        if isinstance(stmt, ir.If):
            defined |= inner[0][1] & inner[1][1]
        elif target := target_of(stmt):
            defined.add(target.name)
    return read, defined


def synchronises(body: ir.Body) -> bool:
    return contains(body, ir.Synchronisation | ir.Collective)


def is_free(kernel: ir.Kernel) -> bool:
    """Whether blocks mean nothing to the kernel, so that its grid can be tiled at will."""
    has_shared = any(buffer.space is ir.Space.SHARED for buffer in kernel.buffers)
    has_blocks = any(loop.binding is ir.Binding.BLOCKS for loop in loops_in(kernel.body))
    return not (has_shared or has_blocks or synchronises(kernel.body))


def has_loop(body: ir.Body) -> bool:
    return contains(body, ir.For | ir.While)


def definitions(body: ir.Body) -> dict[str, list[ir.Expr]]:
    """The values that each variable is assigned."""
    values = defaultdict(list)
    for stmt in statements(body):
        if isinstance(stmt, ir.Assign):
            values[stmt.target.name].append(stmt.value)
    return values


def closure(start: Iterable[str], successors: Callable[[str], Iterable[str]]) -> set[str]:
    """The names in `start`, and all that can be reached from them."""
    pending = list(found := set(start))
    while pending:
        pending += (new := set(successors(pending.pop())) - found)
        found |= new
    return found


def buffer_sizes(kernel: ir.Kernel) -> dict[str, int]:
    """Our own buffers may be read anywhere; the user's arrays only where the original reads."""
    return {buffer.name: buffer.size for buffer in kernel.buffers if buffer.size is not None}


def may_fault(expr: ir.Expr, facts: Facts, readable: Mapping[str, int]) -> bool:
    """`readable` gives the lengths of the arrays in which any element may be read."""
    for node in subexpressions(expr):
        match node:
            case ir.Load(array, index) | ir.Address(array, index):
                low, high = facts.range(index) if array in readable else (-1, -1)
                if low < 0 or high >= readable[array]:
                    return True
            case ir.Binary("/" | "%", _, divisor) if not scalar_of(divisor.type).is_float:
                if not isinstance(divisor, ir.Const) or divisor.value <= 0:
                    return True
    return False
