"""Gives each member of an array of structures an internal array of its own.

    for cell { g[3 * cell + 1] = f[3 * cell] + f[3 * cell + 2] }
becomes
    for cell { g_1[cell] = f_0[cell] + f_2[cell] }

The same goes for planes that lie one after another, as in `f[q * cells + cell]`. Arrays that a
pointer links are separated together. Where the caller or the host code sees an array, one launch
takes it apart before its first use and another puts it together after its last.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from tilewright import ir
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import Names
from tilewright.ir.walk import rewrite_statements, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.liveness import without_dead_stores
from tilewright.transforms.programs.common.plain import flat_nest
from tilewright.transforms.programs.common.touches import Touch, at_line, moved_accesses
from tilewright.transforms.programs.common.uses import linked, uses
from tilewright.transforms.programs.common.view import View
from tilewright.transforms.programs.rewrites.members import Layout, layout_of
from tilewright.transforms.programs.sites import rewrite_launches, without_sizes


def separate_members(view: View, array: str) -> ir.Kernel:
    family = linked(view.program.body, array)
    given = {parameter.name for parameter in view.program.parameters}
    lengths = {a: view.length(a) for a in sorted(family) if a in given or a in view.allocations}
    users = [site for site, it in view.launches.items() if family & uses(it).touched]
    if not lengths or not users:
        raise Illegal(f"no launch uses `{array}`")
    layout, nests = layout_of(view, family, lengths, [view.nest(site) for site in users])
    names = view.names()
    names.taken.update(*(Names(nest).taken for nest in nests))
    members = {a: [names.fresh(f"{a}_m{n}") for n in range(layout.members)] for a in sorted(family)}
    separation = _Separation(view, layout, members, lengths, names)

    def move(touch: Touch) -> ir.Load:
        if not (place := layout.place(touch)):
            raise Illegal(f"an index of `{touch.array}` comes from that array")
        return ir.Load(members[touch.array][place[0]], sum_of(place[1]), touch.element.type)

    program = separation.program()
    launches = {it.name: view.launching(moved_accesses(it, family, move), program) for it in nests}
    program = rewrite_launches(program, lambda it: launches.get(it.kernel.name, (it,)))
    return without_dead_stores(View(program, view.problem), separation.conversions)


@dataclass
class _Separation:
    """The host code for a family's members."""

    view: View
    layout: Layout
    members: Mapping[str, list[str]]  # of each array and pointer
    lengths: Mapping[str, Polynomial]  # of each array
    names: Names
    conversions: list[str] = field(default_factory=list)

    def program(self) -> ir.Kernel:
        """Its launches still name the whole arrays."""
        view, body = self.view, self.view.program.body
        places = [n for n, stmt in enumerate(body) if any(map(self.is_user, statements((stmt,))))]
        start, end = places[0], places[-1] + 1
        if inside := next(filter(self.is_host_access, statements(body[start:end])), None):
            raise Illegal(f"the host uses `{min(self.lengths)}` between launches{at_line(inside)}")
        keeps = any(map(self.is_host_access, statements(body)))
        seen = [array for array in self.lengths if keeps or array not in view.allocations]
        for array in (array for array in seen if array in view.allocations):
            frees = (stmt for stmt in statements(body[:end]) if isinstance(stmt, ir.Free))
            is_freed = any(stmt.array in self.members for stmt in frees)
            if is_freed or view.allocations[array] not in body[:start]:
                raise Illegal(f"`{array}` does not outlive the launches that use it")
        first = tuple(
            ir.Allocate(member, view.types[array], self.cells(array))
            for array in self.lengths
            if array not in view.allocations
            for member in self.members[array]
        )
        before, region, after = (
            rewrite_statements(part, lambda stmt: self.for_members(stmt, keeps=keeps))
            for part in (body[:start], body[start:end], body[end:])
        )
        program = replace(view.program, body=first + before + region + after)
        results = self.written() - (set() if keeps else view.problem.scratch)
        apart = sum((self.conversion(program, array, is_back=False) for array in seen), ())
        back = (self.conversion(program, array, is_back=True) for array in seen if array in results)
        last = tuple(ir.Free(allocation.array) for allocation in first)
        return replace(program, body=first + before + apart + region + sum(back, ()) + after + last)

    def is_user(self, stmt: ir.Stmt) -> bool:
        is_launch = isinstance(stmt, ir.LaunchKernel)
        return is_launch and not self.members.keys().isdisjoint(uses(stmt).touched)

    def is_host_access(self, stmt: ir.Stmt) -> bool:
        is_launch = isinstance(stmt, ir.LaunchKernel)
        return not is_launch and not self.members.keys().isdisjoint(uses(stmt).touched)

    def written(self) -> set[str]:
        users = filter(self.is_user, self.view.launches.values())
        pairs = ((it, name) for it in users for name in uses(it).written)
        return set[str]().union(*(self.view.pointers(it).arrays(name) for it, name in pairs))

    def cells(self, array: str) -> ir.Expr:
        return without_sizes(sum_of(self.lengths[array] // self.layout.members))

    def for_members(self, stmt: ir.Stmt, *, keeps: bool) -> ir.Body:
        """With `keeps`, the whole arrays stay too."""
        if not isinstance(stmt, ir.Allocate | ir.Free | ir.Point) or stmt.array not in self.members:
            return (stmt,)
        own: list[ir.Stmt] = [stmt] * keeps
        for number, member in enumerate(self.members[stmt.array]):
            if isinstance(stmt, ir.Point):
                own.append(replace(stmt, pointer=self.members[stmt.pointer][number], array=member))
            elif isinstance(stmt, ir.Allocate):
                own.append(replace(stmt, array=member, count=self.cells(stmt.array)))
            else:
                own.append(replace(stmt, array=member))
        return tuple(own)

    def conversion(self, program: ir.Kernel, array: str, *, is_back: bool) -> ir.Body:
        def work(cell: ir.Var) -> Iterator[ir.Stmt]:
            for number, member in enumerate(self.members[array]):
                ends = (array, self.layout.index(number, cell)), (member, cell)
                source, target = ends[::-1] if is_back else ends
                yield ir.Store(*target, ir.Load(*source, self.view.types[array]), position=at)

        at = next(filter(self.is_user, self.view.launches.values())).position
        name = self.names.fresh(f"{'join' if is_back else 'separate'}_{array}")
        self.conversions.append(name)
        count = self.lengths[array] // self.layout.members
        return self.view.launching(flat_nest(name, count, work, self.names, at), program)
