"""Swaps two pointers where a time loop copies its result back.

    while (...) { step(a, b);  for i { a[i] = b[i] } }
becomes
    now, next = a, b;  while (...) { step(now, next);  swap(now, next) }  a = b = now

Where the copy covers only a part, such as the interior, a spare copy of `a` takes the place of `b`.
Each trip must write the same elements of `b`, within that part, before it reads them. Then the
array that a trip overwrites differs from `b` only in elements that the trip does not read. If other
launches write `a` too, as boundary conditions do, each trip copies what lies around the part.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

from tilewright import ir
from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import Names, all_of, guarded, negation
from tilewright.ir.walk import statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import facts_inside, redirect
from tilewright.transforms.programs.common.liveness import (
    is_overwritten,
    without_idle_arrays,
    without_stores,
)
from tilewright.transforms.programs.common.order import (
    change_of,
    following,
    path_to,
    with_statements,
)
from tilewright.transforms.programs.common.plain import parts_of
from tilewright.transforms.programs.common.touches import at_line, touches
from tilewright.transforms.programs.common.uses import linked, swapping, uses
from tilewright.transforms.programs.common.view import View
from tilewright.transforms.programs.common.written import (
    Written,
    is_among,
    only_written,
    surely_written,
)
from tilewright.transforms.programs.normalise import closed_launch
from tilewright.transforms.programs.rewrites.copies import Region, around, copies_in, copying, whole
from tilewright.transforms.programs.rewrites.members import require_bounds
from tilewright.transforms.programs.sites import rewrite_launches, without_sizes


def swap_pointers(view: View, site: str) -> ir.Kernel:
    copy, nest = view.launch(site), view.nest(site)
    path = path_to(view.program.body, copy)
    block, place = path[max(len(path) - 2, 0)]
    if not isinstance(loop := block[place], ir.While) or not (pairs := copies_in(nest)):
        raise Illegal(f"`{site}` is not a plain copy that each step of a loop makes")
    names = view.names()
    names.taken |= Names(nest).taken
    swaps = [_Swap(view, names, nest, loop, path[-1][1], *pair) for pair in pairs.items()]
    has_run, is_odd = (names.variable(wish, ir.Scalar.BOOL) for wish in ("has_run", "is_odd"))
    reset = ir.Assign(has_run, ir.FALSE), ir.Assign(is_odd, ir.FALSE)
    declared = replace(view.program, body=view.program.body + _all(it.start for it in swaps))
    pointers = {name: new for it in swaps for name, new in it.pointers.items()}

    def rule(launch: ir.LaunchKernel) -> ir.Body:
        if launch.kernel.name != site:
            return (_relaunched(declared, launch, pointers),)
        return (
            *guarded(negation(has_run), _all(it.first_copy(declared) for it in swaps)),
            *_all(it.edges(declared) + it.exchange for it in swaps),
            ir.Assign(has_run, ir.TRUE),
            ir.Assign(is_odd, negation(is_odd)),
        )

    new = (
        *_all(it.start + it.filling(declared) for it in swaps),
        *reset,
        *rewrite_launches(replace(declared, body=(loop,)), rule).body,
        *_all(it.finish(declared, has_run, is_odd) for it in swaps),
    )
    return without_idle_arrays(with_statements(view.program, (loop,), new))


def _all(bodies: Iterable[ir.Body]) -> ir.Body:
    return tuple(chain(*bodies))


class _Swap:
    """The host code for one of the arrays that are copied."""

    def __init__(
        self,
        view: View,
        names: Names,
        copy: ir.Kernel,
        loop: ir.While,
        place: int,
        state: str,
        result: str,
    ) -> None:
        self.view, self.names, self.loop = view, names, loop
        self.state, self.result = state, result
        real = view.allocations.keys() | view.problem.sizes.keys()
        if any(
            name not in real or linked(view.program.body, name) != {name}
            for name in (state, result)
        ):
            raise Illegal(f"`{state}` or `{result}` has other names")
        if result not in written_arrays(loop.body):  # It may be the caller's, and read-only.
            raise Illegal(f"the loop never writes `{result}`")
        self.copy = without_stores(copy, written_arrays(copy.body) - {state})
        self.copied, self.length = only_written(copy, state), view.length(state)
        self.is_rewritten = _require_same_writes(view, loop, place, self.copied, (state, result))
        self.is_disturbed = state in written_arrays(loop.body[:place] + loop.body[place + 1 :])
        if self.is_disturbed and (not self.is_rewritten or self.is_result_read()):
            raise Illegal(f"the loop writes `{state}` again, and `{result}` must keep its values")
        for user in (it for it in view.users(state) if path_to(loop.body, it)):
            require_bounds(view, view.nest(user.kernel.name), {state}, {state: self.length})
        # So many different elements within its length are all that it has.
        self.is_whole = self.copied.elements == self.length
        self.spare = result if self.is_whole else names.fresh(f"{state}_spare")
        now, later, kept = (names.fresh(f"{state}_{word}") for word in ("now", "next", "kept"))
        self.pointers, type = {state: now, result: later}, view.types[state]
        self.start: ir.Body = ir.Point(now, state, type), ir.Point(later, self.spare, type)
        if not self.is_whole:
            count = without_sizes(sum_of(self.length))
            self.start = ir.Allocate(self.spare, type, count), *self.start
        self.exchange = swapping(now, later, kept, type)

    def copying(self, program: ir.Kernel, target: str, source: str) -> ir.Body:
        body = _renamed(self.copy.body, {self.state: target, self.result: source})
        name = self.names.fresh(f"copy_to_{target}")
        return self.view.launching(replace(self.copy, name=name, body=body), program)

    def copying_of(self, region: Region, program: ir.Kernel, target: str, source: str) -> ir.Body:
        nest = copying(target, source, self.view.types[self.state], region, self.copy, self.names)
        return self.view.launching(nest, program)

    def filling(self, program: ir.Kernel) -> ir.Body:
        """The spare array has the result where that is copied, and the state elsewhere."""
        if self.is_whole or self.is_disturbed:
            return ()
        first = self.copying_of(whole(self.length), program, self.spare, self.state)
        rest = () if self.is_rewritten else self.copying(program, self.spare, self.result)
        return first + guarded(self.loop.condition, rest)

    def first_copy(self, program: ir.Kernel) -> ir.Body:
        """What is copied but never written has to reach both arrays."""
        return () if self.is_rewritten else self.copying(program, *self.pointers.values())

    def edges(self, program: ir.Kernel) -> ir.Body:
        """What is not copied goes the other way, if it may have changed."""
        regions = around(self.copied, self.length) if self.is_disturbed else ()
        now, later = self.pointers.values()
        return _all(self.copying_of(region, program, later, now) for region in regions)

    def finish(self, program: ir.Kernel, has_run: ir.Var, is_odd: ir.Var) -> ir.Body:
        if self.is_disturbed:
            back = self.copying_of(whole(self.length), program, self.state, self.spare)
        else:
            back = self.copying(program, self.state, self.spare)
        body = guarded(is_odd, back)
        if self.is_result_read():
            is_stale = all_of([has_run, negation(is_odd)]) if self.is_whole else has_run
            body += guarded(is_stale, self.copying(program, self.result, self.state))
        return body if self.is_whole else (*body, ir.Free(self.spare))

    def is_result_read(self) -> bool:
        """After the loop. One that runs again may copy elements that it has not written."""
        path = path_to(self.view.program.body, self.loop)
        repeats = any(isinstance(block[place], ir.While) for block, place in path[:-1])
        if repeats and not self.is_rewritten:
            return True
        later = following(path)
        return not self.view.is_temporary(self.result) or self.result in read_arrays(later)


def _require_same_writes(
    view: View, loop: ir.While, place: int, copied: Written, pair: tuple[str, str]
) -> bool:
    """Returns whether each trip writes all that is copied."""
    state, result = pair
    copy, before = loop.body[place], loop.body[:place]
    if change := change_of(view, loop, set(), copied.variables):
        raise Illegal(f"what is copied changes with {change}")
    for stmt in statements((loop,)):
        arrays = uses(stmt).touched
        arrays |= {stmt.array} if isinstance(stmt, ir.Allocate | ir.Free) else set()
        is_launch, is_early = isinstance(stmt, ir.LaunchKernel), any(stmt is it for it in before)
        if stmt is copy or arrays.isdisjoint(pair):
            continue
        if not is_launch or (result in arrays and not is_early):
            raise Illegal(f"the loop does more with `{state}` or `{result}`{at_line(stmt)}")
    everything: list[Written] = []
    for number, stmt in enumerate(before):
        if not isinstance(stmt, ir.LaunchKernel) or result not in uses(stmt).touched:
            continue
        nest = view.nest(stmt.kernel.name)
        earlier = list(reversed(before[:number]))
        if result in uses(stmt).read and not is_overwritten(view, stmt, result, earlier):
            raise Illegal(f"`{nest.name}` may read an old value of `{result}`{at_line(stmt)}")
        sure = [it for it in surely_written(nest, result) if not it.variables]
        for store in (touch for touch in touches(nest, {result}) if not touch.is_load):
            is_steady = any(is_among(store, written) for written in sure)
            if not is_steady or not copied.covers(store.form, store.facts):
                raise Illegal(
                    f"`{nest.name}` may write other elements of `{result}` than are copied, or"
                    f" others in each step{at_line(store.statement)}"
                )
        everything += sure
    # Those are among the copied elements, so as many are all of them, in whatever shape.
    if any(written.elements == copied.elements for written in everything):
        return True
    assert isinstance(copy, ir.LaunchKernel)
    facts = facts_inside(parts_of(view.nest(copy.kernel.name))[0])
    return any(written.covers(copied.form, facts) for written in everything)


def _renamed(body: ir.Body, names: Mapping[str, str]) -> ir.Body:
    return redirect(body, lambda array, index: (names.get(array, array), index))


def _relaunched(
    program: ir.Kernel, launch: ir.LaunchKernel, names: Mapping[str, str]
) -> ir.LaunchKernel:
    """With other arrays, and still with its author's schedule."""
    kernel = replace(launch.kernel, body=_renamed(launch.kernel.body, names))
    if on_gpu := kernel.on_gpu:
        kernel = replace(kernel, on_gpu=replace(on_gpu, body=_renamed(on_gpu.body, names)))
    return closed_launch(program, replace(launch, kernel=kernel))
