"""Finding, taking apart and rebuilding loop nests, and renaming their variables."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice

from tilewright.analysis.effects import assigned, variables_in
from tilewright.analysis.indices.facts import Facts, map_bodies_knowing, quotient, regular_trips
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir import (
    TRUE,
    Address,
    Atomic,
    Binding,
    Body,
    Buffer,
    Const,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Stmt,
    Store,
    Var,
)
from tilewright.ir.build import cast, integer, scalar_of, scaled
from tilewright.ir.walk import (
    loops_in,
    map_bodies,
    map_defined,
    map_expressions,
    rewrite,
    rewrite_each,
    rewrite_statements,
    substitute_in,
)
from tilewright.transforms.errors import Illegal


def loops_named(body: Body, name: str) -> list[For]:
    """Peeling and splitting at barriers copy a loop, so a name can stand for several."""
    found = [loop for loop in loops_in(body) if loop.counter.name == name]
    if not found:
        raise Illegal(f"there is no loop over `{name}`")
    return found


def rewrite_loops(kernel: Kernel, name: str, rule: Callable[[For], Body]) -> Kernel:
    return rewrite_loops_knowing(kernel, name, lambda loop, _: rule(loop))


def rewrite_loops_knowing(kernel: Kernel, name: str, rule: Callable[[For, Facts], Body]) -> Kernel:
    """`rule` also gets what the loops and branches around the loop say about their counters."""
    loops_named(kernel.body, name)
    return rewrite_knowing(
        kernel,
        lambda stmt, facts: (
            rule(stmt, facts) if isinstance(stmt, For) and stmt.counter.name == name else None
        ),
    )


def rewrite_knowing(kernel: Kernel, rule: Callable[[Stmt, Facts], Body | None]) -> Kernel:
    """Replaces the outermost statements for which `rule` has an answer."""
    changing = assigned(kernel.body).keys()

    def block(body: Body, facts: Facts) -> Body:
        return tuple(new for stmt in body for new in statement(stmt, facts))

    def statement(stmt: Stmt, facts: Facts) -> Body:
        if (answer := rule(stmt, facts)) is not None:
            return answer
        if isinstance(stmt, If) and not changing.isdisjoint(variables_in(stmt.condition)):
            return (map_bodies(stmt, lambda body: block(body, facts)),)
        return (map_bodies_knowing(stmt, facts, set(), block),)

    return replace(kernel, body=block(kernel.body, Facts()))


def perfect_nest(body: Body, *bindings: Binding) -> tuple[list[For], Body]:
    """The outermost loops of these bindings with nothing between them, and what they hold."""
    loops = []
    while len(body) == 1 and isinstance(loop := body[0], For) and loop.binding in bindings:
        loops.append(loop)
        body = loop.body
    return loops, body


def grid_of(kernel: Kernel) -> Body:
    """The outermost parallel loop, or nothing. `align` puts a serial one around it."""
    return tuple(islice((loop for loop in loops_in(kernel.body) if loop.binding.is_parallel), 1))


def nested(loops: Sequence[For], body: Body) -> Body:
    for loop in reversed(loops):
        body = (replace(loop, body=body),)
    return body


def constant_count(loop: For) -> int:
    if not isinstance(loop.count, Const):
        raise Illegal(f"the loop over `{loop.counter.name}` has no fixed length")
    return int(loop.count.value)


def regular_count(loop: For) -> Polynomial:
    if (count := regular_trips(replace(loop, proceed=TRUE))) is None:
        raise Illegal(
            f"the sizes alone don't give the length of the loop over `{loop.counter.name}`"
        )
    return count


def tiles_of(count: Polynomial, length: Polynomial | int) -> Polynomial:
    """How many runs of `length` cover `count`."""
    whole, rest = count.divided(Polynomial.of(length))
    tiles = quotient(count + length - 1, length) if rest.products() else whole
    if tiles is None or not Facts().ensures(Polynomial.of(length) - 1):
        raise Illegal("a loop has no trips at the configured sizes")
    return tiles


def counting(name: str, count: Polynomial, like: For) -> For:
    """`like`, with this many trips and a counter that is wide enough for them."""
    return replace(like, counter=Var(name, Facts().index_type(count)), count=narrowed(count))


def plain_loop(kernel: Kernel, name: str) -> For:
    """The one loop of this name, if it is serial and the sizes alone give its trips."""
    loop, *copies = loops_named(kernel.body, name)
    if copies or loop.binding.is_parallel or loop.proceed != TRUE:
        raise Illegal(f"the loop over `{name}` is not one plain counted loop")
    regular_count(loop)
    return loop


def facts_inside(loops: Iterable[For], outside: Facts | None = None) -> Facts:
    return reduce(Facts.inside, loops, outside or Facts())


def flat_trip(loops: Iterable[For]) -> Expr:
    """Numbers the trips of a nest in order, as a block numbers its threads."""
    number: Expr = integer(0)
    for loop in loops:
        number = scaled(number, loop.count, loop.counter)
    return number


def trips_at(loop: For, trips: Iterable[Expr]) -> Body:
    """The body, once for each of these values of the counter."""
    values = ({loop.counter.name: cast(trip, loop.counter.type)} for trip in trips)
    return tuple(stmt for value in values for stmt in substitute_in(loop.body, value))


def all_trips(loop: For) -> Body:
    """A loop of fixed length that never ends early, unrolled fully."""
    type = scalar_of(loop.counter.type)
    return trips_at(loop, (Const(trip, type) for trip in range(constant_count(loop))))


def unroll_where(kernel: Kernel, wanted: Callable[[For], bool]) -> Kernel:
    """Replaces those loops by `all_trips`, inner loops first."""
    body = rewrite_each(For, kernel.body, lambda loop: all_trips(loop) if wanted(loop) else (loop,))
    return replace(kernel, body=body)


def redirect(body: Body, move: Callable[[str, Expr], tuple[str, Expr]]) -> Body:
    """Gives every access the array and index that `move` answers."""

    def in_expression(expr: Expr) -> Expr:
        if isinstance(expr, Load | Address):
            return type(expr)(*move(expr.array, expr.index), expr.type)
        return expr

    def in_statement(stmt: Stmt) -> Body:
        stmt = map_expressions(stmt, lambda expr: rewrite(expr, in_expression))
        if isinstance(stmt, Store | Atomic):
            array, index = move(stmt.array, stmt.index)
            stmt = replace(stmt, array=array, index=index)
        return (stmt,)

    return rewrite_statements(body, in_statement)


def reindex(body: Body, arrays: Container[str], change: Callable[[str, Expr], Expr]) -> Body:
    """Gives every access to these arrays the index that `change` answers."""
    return redirect(body, lambda a, index: (a, change(a, index) if a in arrays else index))


def with_buffers(kernel: Kernel, buffers: Iterable[Buffer]) -> Kernel:
    """Each takes the place of the buffer of its name, or else comes last."""
    by_name = {buffer.name: buffer for buffer in (*kernel.buffers, *buffers)}
    return replace(kernel, buffers=tuple(by_name.values()))


def renamed(body: Body, values: Mapping[str, Expr]) -> Body:
    """Substitutes `values`, also where a variable is assigned."""

    def variable(old: Var) -> Var:
        new = values.get(old.name, old)
        assert isinstance(new, Var)
        return new

    return rewrite_statements(substitute_in(body, values), lambda s: (map_defined(s, variable),))
