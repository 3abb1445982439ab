"""Recomputes a temporary in a launch that updates, in place, the array from which it comes.

    while (...) { for i { t[i] = u[i - 1] + u[i + 1] }  for i { u[i] += t[i] } }
becomes
    while (...) { for i { next[i] = now[i] + (now[i - 1] + now[i + 1]) }  swap(now, next) }

The update first goes to a new array and is copied back. That lets `recompute` and `swap` apply.
"""

from collections.abc import Collection, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.walk import rewrite_each
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import nested
from tilewright.transforms.programs.common.order import path_to, with_statements
from tilewright.transforms.programs.common.plain import parts_of
from tilewright.transforms.programs.common.touches import at_line
from tilewright.transforms.programs.common.uses import uses
from tilewright.transforms.programs.common.view import View
from tilewright.transforms.programs.common.written import only_written
from tilewright.transforms.programs.rewrites.recompute import recompute
from tilewright.transforms.programs.rewrites.swap import swap_pointers
from tilewright.transforms.programs.sites import rewrite_launches, without_sizes


def updates_of(view: View, arrays: Collection[str]) -> dict[str, frozenset[str]]:
    """The launches in loops that read these arrays and write their inputs, each with those."""
    launches = view.launches.values()
    writers = (it for it in launches if not uses(it).written.isdisjoint(arrays))
    inputs = {name for it in writers for name in uses(it).read}.difference(arrays)
    readers = (it for it in launches if not uses(it).read.isdisjoint(arrays))
    found = {it.kernel.name: uses(it).written & inputs for it in readers}
    return {site: own for site, own in found.items() if own and view.is_repeated(site)}


def recompute_in_place(view: View, arrays: Collection[str]) -> ir.Kernel:
    if len(updates := updates_of(view, arrays)) != 1:
        raise Illegal(f"no one launch in a loop changes the inputs of `{min(arrays)}`")
    ((site, states),) = updates.items()
    program, copy = _copied_back(view, site, states)
    program = recompute(View(program, view.problem), arrays)
    return swap_pointers(View(program, view.problem), copy)


def _copied_back(view: View, site: str, states: Set[str]) -> tuple[ir.Kernel, str]:
    """With the name of the copy."""
    nest, names = view.nest(site), view.names()
    axes, body = parts_of(nest)
    if late := _loaded_after_a_store(body, states, set()):
        raise Illegal(f"`{site}` reads `{min(late)}` after it has stored to it{at_line(nest)}")
    results = {state: names.fresh(f"{state}_new") for state in sorted(states)}
    allocations, copies = [], []
    for state, result in results.items():
        written, type = only_written(nest, state), view.types[state]
        if written.elements is None:
            raise Illegal(f"`{site}` leaves some of `{state}` as it is{at_line(nest)}")
        allocations.append(ir.Allocate(result, type, without_sizes(sum_of(view.length(state)))))
        index = sum_of(written.form)
        copies.append(ir.Store(state, index, ir.Load(result, index, type), position=nest.position))
    block, place = path_to(view.program.body, view.launch(site))[0]
    loop, frees = block[place], map(ir.Free, results.values())
    program = with_statements(view.program, (loop,), (*allocations, loop, *frees))
    moved = rewrite_each(
        ir.Store, nest.body, lambda it: (replace(it, array=results.get(it.array, it.array)),)
    )
    copy = replace(nest, name=names.fresh(f"{site}_copy"), body=nested(axes, tuple(copies)))
    launches = view.launching(replace(nest, body=moved), program) + view.launching(copy, program)
    program = rewrite_launches(program, lambda it: launches if it.kernel.name == site else (it,))
    return program, copy.name


def _loaded_after_a_store(body: ir.Body, arrays: Set[str], stored: Set[str]) -> set[str]:
    found: set[str] = set()
    for stmt in body:
        if isinstance(stmt, ir.If):
            found |= stored & uses(stmt).read
            found |= _loaded_after_a_store(stmt.then, arrays, stored)
            found |= _loaded_after_a_store(stmt.otherwise, arrays, stored)
        else:
            again = written_arrays((stmt,)) if isinstance(stmt, ir.For | ir.While) else set()
            found |= (stored | again & arrays) & read_arrays((stmt,))
        stored = stored | written_arrays((stmt,)) & arrays
    return found
