"""Drops the stores to temporaries that nothing can read, and then the temporaries themselves."""

from collections.abc import Collection, Set
from dataclasses import replace

from tilewright import ir
from tilewright.ir.walk import rewrite_each, rewrite_statements, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.order import change_of, preceding
from tilewright.transforms.programs.common.touches import Touch, touches
from tilewright.transforms.programs.common.uses import points_in, uses
from tilewright.transforms.programs.common.view import View
from tilewright.transforms.programs.common.written import surely_written
from tilewright.transforms.simplify.propagation import without_dead_code


def reader_of(
    view: View, writer: ir.Stmt, array: str, ignored: Collection[ir.Stmt] = ()
) -> ir.Stmt | None:
    """A statement that may read what `writer` leaves in a temporary."""
    for stmt in statements(view.program.body):
        is_reader = array in uses(stmt).read and not any(stmt is it for it in ignored)
        if is_reader and (stmt is writer or _may_see(view, stmt, writer, array)):
            return stmt
    return None


def _may_see(view: View, reader: ir.Stmt, writer: ir.Stmt, array: str) -> bool:
    """Looks back from the reader, for launches that overwrite all that it reads."""
    between: list[ir.Stmt] = []
    for stmt in preceding(view, reader):
        if any(inner is writer for inner in statements((stmt,))):
            return not is_overwritten(view, reader, array, between)
        if isinstance(stmt, ir.Allocate) and stmt.array == array:
            break
        between.append(stmt)
    return False


def is_overwritten(view: View, reader: ir.Stmt, array: str, before: list[ir.Stmt]) -> bool:
    """Whether the launches among `before`, nearest first, write all that `reader` reads of it."""
    if not isinstance(reader, ir.LaunchKernel):
        return False
    try:
        reads = [it for it in touches(view.nest(reader.kernel.name), {array}) if _is_read(it)]
        for place, stmt in enumerate(before):
            if reads and isinstance(stmt, ir.LaunchKernel) and array in uses(stmt).written:
                for written in surely_written(view.nest(stmt.kernel.name), array):
                    if not any(
                        change_of(view, s, set(), written.variables) for s in before[:place]
                    ):
                        reads = [it for it in reads if not written.covers(it.form, it.facts)]
    except Illegal:
        return False
    return not reads


def _is_read(touch: Touch) -> bool:
    return touch.is_load or isinstance(touch.statement, ir.Atomic)


def without_stores(nest: ir.Kernel, arrays: Set[str]) -> ir.Kernel:
    body = rewrite_each(ir.Store, nest.body, lambda it: (it,) * (it.array not in arrays))
    return replace(nest, body=body)


def without_dead_stores(view: View, sites: Collection[str]) -> ir.Kernel:
    """Of those launches."""
    launches = {}
    for site in (site for site in sites if site in view.launches):
        launch = view.launch(site)
        written = filter(view.is_temporary, sorted(uses(launch).written))
        if dead := {array for array in written if not reader_of(view, launch, array)}:
            launches[site] = view.launching(without_stores(view.nest(site), dead))
    return without_idle_arrays(view.replacing(launches))


def without_idle_arrays(program: ir.Kernel) -> ir.Kernel:
    needed = {name for stmt in statements(program.body) for name in uses(stmt).touched}
    needed |= {name for point in points_in(program.body) for name in (point.pointer, point.array)}

    def rule(stmt: ir.Stmt) -> ir.Body:
        is_idle = isinstance(stmt, ir.Allocate | ir.Free) and stmt.array not in needed
        return () if is_idle else (stmt,)

    return replace(program, body=without_dead_code(rewrite_statements(program.body, rule)))
