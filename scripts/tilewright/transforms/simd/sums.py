"""Splits a sum over the lanes of a vector.

    for j < 64 { total += A[j] * x[j] }
becomes
    parts = 0;  for j < 4 { parts += load(&A[16 * j]) * load(&x[16 * j]) }
    total += reduce_add(parts)
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.indices.facts import Facts, regular_trips
from tilewright.ir.build import Names, guarded, integer, scalar_of, scaled, wide, zero
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.reorder import plain_sums
from tilewright.transforms.nests import renamed, rewrite_loops_knowing, trips_at
from tilewright.transforms.simd.lanes import splat
from tilewright.transforms.simd.vectorise import vectorised
from tilewright.transforms.simplify.fold import fold_index
from tilewright.transforms.simplify.propagation import Knowledge, Simplifier


def split_sum(kernel: ir.Kernel, loop: str, lanes: int, *, relaxed: bool) -> ir.Kernel:
    names = Names(kernel)

    def rule(old: ir.For, facts: Facts) -> ir.Body:
        if old.binding.is_parallel or old.proceed != ir.TRUE:
            raise Illegal(f"the loop over `{loop}` is not a plain serial one")
        totals = plain_sums(old, old.body, kernel, relaxed)
        parts = {total.name: names.variable(f"{total.name}_parts", total.type) for total in totals}
        lane = names.variable(f"{loop}_lane", ir.Scalar.I32)
        carried = {part.name for part in parts.values()}

        def in_lanes(vector: ir.Expr, test: bool, facts: Facts) -> ir.Body:
            trip = scaled(vector, lanes, lane)
            body = trips_at(replace(old, body=renamed(old.body, parts)), [trip])
            body = guarded(wide("<", trip, old.count) if test else ir.TRUE, body)
            items = ir.For(lane, integer(lanes), body, ir.Binding.ITEMS)
            counters = frozenset(a.name for a in facts.atoms if isinstance(a, ir.Var))
            (folded,), _ = Simplifier().block((items,), Knowledge(facts, counters=counters))
            assert isinstance(folded, ir.For)
            return vectorised(folded, lanes, facts, names, relaxed=relaxed, carried=carried)

        # Only the last vector needs a mask.
        vectors = replace(old, count=fold_index(wide("/", old.count, lanes), facts))
        body = in_lanes(old.counter, False, facts.inside(vectors))
        is_whole = (count := regular_trips(old)) is not None and not count.content % lanes
        last = () if is_whole else in_lanes(vectors.count, True, facts)
        start, finish = [], []
        for total in totals:
            type = scalar_of(total.type)
            part = ir.Var(parts[total.name].name, ir.Vector(type))
            start.append(ir.Assign(part, splat(zero(type))))
            finish.append(
                ir.Assign(total, ir.Binary("+", total, ir.Call("reduce_add", (part,), type)))
            )
        return (*start, replace(vectors, body=body), *last, *finish)

    return rewrite_loops_knowing(kernel, loop, rule)
