"""Splits a sum over the lanes of a vector.

    for j < 64 { total += A[j] * x[j] }
becomes
    parts = 0;  for j < 4 { parts += load(&A[16 * j]) * load(&x[16 * j]) }
    total += reduce_add(parts)
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.indices.facts import Facts
from tilewright.ir.build import Names, cast, guarded, integer, scalar_of, scaled, wide, zero
from tilewright.ir.walk import substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.reorder import plain_sums
from tilewright.transforms.nests import renamed, rewrite_loops_knowing
from tilewright.transforms.simd.lanes import splat
from tilewright.transforms.simd.vectorise import vectorised
from tilewright.transforms.simplify.propagation import Knowledge, Simplifier


def split_sum(kernel: ir.Kernel, loop: str, lanes: int, *, relaxed: bool) -> ir.Kernel:
    names = Names(kernel)

    def rule(old: ir.For, facts: Facts) -> ir.Body:
        if old.binding.is_parallel or old.proceed != ir.TRUE:
            raise Illegal(f"the loop over `{loop}` is not a plain serial one")
        totals = plain_sums(old, old.body, kernel, relaxed)
        parts = {total.name: names.variable(f"{total.name}_parts", total.type) for total in totals}
        lane = names.variable(f"{loop}_lane", ir.Scalar.I32)
        trip = scaled(old.counter, lanes, lane)
        body = substitute_in(renamed(old.body, parts), {loop: cast(trip, old.counter.type)})
        vectors = replace(old, count=wide("/", wide("+", old.count, lanes - 1), lanes))
        facts = facts.inside(vectors)
        items = ir.For(
            lane, integer(lanes), guarded(wide("<", trip, old.count), body), ir.Binding.ITEMS
        )
        known = Knowledge(
            facts, counters=frozenset(a.name for a in facts.atoms if isinstance(a, ir.Var))
        )
        (folded,), _ = Simplifier().block((items,), known)
        assert isinstance(folded, ir.For)
        carried = {part.name for part in parts.values()}
        body = vectorised(folded, lanes, facts, names, relaxed=relaxed, carried=carried)
        start, finish = [], []
        for total in totals:
            type = scalar_of(total.type)
            part = ir.Var(parts[total.name].name, ir.Vector(type))
            start.append(ir.Assign(part, splat(zero(type))))
            finish.append(
                ir.Assign(total, ir.Binary("+", total, ir.Call("reduce_add", (part,), type)))
            )
        return (*start, replace(vectors, body=body), *finish)

    return rewrite_loops_knowing(kernel, loop, rule)
