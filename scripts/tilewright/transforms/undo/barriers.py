"""Which barriers still matter, and which of a block's threads still need each other.

    barrier;  a[i] = 1;  barrier;  b[i] = 2     becomes     a[i] = 1;  b[i] = 2

Threads that differ in a digit and never meet in memory become work-items of their own. Each then
gets its own part of the shared arrays, as the warps of `sums[32 * warp + lane]` do.
"""

from collections.abc import Set
from dataclasses import replace
from itertools import groupby, pairwise

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import are_independent
from tilewright.analysis.effects import synchronises, touched_arrays, written_arrays
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import Names, integer
from tilewright.ir.walk import bodies_of, contains, map_bodies, rewrite_statements
from tilewright.transforms.nests import constant_count, facts_inside, nested, reindex
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo.threads import parts_of

_Wait = ir.Barrier | ir.Warp


def ordered_arguments(kernel: ir.Kernel) -> set[str]:
    """The written arguments that are touched on both sides of a barrier."""
    arguments = written_arrays(kernel.body) & {parameter.name for parameter in kernel.parameters}
    earlier: set[str] = set()
    current: set[str] = set()
    found: set[str] = set()

    def walk(body: ir.Body) -> None:
        for stmt in body:
            if isinstance(stmt, ir.Barrier) or (isinstance(stmt, ir.Warp) and stmt.op == "sync"):
                earlier.update(current)
            elif bodies_of(stmt):
                is_serial = isinstance(stmt, ir.While | ir.For) and synchronises(stmt.body)
                head = map_bodies(stmt, lambda _: ())
                for inner in [*bodies_of(stmt)] * (1 + is_serial):
                    note(head)
                    walk(inner)
            else:
                note(stmt)

    def note(stmt: ir.Stmt) -> None:
        current.update(touched := touched_arrays((stmt,)) & arguments)
        found.update(touched & earlier)

    walk(parts_of(kernel)[2])
    return found


def with_independent_threads_apart(kernel: ir.Kernel, ordered: Set[str]) -> ir.Kernel:
    """Their loops join those over blocks. `ordered` are the `ordered_arguments`."""
    for digit in parts_of(kernel)[1]:
        kernel = _lifted(kernel, digit.counter, ordered) or kernel
    blocks, digits, work = parts_of(kernel)
    if digits or not kernel.buffers_in(ir.Space.SHARED):
        return kernel
    alone = ir.For(Names(kernel).variable("thread", ir.Scalar.I32), integer(1), work)
    return replace(kernel, body=nested(blocks, (replace(alone, binding=ir.Binding.ITEMS),)))


def _lifted(kernel: ir.Kernel, counter: ir.Var, ordered: Set[str]) -> ir.Kernel | None:
    blocks, digits, work = parts_of(kernel)
    digit = next(each for each in digits if each.counter == counter)
    others, shared = (
        [each for each in digits if each is not digit],
        kernel.buffers_in(ir.Space.SHARED),
    )
    count, strides, indices = constant_count(digit), dict[str, int](), {}
    for access in accesses(kernel.body) if count > 1 else ():
        if access.array in shared:
            stride = strides.setdefault(access.array, access.form.coefficient(counter))
            if (own := own_index(access, counter, stride, count)) is None:
                return None
            indices[access.array, access.index] = sum_of(own)
    alone = replace(digit, body=nested(others, work))
    for array in ordered if count > 1 else ():
        own_accesses = [a for a in accesses((alone,), facts_inside(blocks)) if a.array == array]
        if not are_independent(own_accesses, alone):
            return None
    work = reindex(work, strides, lambda array, index: indices[array, index])
    buffers = (
        replace(b, size=-(-b.size // (count * strides[b.name])) * strides[b.name])
        if b.size and b.name in strides
        else b
        for b in kernel.buffers
    )
    body = nested([*blocks, replace(digit, binding=ir.Binding.BLOCKS), *others], work)
    return simplify(replace(kernel, body=body, buffers=tuple(buffers)))


def own_index(access: Access, counter: ir.Var, stride: int, count: int) -> Polynomial | None:
    """Its index without this digit, if the others move it within a stride or by whole rounds."""
    rest = access.form - Polynomial.of(counter) * stride
    if stride <= 0 or counter in rest.atoms:
        return None
    length = stride * count
    rounds, within = rest.partition(lambda monomial: rest.terms[monomial] % length == 0)
    low, high = access.facts.interval(within)
    whole = low // length
    if high - whole * length >= stride:
        return None
    return rounds // count + within - whole * (length - stride)


def without_needless_barriers(body: ir.Body, arrays: Set[str]) -> ir.Body:
    """`arrays` are those in which threads may meet. What waits for a warp now waits for all."""
    body = tuple(new for stmt in body for new in _within(stmt, arrays))
    runs = [(is_wait, tuple(run)) for is_wait, run in groupby(body, lambda s: isinstance(s, _Wait))]
    done: ir.Body = ()
    since: ir.Body = ()
    for (is_wait, run), (_, following) in pairwise([*runs, (False, ())]):
        if not is_wait:
            done, since = done + run, since + run
        elif _meet(since, following, arrays) or _only_starts(since):
            done, since = (*done, ir.Barrier()), ()
    return done


def _within(stmt: ir.Stmt, arrays: Set[str]) -> ir.Body:
    """A branch or a loop that waits still does so at its start, and that parts all around it."""
    if not bodies_of(stmt) or not contains((stmt,), _Wait):
        return (stmt,)
    if arrays.isdisjoint(touched_arrays((stmt,))):
        return ir.Barrier(), *without_barriers((stmt,))

    def inside(body: ir.Body) -> ir.Body:
        waits = contains(body, _Wait)
        return (ir.Barrier(), *without_needless_barriers(body, arrays)) if waits else body

    return (map_bodies(stmt, inside),)


def _only_starts(body: ir.Body) -> bool:
    """A barrier after these costs nothing, and spares a later one that values would cross."""
    return bool(body) and all(
        isinstance(stmt, ir.Store) and isinstance(stmt.value, ir.Const) for stmt in body
    )


def _meet(first: ir.Body, second: ir.Body, arrays: Set[str]) -> bool:
    pairs = (first, second), (second, first)
    return any(written_arrays(one) & touched_arrays(other) & arrays for one, other in pairs)


def without_barriers(body: ir.Body) -> ir.Body:
    return rewrite_statements(body, lambda stmt: () if isinstance(stmt, _Wait) else (stmt,))
