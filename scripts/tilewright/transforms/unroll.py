"""Unrolls a serial loop, by asking the compiler or by writing the trips out."""

from dataclasses import replace

from tilewright.ir import TRUE, Body, Const, For, Kernel, Stmt
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import rewrite_statements, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import constant_count, rewrite_loops

MAX_WRITTEN_TRIPS = 128


def unroll(kernel: Kernel, loop: str, factor: int) -> Kernel:
    """A hint, so a loop that an earlier step has folded away is no fault."""

    def rule(stmt: Stmt) -> Body:
        if isinstance(stmt, For) and stmt.counter.name == loop:
            return (replace(stmt, unroll=factor),)
        return (stmt,)

    return replace(kernel, body=rewrite_statements(kernel.body, rule))


def write_out(kernel: Kernel, loop: str) -> Kernel:
    """Lets later steps see which loads the trips have in common."""

    def rule(old: For) -> Body:
        count, type = constant_count(old), scalar_of(old.counter.type)
        if old.proceed != TRUE or old.binding.is_parallel or count > MAX_WRITTEN_TRIPS:
            raise Illegal(f"the loop over `{loop}` can't be written out")
        trips = (substitute_in(old.body, {loop: Const(trip, type)}) for trip in range(count))
        return tuple(stmt for trip in trips for stmt in trip)

    return rewrite_loops(kernel, loop, rule)
