"""Keeps an element that a loop updates in a register.

    out[i] = 0; for t { out[i] += f(t) }
becomes
    out_sum = 0; for t { out_sum += f(t) }  out[i] = out_sum
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    is_ordered,
    read_arrays,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts, regular_trips
from tilewright.ir import (
    TRUE,
    Assign,
    Binary,
    Body,
    Const,
    For,
    Kernel,
    Load,
    Select,
    Stmt,
    Store,
    Var,
)
from tilewright.ir.build import Names, element_of, guarded, scalar_of, zero
from tilewright.ir.walk import (
    loops_in,
    map_bodies,
    rewrite_each,
    rewrite_expressions,
    rewrite_statements,
)
from tilewright.transforms.simplify.propagation import simplify

MAX_REACH = 1024  # statements through which a stored value is followed


def keep_in_registers(kernel: Kernel) -> Kernel:
    names = Names(kernel)
    body = rewrite_each(For, kernel.body, lambda loop: _promoted(loop, names))
    return simplify(replace(kernel, body=_forwarded(body, names)))


def _promoted(loop: For, names: Names) -> Body:
    if loop.binding.is_parallel or loop.proceed != TRUE or is_ordered(loop.body):
        return (loop,)
    registers = {
        element: names.variable(f"{element.array}_sum", element.type)
        for element in _fixed_elements(loop)
    }
    if not registers:
        return (loop,)

    def in_statement(stmt: Stmt) -> Body:
        if isinstance(stmt, Store) and (register := registers.get(element_of(stmt))):
            return (Assign(register, stmt.value, position=stmt.position),)
        return (stmt,)

    body = rewrite_statements(_with_loads_replaced(loop.body, registers), in_statement)
    fetch = [Assign(register, element) for element, register in registers.items()]
    save = [
        Store(e.array, e.index, register, position=loop.position)
        for e, register in registers.items()
    ]
    runs = Binary(">", loop.count, Const(0, scalar_of(loop.count.type)))
    count, loop = regular_trips(loop), replace(loop, body=body)
    if count is None:
        return guarded(runs, (*fetch, loop, *save))
    # A length of 0 leaves an array empty, which is worth no second version of the loop.
    is_length = all(c > 0 for c in count.terms.values()) and Facts().interval(count)[0] >= 0
    if is_length and Facts().ensures(count - 1):
        return *fetch, loop, *save
    fetch = [
        replace(one, value=Select(runs, one.value, zero(scalar_of(one.value.type))))
        for one in fetch
    ]
    return *fetch, loop, *guarded(runs, tuple(save))


def _fixed_elements(loop: For) -> Iterator[Load]:
    """Elements that every trip stores to, in arrays that the loop touches nowhere else."""
    counters = {each.counter.name for each in loops_in((loop,))}
    changing = assigned(loop.body).keys() | counters
    written, groups = written_arrays(loop.body), defaultdict(list)
    for access in accesses(loop.body):
        groups[access.array].append(access)

    def is_fixed(access: Access, like: Access) -> bool:
        return (
            access.kind != "atomic"
            and changing.isdisjoint(variables_in(access.index))
            and written.isdisjoint(arrays_in(access.index))
            and access.form.terms == like.form.terms
        )

    for array in sorted(written):
        group = groups[array]
        stored = {a.index: a for a in group if a.kind == "store" and not a.around}
        spelling = {access.form.constant: index for index, access in stored.items()}
        is_spelt_alike = all(spelling.get(a.form.constant, a.index) == a.index for a in group)
        if is_spelt_alike and all(is_fixed(access, group[0]) for access in group):
            yield from (Load(array, index, access.type) for index, access in stored.items())


def _with_loads_replaced(body: Body, registers: dict[Load, Var]) -> Body:
    return rewrite_expressions(body, lambda e: registers.get(e, e) if isinstance(e, Load) else e)


def _forwarded(body: Body, names: Names) -> Body:
    """Loads take a value that was just stored, and a store that is overwritten unread goes."""
    done: list[Stmt] = []
    rest = [map_bodies(stmt, lambda inner: _forwarded(inner, names)) for stmt in body]
    effects = list(map(_effects, rest)) if any(isinstance(it, Store) for it in rest) else []
    for place, stmt in enumerate(rest):
        if not isinstance(stmt, Store) or arrays_in(stmt.index):
            done.append(stmt)
            continue
        reach = _reach(stmt, rest, effects, place + 1)
        readers = [at for at in reach if stmt.array in effects[at].read]
        later = tuple(rest[at] for at in readers)
        register = Var(names.fresh(f"{stmt.array}_value"), stmt.value.type)
        changed = _with_loads_replaced(later, {element_of(stmt): register})
        if changed != later:
            done.append(Assign(register, stmt.value, position=stmt.position))
            stmt = replace(stmt, value=register)
            for at, reader in zip(readers, changed, strict=True):
                rest[at] = reader
        last = rest[reach[-1]] if reach else None
        overwritten = isinstance(last, Store) and element_of(last) == element_of(stmt)
        if not overwritten or stmt.array in read_arrays(changed):
            done.append(stmt)
    return tuple(done)


class _Effects(NamedTuple):
    read: set[str]
    written: set[str]
    assigned: set[str]
    is_ordered: bool


def _effects(stmt: Stmt) -> _Effects:
    part = (stmt,)
    return _Effects(read_arrays(part), written_arrays(part), {*assigned(part)}, is_ordered(part))


def _reach(store: Store, body: list[Stmt], effects: list[_Effects], start: int) -> range:
    """The statements from `start` on that still find the stored value in its element."""
    inputs, end = variables_in(store.index), min(start + MAX_REACH, len(body))
    for place in range(start, end):
        found = effects[place]
        if store.array in found.written:
            return range(start, place + isinstance(body[place], Store))
        if found.is_ordered or not inputs.isdisjoint(found.assigned):
            return range(start, place)
    return range(start, end)
