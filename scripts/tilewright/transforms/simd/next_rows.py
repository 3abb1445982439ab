"""Lets one spread loop ask for the row that a later work-item will read.

    for row { for j { s += load(&x[n * row + 16 * j]) }  for k { f(load(&x[n * row + 16 * k])) } }
becomes, for the loop over `k`,
    for k { prefetch(&x[n * row + n + 16 * k]);  f(load(&x[n * row + 16 * k])) }

Memory would otherwise be idle during every pass over a row but the first.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import assigned, is_invariant
from tilewright.analysis.indices.edges import usual_range
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.walk import nodes_of
from tilewright.transforms.nests import loops_named, rewrite_loops_knowing

LEAST_DISTANCE_BYTES = 2048


def prefetch_rows(kernel: ir.Kernel, loop: str, array: str, rows: str) -> ir.Kernel:
    """`rows` is the loop around it whose next trips have the rows to ask for."""
    row = loops_named(kernel.body, rows)[0].counter

    def rule(old: ir.For, facts: Facts) -> ir.Body:
        changing, requests = assigned(old.body).keys(), {}
        trips = usual_range(facts.polynomial(old.count), facts).high
        for node in (node for stmt in old.body for node in nodes_of(stmt)):
            match node:
                case ir.Call("load", (ir.Address(name, index) as address,)) if name == array:
                    form = facts.inside(old).congruent(index)
                    leap = form.stride(row)
                    if is_invariant(index, changing) and not leap.moving and leap.example > 0:
                        row_length = min(
                            leap.example, trips * abs(form.stride(old.counter).example)
                        )
                        ahead = -(-LEAST_DISTANCE_BYTES // max(row_length * address.type.size, 64))
                        requests[form] = replace(address, index=sum_of(form + leap * ahead))
        asks = (ir.Perform(ir.Call("prefetch", (it,), ir.Scalar.BOOL)) for it in requests.values())
        return (replace(old, body=(*asks, *old.body)),)

    return rewrite_loops_knowing(kernel, loop, rule)
