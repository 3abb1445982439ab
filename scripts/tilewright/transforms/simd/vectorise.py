"""Makes the work-items of a loop the lanes of vectors.

    for x < 16 { if (a[i + x] > 0) b[i + x] = c[k] }
becomes
    taken = gt(load(&a[i]), splat(0));  if (any(taken)) store(&b[i], splat(c[k]), taken)

Values that are the same in every lane stay scalar. A branch or loop on which lanes disagree runs
under a mask, and a lane that is masked off never touches memory.
"""

from collections.abc import Callable, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import assigned, has_loop, synchronises, touched_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.safety import may_fault
from tilewright.analysis.uniformity import local_variables, varying_names
from tilewright.analysis.work import sites
from tilewright.ir.build import Names, all_of, cast, guarded, integer, scalar_of, zero
from tilewright.ir.walk import (
    contains,
    expressions,
    expressions_of,
    map_bodies,
    map_defined,
    map_expressions,
    statements,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.private import expand_private_arrays
from tilewright.transforms.nests import constant_count, renamed, rewrite_loops_knowing
from tilewright.transforms.simd.lane_parts import with_lanes_apart
from tilewright.transforms.simd.lanes import MASK, Context, Lanes, any_lane, both, splat
from tilewright.transforms.simd.tested_loads import with_tested_loads_kept
from tilewright.transforms.simplify.propagation import simplify

# A branch that costs less than this, in multiply-adds, runs without asking whether a lane needs it.
CHEAP_BRANCH = 8


def vectorise(kernel: ir.Kernel, loop: str, lanes: int, *, relaxed: bool) -> ir.Kernel:
    kernel = simplify(expand_private_arrays(kernel, loop, interleaved=True))
    kernel = with_lanes_apart(kernel, loop, lanes)
    names = Names(kernel)
    types: dict[str, ir.Type] = {}

    def rule(old: ir.For, facts: Facts) -> ir.Body:
        body = vectorised(old, lanes, facts, names, relaxed=relaxed)
        return with_one_type_each(body, types, names)

    return rewrite_loops_knowing(kernel, loop, rule)


def with_one_type_each(body: ir.Body, types: dict[str, ir.Type], names: Names) -> ir.Body:
    """Renames the temporaries that are scalars in one copy of a loop and vectors in another."""
    clashes = [v for name, v in assigned(body).items() if types.setdefault(name, v.type) != v.type]
    return renamed(body, {v.name: names.variable(v.name, v.type) for v in clashes})


def vectorised(
    loop: ir.For,
    lanes: int,
    facts: Facts,
    names: Names,
    *,
    relaxed: bool,
    carried: Set[str] = frozenset(),
) -> ir.Body:
    """`carried` are variables whose lanes outlive the loop."""
    count = constant_count(loop)
    if loop.binding is not ir.Binding.ITEMS or count > lanes or synchronises(loop.body):
        raise Illegal(f"the loop over `{loop.counter.name}` is not {lanes} barrier-free work-items")
    if any(isinstance(expr.type, ir.Vector) for expr in expressions(loop.body)):
        raise Illegal("the loop is vectorised already")
    loop = replace(loop, body=with_tested_loads_kept(loop.body, names))
    varying = varying_names(loop.body, [loop.counter.name, *carried], masked=True)
    values = Lanes(loop.counter, lanes, varying, relaxed)
    mask = None if count == lanes else ir.Call("first_lanes", (integer(count),), MASK)
    context = Context(facts.inside(loop), mask, frozenset(assigned(loop.body).keys() - carried))
    return _Vectoriser(values, loop.body, names, carried).block(loop.body, context)


class _Vectoriser:
    def __init__(self, values: Lanes, whole: ir.Body, names: Names, carried: Set[str]) -> None:
        self.values, self.whole, self.names, self.carried = values, whole, names, carried

    def block(self, body: ir.Body, context: Context) -> ir.Body:
        return tuple(new for stmt in body for new in self.statement(stmt, context))

    def statement(self, stmt: ir.Stmt, context: Context) -> ir.Body:
        values = self.values
        match stmt:
            case ir.Assign(target, value) if values.varies(target):
                return (self.assignment(stmt, values.vector(value, context), context),)
            case _ if isinstance(stmt, ir.GpuOnly):
                raise Illegal("wide copies are for GPUs")
            case ir.Store():
                return (self.store(stmt, context),)
            case ir.Atomic():
                return self.atomic(stmt, context)
            case ir.Print():
                return self.in_turn(stmt, context, lambda own, _: (own,))
            case ir.If(condition) if values.varies(condition):
                return self.branch(stmt, context)
            case ir.While(condition) if values.varies(condition):
                return self.open_loop(stmt, context)
            case ir.For() if any(map(values.varies, expressions_of(stmt))):
                return self.counted_loop(stmt, context)
            case ir.For():
                context = replace(context, facts=context.facts.inside(stmt))
        return (map_bodies(stmt, lambda body: self.block(body, context)),)

    def assignment(self, stmt: ir.Assign, value: ir.Expr, context: Context) -> ir.Stmt:
        target = self.values.variable(stmt.target)
        if context.mask and target.name not in context.confined:
            value = ir.Select(context.mask, value, target)
        return replace(stmt, target=target, value=value)

    def store(self, stmt: ir.Store, context: Context) -> ir.Stmt:
        if not self.values.varies(stmt.index) and not self.values.varies(stmt.value):
            return stmt
        value = self.values.vector(stmt.value, context)
        test, whole, by_lane = self.values.access(
            "store", stmt.array, stmt.index, scalar_of(value.type), context, value
        )
        usual, otherwise = (ir.Perform(call, position=stmt.position) for call in (whole, by_lane))
        return usual if test == ir.TRUE else ir.If(test, (usual,), (otherwise,))

    def atomic(self, stmt: ir.Atomic, context: Context) -> ir.Body:
        values, type = self.values, scalar_of(stmt.value.type)
        combines = (stmt.op == "add" and not type.is_storage) or (
            stmt.op == "max" and type.is_integer
        )
        if combines and not stmt.result and not values.varies(stmt.index):
            # Atomics promise no order, so the lanes may be combined first.
            amounts = values.vector(stmt.value, context)
            if context.mask:
                neutral = zero(type) if stmt.op == "add" else ir.Const(type.limits[0], type)
                amounts = ir.Select(context.mask, amounts, splat(neutral))
            return (replace(stmt, value=ir.Call(f"reduce_{stmt.op}", (amounts,), type)),)

        def turn(own: ir.Stmt, lane: ir.Var) -> ir.Body:
            if not stmt.result:
                return (own,)
            old, results = self.names.variable("old", type), values.variable(stmt.result)
            kept = ir.Call("with_lane", (results, lane, old), results.type)
            return map_defined(own, lambda _: old), ir.Assign(results, kept)

        return self.in_turn(stmt, context, turn)

    def in_turn(
        self, stmt: ir.Stmt, context: Context, turn: Callable[[ir.Stmt, ir.Var], ir.Body]
    ) -> ir.Body:
        """Each active lane runs what `turn` makes of the statement with that lane's operands."""
        values, lane = self.values, self.names.variable("lane", ir.Scalar.I32)
        setup: list[ir.Stmt] = []

        def in_lane(expr: ir.Expr) -> ir.Expr:
            if not values.varies(expr):
                return expr
            held = self.names.variable("operand", ir.Vector(scalar_of(expr.type)))
            setup.append(ir.Assign(held, values.vector(expr, context)))
            return ir.Call("lane", (held, lane), expr.type)

        body = turn(map_expressions(stmt, in_lane), lane)
        taking_part = (
            ir.Call("lane", (context.mask, lane), ir.Scalar.BOOL) if context.mask else ir.TRUE
        )
        return (*setup, ir.For(lane, integer(values.count), guarded(taking_part, body)))

    def under(self, mask: ir.Expr, body: ir.Body, context: Context) -> ir.Body:
        confined = frozenset(local_variables(body, self.whole) - self.carried)
        return self.block(body, replace(context, mask=mask, confined=confined))

    def branch(self, stmt: ir.If, context: Context) -> ir.Body:
        taken = self.names.variable("taken", MASK)
        tests: ir.Body = (
            ir.Assign(taken, both(context.mask, self.values.vector(stmt.condition, context))),
        )
        sides = self.side(taken, stmt.then, replace(context, facts=self.assuming(stmt, context)))
        if stmt.otherwise:
            others = self.names.variable("others", MASK)
            tests += (ir.Assign(others, both(context.mask, ir.Unary("!", taken))),)
            sides += self.side(others, stmt.otherwise, context)
        return tests + sides

    def assuming(self, stmt: ir.If, context: Context) -> Facts:
        return context.facts.assuming(stmt.condition).forgetting(assigned(self.whole).keys())

    def side(self, mask: ir.Expr, body: ir.Body, context: Context) -> ir.Body:
        masked = self.under(mask, body, context)
        return masked if _is_cheap(body) else guarded(any_lane(mask), masked)

    def open_loop(self, loop: ir.While, context: Context) -> ir.Body:
        running = self.names.variable("running", MASK)
        first = both(context.mask, self.values.vector(loop.condition, context))
        again = both(running, self.values.vector(loop.condition, replace(context, mask=running)))
        body = (*self.under(running, loop.body, context), ir.Assign(running, again))
        return ir.Assign(running, first), replace(loop, condition=any_lane(running), body=body)

    def counted_loop(self, loop: ir.For, context: Context) -> ir.Body:
        values, type = self.values, scalar_of(loop.count.type)
        running = self.names.variable("running", MASK)
        inside = replace(context, facts=context.facts.inside(loop))
        start: ir.Body = ()
        tests, longest = [loop.proceed], loop.count
        if values.varies(loop.count):
            counts = values.vector(loop.count, context)
            if context.mask:
                counts = ir.Select(context.mask, counts, splat(zero(type)))
            longest = self.names.variable(f"{loop.counter.name}_longest", type)
            start = (ir.Assign(longest, ir.Call("reduce_max", (counts,), type)),)
            tests.insert(0, ir.Binary("<", cast(loop.counter, type), loop.count))
        body = self.under(running, loop.body, inside)
        if loop.proceed == ir.TRUE:
            test = ir.Assign(running, both(context.mask, values.vector(all_of(tests), context)))
            return (*start, replace(loop, count=longest, body=(test, *body)))
        goes_on = values.vector(all_of(tests), replace(inside, mask=running))
        body = body if _is_harmless(loop.body) else guarded(any_lane(running), body)
        body = (ir.Assign(running, both(running, goes_on)), *body)
        fused = replace(loop, count=longest, proceed=any_lane(running), body=body)
        return (*start, ir.Assign(running, context.mask or splat(ir.TRUE)), fused)


def _is_harmless(body: ir.Body) -> bool:
    """Whether `body` may run when no lane is active."""
    divides = any(
        may_fault(expr, Facts(), {}) for s in statements(body) for expr in expressions_of(s)
    )
    return not (has_loop(body) or touched_arrays(body) or divides or contains(body, ir.Report))


def _is_cheap(body: ir.Body) -> bool:
    return _is_harmless(body) and sum(site.operations for site in sites(body)) <= CHEAP_BRANCH
