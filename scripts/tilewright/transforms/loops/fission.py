"""Splits the loops over a block's work-items at barriers, so that one core can run the block.

    for t { a = f(t); barrier; g(a) }
becomes
    for t { a = f(t); a_kept[t] = a }
    for t { a = a_kept[t]; g(a) }

Branches and loops around a barrier move outside the loops over work-items. Where work-items may
disagree about them, each carries a flag that says whether it takes part. A warp operation splits
the loops too: see `exchanges`.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from tilewright.analysis.effects import (
    assigned,
    exposed,
    is_invariant,
    surely_assigned,
    synchronises,
    used,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.safety import may_fault
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir import (
    MAX_THREADS_PER_BLOCK,
    TRUE,
    Assign,
    Atomic,
    Barrier,
    Binary,
    Binding,
    BlockVote,
    Body,
    Buffer,
    Collective,
    Const,
    Expr,
    Fence,
    For,
    GpuOnly,
    If,
    Kernel,
    Load,
    Report,
    Scalar,
    Space,
    Stmt,
    Store,
    Var,
    Warp,
    While,
)
from tilewright.ir.build import (
    Names,
    all_of,
    cast,
    guarded,
    integer,
    negation,
    scalar_of,
    scaled,
    wide,
)
from tilewright.ir.walk import (
    bodies_of,
    contains,
    expressions_of,
    map_bodies,
    rewrite_each,
    statements,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.exchanges import Exchanges
from tilewright.transforms.nests import (
    flat_trip,
    grid_of,
    nested,
    perfect_nest,
    reindex,
    renamed,
    rewrite_loops,
)


def split_at_barriers(kernel: Kernel) -> Kernel:
    blocks, inside = perfect_nest(grid_of(kernel), Binding.BLOCKS)
    items, body = perfect_nest(inside, Binding.ITEMS)
    if contains(body, GpuOnly):
        raise Illegal("named barriers and wide copies are for GPUs")
    if not synchronises(body):
        return kernel
    splitter = _Splitter(kernel, items, rewrite_each(For, body, _as_while_if_cut_short))
    body = splitter.run()
    kernel = rewrite_loops(
        kernel, [*blocks, *items][0].counter.name, lambda _: nested(blocks, body)
    )
    return replace(kernel, buffers=tuple(splitter.buffers))


def _as_while_if_cut_short(stmt: For) -> Body:
    if stmt.proceed == TRUE or not synchronises(stmt.body):
        return (stmt,)
    counter, type = stmt.counter, scalar_of(stmt.counter.type)
    more = Binary("<", cast(counter, Scalar.I64), cast(stmt.count, Scalar.I64))
    step = Assign(counter, Binary("+", counter, Const(1, type)))
    return Assign(counter, Const(0, type)), While(all_of([more, stmt.proceed]), (*stmt.body, step))


def _barrier_free_statements(body: Body) -> Iterator[Stmt]:
    for stmt in body:
        if not synchronises((stmt,)):
            yield stmt
        elif not isinstance(stmt, Collective):
            for inner in bodies_of(stmt):
                yield from _barrier_free_statements(inner)


def _is_uniform(stmt: Stmt, varying: set[str]) -> bool:
    """Whether the block can run `stmt` once for all its work-items."""
    return (
        not written_arrays((stmt,))
        and not contains((stmt,), Fence | Report)
        and varying.isdisjoint(assigned((stmt,)))
        and not any(
            varies(expr, varying) for each in statements((stmt,)) for expr in expressions_of(each)
        )
    )


def per_item_names(body: Body, items: list[For]) -> set[str]:
    """The variables and arrays that may differ between work-items, outside any `Collective`."""
    varying = written_arrays(body) | {loop.counter.name for loop in items}
    body = rewrite_each(Collective, body, lambda _: (Barrier(),))
    varying |= {stmt.result.name for stmt in statements(body) if isinstance(stmt, BlockVote)}
    while True:
        varying = varying_names(body, varying)
        per_item = tuple(s for s in _barrier_free_statements(body) if not _is_uniform(s, varying))
        if assigned(per_item).keys() <= varying:
            return varying
        varying |= assigned(per_item).keys()


class _Splitter:
    def __init__(self, kernel: Kernel, items: list[For], body: Body) -> None:
        self.items, self.names, self.buffers = items, Names(kernel), list(kernel.buffers)
        lengths = [int(loop.count.value) for loop in items if isinstance(loop.count, Const)]
        self.width = prod(lengths) if len(lengths) == len(items) else MAX_THREADS_PER_BLOCK
        self.item = flat_trip(items)
        threads: Expr = integer(1)
        for loop in items:
            threads = wide("*", threads, loop.count)
        threads = integer(self.width) if len(lengths) == len(items) else threads
        self.exchanges = Exchanges(self.item, threads, self.width, self.names, self._new_buffer)
        self.body = self._with_private_arrays_widened(body)
        self.mutable = set(assigned(body))
        self.varying = per_item_names(self.body, items)
        self.segments: list[Body] = []

    def run(self) -> Body:
        skeleton = self._block(self.body, TRUE)
        variables = assigned(tuple(stmt for segment in self.segments for stmt in segment))
        crossing = set().union(*map(exposed, self.segments))
        expanded = {
            v: self._scalar_expansion(v) for name, v in variables.items() if name in crossing
        }
        return self._with_values_kept(skeleton, list(variables.values()), expanded)

    def _with_private_arrays_widened(self, body: Body) -> Body:
        private = {buffer.name for buffer in self.buffers if buffer.space is Space.PRIVATE}
        self.buffers = [
            replace(b, space=Space.SHARED, size=b.size * self.width)
            if b.name in private and b.size
            else b
            for b in self.buffers
        ]
        return reindex(body, private, lambda _, index: scaled(index, self.width, self.item))

    def _block(self, body: Body, active: Expr) -> Body:
        """What the block runs when the work-items for which `active` holds run `body`."""
        done: list[Stmt] = []
        pending: Body = ()
        for stmt in body:
            if isinstance(stmt, Warp | BlockVote) and stmt.result:
                parts = self.exchanges.of(stmt, active)
                giving = self._segment(guarded(active, pending + parts.give))
                done += parts.clear + giving + parts.combine
                pending = parts.take
            elif synchronises((stmt,)):
                done += self._segment(guarded(active, pending)) + self._synchronising(stmt, active)
                pending = ()
            elif active == TRUE and _is_uniform(stmt, self.varying):
                if not used(pending).isdisjoint(assigned((stmt,))):
                    done += self._segment(pending)
                    pending = ()
                done.append(stmt)
            else:
                pending += (stmt,)
        return (*done, *self._segment(guarded(active, pending)))

    def _segment(self, body: Body) -> Body:
        if not body:
            return ()
        self.segments.append(body)
        return nested(self.items, body)

    def _synchronising(self, stmt: Stmt, active: Expr) -> Body:
        match stmt:
            case Barrier() | Warp():
                return ()
            case Collective():
                return (stmt,)
            case If(condition) if varies(condition, self.varying) or (
                active != TRUE and may_fault(condition, Facts(), {})
            ):
                return self._divergent_branch(stmt, active)
            case For(count=count) if varies(count, self.varying) or (
                active != TRUE and may_fault(count, Facts(), {})
            ):
                return self._uneven_loop(stmt, active)
            case While(condition) if active != TRUE or varies(condition, self.varying):
                return self._divergent_loop(stmt, active)
        return (map_bodies(stmt, lambda body: self._block(body, active)),)

    def _divergent_branch(self, stmt: If, active: Expr) -> Body:
        condition = stmt.condition
        prologue: Body = ()
        if not is_invariant(condition, self.mutable):
            condition = self.names.variable("taken", Scalar.BOOL)
            prologue = self._segment((Assign(condition, all_of([active, stmt.condition])),))
        then = self._block(stmt.then, all_of([active, condition]))
        return prologue + then + self._block(stmt.otherwise, all_of([active, negation(condition)]))

    def _uneven_loop(self, loop: For, active: Expr) -> Body:
        type = scalar_of(loop.count.type)
        most = Load(self._new_buffer(f"{loop.counter.name}_most", type, 1), integer(0), type)
        longest = self.names.variable(f"{loop.counter.name}_longest", type)
        bids = self._segment(guarded(active, (Atomic("max", most.array, most.index, loop.count),)))
        running = all_of([active, Binary("<", cast(loop.counter, type), loop.count)])
        loop = replace(loop, count=longest, body=self._block(loop.body, running))
        return Store(most.array, most.index, Const(0, type)), *bids, Assign(longest, most), loop

    def _divergent_loop(self, loop: While, active: Expr) -> Body:
        looping = self.names.variable("looping", Scalar.BOOL)
        votes = self._new_buffer("any_looping", Scalar.I32, 1)

        def vote(among: Expr) -> Body:
            own = Assign(looping, all_of([among, loop.condition]))
            count = If(looping, (Store(votes, integer(0), integer(1)),))
            return Store(votes, integer(0), integer(0)), *self._segment((own, count))

        anyone = Binary("!=", Load(votes, integer(0), Scalar.I32), integer(0))
        return *vote(active), While(anyone, self._block(loop.body, looping) + vote(looping))

    def _new_buffer(self, wish: str, type: Scalar, size: int) -> str:
        self.buffers.append(Buffer(self.names.fresh(wish), type, Space.SHARED, size))
        return self.buffers[-1].name

    def _scalar_expansion(self, variable: Var) -> Load:
        type = Scalar.I32 if variable.type is Scalar.BOOL else scalar_of(variable.type)
        return Load(self._new_buffer(f"{variable.name}_kept", type, self.width), self.item, type)

    def _with_values_kept(
        self, body: Body, variables: list[Var], expanded: dict[Var, Load]
    ) -> Body:
        seen: set[Var] = set()
        kept = {variable.name for variable in expanded}

        def keep(stmt: For) -> Body:
            if stmt.counter != self.items[0].counter:
                return (stmt,)
            segment = _innermost(stmt, len(self.items))
            edge: Expr = TRUE
            match segment:
                case (If(condition, then, ()),) if kept.isdisjoint(variables_in(condition)):
                    edge, segment = condition, then
            changed = assigned(segment)
            needed = exposed(segment) | (changed.keys() - surely_assigned(segment))
            fetch = [Assign(v, cast(k, v.type)) for v, k in expanded.items() if v.name in needed]
            save = [
                Store(k.array, k.index, cast(v, k.type))
                for v, k in expanded.items()
                if v.name in changed
            ]
            segment = (*fetch, *segment, *save)
            # Each segment gets variables of its own, since it may vectorise them in its own way.
            present = assigned(segment)
            own = {
                v.name: self.names.variable(v.name, v.type)
                for v in variables
                if v in seen and v.name in present
            }
            seen.update(present.values())
            return nested(self.items, guarded(edge, renamed(segment, own)))

        return rewrite_each(For, body, keep)


def _innermost(loop: For, depth: int) -> Body:
    body: Body = (loop,)
    for _ in range(depth):
        (body,) = bodies_of(body[0])
    return body
