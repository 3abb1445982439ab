"""Sends the atomics on a block's own table to the array that the table is added to in the end.

    bins[t] = 0;  barrier;  atomicAdd(&bins[key], 1);  barrier;  atomicAdd(&counts[t], bins[t])
becomes
    atomicAdd(&counts[key], 1)

The planner may then privatise that array again, for blocks of its own choosing.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.carried.operators import OPERATORS
from tilewright.analysis.effects import assigned, definitions, is_invariant
from tilewright.ir.build import Names, all_of, conjuncts, guarded, scalar_of, wide
from tilewright.ir.walk import rewrite_each, substitute, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo.copies.writers import writer_of
from tilewright.transforms.undo.liveness import without_unused_work
from tilewright.transforms.undo.threads import parts_of, with_work


def without_own_tables(kernel: ir.Kernel, relaxed: bool) -> ir.Kernel:
    for array in sorted(kernel.buffers_in(ir.Space.SHARED)):
        kernel = _forwarded(_with_reads_inlined(kernel, array), array, relaxed) or kernel
    return kernel


def _with_reads_inlined(kernel: ir.Kernel, array: str) -> ir.Kernel:
    """`_forwarded` goes on only if nothing changes the array once it has been read."""
    changing = assigned(kernel.body).keys()
    reads = {
        name: values[0]
        for name, values in definitions(kernel.body).items()
        if len(values) == 1 and isinstance(values[0], ir.Load) and values[0].array == array
        if is_invariant(values[0].index, changing)
    }
    body = rewrite_each(ir.Assign, kernel.body, lambda s: () if s.target.name in reads else (s,))
    return replace(kernel, body=substitute_in(body, reads))


def _forwarded(kernel: ir.Kernel, array: str, relaxed: bool) -> ir.Kernel | None:
    everything = list(accesses(kernel.body))
    stores, updates, reads = (
        [each for each in everything if each.array == array and each.kind == kind]
        for kind in ("store", "atomic", "load")
    )
    last = reads[-1].statement if reads and updates else None
    if (
        not isinstance(last, ir.Atomic)
        or last.result
        or last.array in kernel.buffers_in(ir.Space.SHARED)
    ):
        return None
    cell = ir.Load(array, reads[-1].index, reads[-1].type)
    operator = next((each for each in OPERATORS.values() if each.word == last.op), None)
    if not operator or last.value != cell or cell.type.is_storage:
        return None
    if cell.type.is_float and not (relaxed and last.op == "add"):
        return None
    amounts = [s.value for u in updates if isinstance(s := u.statement, ir.Atomic) and not s.result]
    starts = {each.statement.value for each in stores if isinstance(each.statement, ir.Store)}
    if (
        starts != {operator.identity(cell.type)}
        or len(amounts) < len(updates)
        or any(getattr(each.statement, "op", "") != last.op for each in updates)
        or sum(each.array == last.array for each in everything) > 1
        or not _are_in_turn(parts_of(kernel)[2], array)
    ):
        return None
    tests = _tests_before(reads[-1])
    # To hand in what an element started as changes nothing. Counts can only have grown.
    only_counts = all(amount == ir.Const(1, cell.type) for amount in amounts)
    grows = last.op == "add" and (only_counts or not cell.type.is_signed)
    is_changed = [ir.Binary(op, cell, *starts) for op in ["!=", *[">"] * grows]]
    needed = [test for test in tests or () if test not in is_changed]
    changing = assigned(kernel.body).keys()
    if tests is None or len(reads) != 1 + len(tests) - len(needed):
        return None
    if not all(is_invariant(each, changing) for each in (cell.index, last.index, *needed)):
        return None
    return _sent_on(kernel, reads[-1], last, needed)


def _tests_before(read: Access) -> list[ir.Expr] | None:
    tests: list[ir.Expr] = []
    for stmt in read.around:
        match stmt:
            case ir.If(test, _, ()):
                tests += conjuncts(test)
            case ir.For(counter, count, _, binding, ir.TRUE):
                tests += [] if binding.is_parallel else [wide("<", counter, count)]
            case _:
                return None
    return tests


def _are_in_turn(work: ir.Body, array: str) -> bool:
    """Whether barriers part its stores from its atomics, and those from its loads."""
    phases: list[set[str]] = [set()]
    for stmt in work:
        phases += [set()] * isinstance(stmt, ir.Barrier)
        phases[-1] |= {each.kind for each in accesses((stmt,)) if each.array == array}
    kinds = [min(phase) if len(phase) == 1 else "" for phase in phases if phase]
    return [kind for kind, _ in groupby(kinds)] == ["store", "atomic", "load"]


def _sent_on(
    kernel: ir.Kernel, read: Access, last: ir.Atomic, tests: list[ir.Expr]
) -> ir.Kernel | None:
    names, facts = Names(kernel), read.facts.assuming(all_of(tests))
    counters = [loop.counter for loop in read.loops if loop.binding is not ir.Binding.BLOCKS]

    def sent(update: ir.Atomic) -> ir.Body:
        if update.array == last.array:
            return ()
        if update.array != read.array:
            return (update,)
        element = names.variable("bin", update.index.type)
        reader = writer_of(element, read.index, {counter.name for counter in counters}, facts)
        if not reader:
            raise Illegal("an element is handed in more than once")
        for counter in (each for each in counters if each.name not in reader.counters):
            low, high = facts.range(counter)
            if low < high:
                raise Illegal("an element is handed in more than once")
            reader.counters[counter.name] = ir.Const(low, scalar_of(counter.type))
        passes = all_of([*reader.tests, *(substitute(test, reader.counters) for test in tests)])
        direct = replace(last, index=substitute(last.index, reader.counters), value=update.value)
        return ir.Assign(element, update.index), *guarded(passes, (direct,))

    with suppress(Illegal):
        work = rewrite_each(ir.Atomic, parts_of(kernel)[2], sent)
        return without_unused_work(simplify(with_work(kernel, work)))
    return None
