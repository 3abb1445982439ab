"""Undoes register tiling: a thread that works out several results becomes several work-items.

    for k { for i < 4 { acc[i] += a[4 * t + i][k] } }  for i < 4 { c[4 * t + i] = acc[i] }
becomes
    for i < 4, in parallel { for k { acc[0] += a[4 * t + i][k] }  c[4 * t + i] = acc[0] }

The loops that pick a part of the thread's own arrays become one axis. Each new work-item repeats
the code outside them, which must therefore have no effect.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import are_independent, live_out
from tilewright.analysis.effects import assigned, exposed, written_arrays
from tilewright.analysis.indices.sizes import as_configured, sum_of
from tilewright.analysis.work import sites
from tilewright.ir.build import Names, integer
from tilewright.ir.walk import contains, map_bodies
from tilewright.transforms.nests import nested, perfect_nest, reindex, trips_at, with_buffers
from tilewright.transforms.normalise.scalars import with_variables
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo.barriers import own_index

MOST_GROWTH = 2  # of all the work together


def unjammed(kernel: ir.Kernel) -> ir.Kernel:
    """Of a free kernel."""
    own = kernel.buffers_in(ir.Space.PRIVATE)
    if not own or contains(kernel.body, ir.Atomic | ir.Report):
        return kernel
    uses = list(accesses(kernel.body))
    for use in (each for each in uses if each.array in own):
        for loop in use.loops:
            if not loop.binding.is_parallel and (count := loop.fixed_trips or 0) > 1:
                parts = _Parts(uses, own, count)
                stride = use.form.coefficient(loop.counter)
                new = parts.lifted(kernel) if stride and parts.spread(use.array, stride) else None
                if new and _work(new) * count <= MOST_GROWTH * _work(kernel):
                    return unjammed(new)
    return kernel


def _work(kernel: ir.Kernel) -> float:
    return sum(site.operations for site in sites(as_configured(kernel).body))


class _Parts:
    def __init__(self, uses: list[Access], own: set[str], count: int) -> None:
        self.uses, self.own, self.count = uses, own, count
        self.strides: dict[str, int] = {}
        self.loops: dict[int, ir.For] = {}  # by id
        self.indices: dict[tuple[str, ir.Expr], ir.Expr] = {}

    def spread(self, array: str, stride: int) -> bool:
        """Finds the loops that pick a part of `array`, and the arrays that those write."""
        if array in self.strides:
            return self.strides[array] == stride
        self.strides[array] = stride
        uses = [use for use in self.uses if use.array == array]
        fills = [use for use in uses if _is_fill(use)]
        if len({use.statement.value for use in fills if isinstance(use.statement, ir.Store)}) > 1:
            return False
        if any(fill is not use for fill, use in zip(fills, uses, strict=False)) or stride < 1:
            return False
        if len({fill.around[-1:] for fill in fills}) > 1:
            return False
        for use in fills:  # What was not filled was undefined, and may as well be filled.
            rounds, within = divmod(use.form.constant, stride * self.count)
            self.indices[array, use.index] = integer(rounds * stride + within % stride)
        return all(self._picks(use, stride) for use in uses[len(fills) :])

    def _picks(self, use: Access, stride: int) -> bool:
        loops = (each for each in use.loops if each.fixed_trips == self.count)
        loop = next((each for each in loops if use.form.coefficient(each.counter) == stride), None)
        if not loop or loop.binding.is_parallel:
            return False
        if (index := own_index(use, loop.counter, stride, self.count)) is None:
            return False
        self.indices[use.array, use.index] = sum_of(index)
        self.loops[id(loop)] = loop
        inside = (each for each in self.uses if any(outer is loop for outer in each.loops))
        stores = [each for each in inside if each.kind == "store" and each.array in self.own]
        return all(self.spread(s.array, s.form.coefficient(loop.counter)) for s in stores)

    def _picked_in(self, use: Access) -> list[ir.For]:
        return [loop for loop in use.loops if id(loop) in self.loops]

    def lifted(self, kernel: ir.Kernel) -> ir.Kernel | None:
        axes, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
        if any(len(self._picked_in(use)) > 1 for use in self.uses):
            return None
        for loop in self.loops.values():
            if (exposed(loop.body) & assigned(loop.body).keys()) or live_out(loop, kernel.body):
                return None
        for array in written_arrays(kernel.body) - self.own:
            uses = [use for use in self.uses if use.array == array]
            homes = {id(loop): loop for use in uses for loop in self._picked_in(use)}
            if len(homes) != 1 or not all(map(self._picked_in, uses)):
                return None
            # The parts must never meet, whatever trips the loops around are in.
            if not all(are_independent(uses, replace(home, body=body)) for home in homes.values()):
                return None
        axis = Names(kernel).variable("part", ir.Scalar.I32)

        def block(body: ir.Body) -> ir.Body:
            return tuple(new for stmt in body for new in statement(stmt))

        def statement(stmt: ir.Stmt) -> ir.Body:
            if isinstance(stmt, ir.For) and id(stmt) in self.loops:
                return trips_at(replace(stmt, body=self._in_own_parts(stmt.body)), [axis])
            if isinstance(stmt, ir.Store):
                return self._in_own_parts((stmt,))
            return (map_bodies(stmt, block),)

        wider = ir.For(axis, integer(self.count), (), ir.Binding.ITEMS)
        smaller = [
            replace(b, size=-(-b.size // (self.count * stride)) * stride)
            for b in kernel.buffers
            if b.size and (stride := self.strides.get(b.name))
        ]
        kernel = replace(with_buffers(kernel, smaller), body=nested([*axes, wider], block(body)))
        return with_variables(simplify(kernel))

    def _in_own_parts(self, body: ir.Body) -> ir.Body:
        return reindex(body, self.strides, lambda array, index: self.indices[array, index])


def _is_fill(use: Access) -> bool:
    """One of the stores that `= {0}` makes."""
    is_plain = isinstance(use.statement, ir.Store) and isinstance(use.statement.value, ir.Const)
    is_once = all(loop.binding.is_parallel for loop in use.loops)
    return use.kind == "store" and is_plain and is_once and isinstance(use.index, ir.Const)
