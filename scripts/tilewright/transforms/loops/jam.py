"""Runs several work-items in one instruction stream. This is register tiling.

    for y < 2 { sum = 0; for k { sum += A[y, k] * B[k] }  C[y] = sum }
becomes
    sum_0 = 0; sum_1 = 0
    for k { sum_0 += A[0, k] * B[k]; sum_1 += A[1, k] * B[k] }
    C[0] = sum_0; C[1] = sum_1

What does not depend on the work-item is done once. Loops are always fused: where the work-items
disagree about one, it runs while any of them needs it.
"""

from collections.abc import Callable, Set
from dataclasses import replace
from functools import cache, reduce

from tilewright.analysis.effects import assigned, has_loop, synchronises, written_arrays
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir import (
    TRUE,
    Assign,
    Barrier,
    Binary,
    Binding,
    BlockVote,
    Body,
    Call,
    Collective,
    Const,
    Expr,
    For,
    If,
    Kernel,
    NamedBarrier,
    Print,
    Scalar,
    Select,
    Stmt,
    Var,
    Warp,
    While,
)
from tilewright.ir.build import Names, all_of, any_of, cast, guarded, scalar_of, sides_of
from tilewright.ir.walk import contains, expressions_of, loops_in, map_bodies, substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.private import expand_private_arrays
from tilewright.transforms.nests import all_trips, constant_count, renamed, rewrite_loops

MAX_COPIES = 32


def jam(
    kernel: Kernel, loop: str, once: Set[str] = frozenset(), *, parting: bool = False
) -> Kernel:
    """The work-items would all write the same to the arrays `once`, so only one does.

    With `parting`, the caller has shown that a thread may wait wherever any of them would.
    """
    keeps_lanes = any(each.binding is Binding.THREADS for each in loops_in(kernel.body))
    kernel = expand_private_arrays(kernel, loop, interleaved=False)
    names = Names(kernel)

    @cache
    def copy_of(variable: Var, copy: int) -> Var:
        return names.variable(f"{variable.name}_{copy}", variable.type)

    def rule(old: For) -> Body:
        if old.binding is not Binding.ITEMS or constant_count(old) > MAX_COPIES:
            raise Illegal(f"the loop over `{loop}` is not a short one over work-items")
        if constant_count(old) == 1:
            return all_trips(old)
        return _Jam(old, names, copy_of, once, keeps_lanes, parting).block(old.body, None)

    return rewrite_loops(kernel, loop, rule)


class _Jam:
    """`active` says which copies take part, one condition each; None means all."""

    def __init__(
        self,
        loop: For,
        names: Names,
        copy_of: Callable[[Var, int], Var],
        once: Set[str],
        keeps_lanes: bool,
        parting: bool,
    ) -> None:
        self.names, self.once, self.keeps_lanes, self.parting = names, once, keeps_lanes, parting
        self.varying = varying_names(loop.body, [loop.counter.name])
        variables = [v for name, v in assigned(loop.body).items() if name in self.varying]
        self.copies: list[dict[str, Expr]] = [
            {loop.counter.name: Const(copy, scalar_of(loop.counter.type))}
            | {v.name: copy_of(v, copy) for v in variables}
            for copy in range(constant_count(loop))
        ]

    def block(self, body: Body, active: list[Expr] | None) -> Body:
        done: list[Stmt] = []
        run: Body = ()
        for stmt in body:
            if active and not has_loop((stmt,)) and not synchronises((stmt,)):
                run += (stmt,)
            else:
                done += self.replicated(run, active) + self.statement(stmt, active)
                run = ()
        return (*done, *self.replicated(run, active))

    def replicated(self, body: Body, active: list[Expr] | None) -> Body:
        guards = active or [TRUE] * len(self.copies)
        pairs = zip(guards, self.copies, strict=True)
        return tuple(stmt for guard, copy in pairs for stmt in guarded(guard, renamed(body, copy)))

    def statement(self, stmt: Stmt, active: list[Expr] | None) -> Body:
        differs = any(varies(expr, self.varying) for expr in expressions_of(stmt))
        if isinstance(stmt, Warp) and self.keeps_lanes:
            return self.replicated((stmt,), active)
        if isinstance(stmt, Warp | BlockVote | NamedBarrier):
            raise Illegal("jamming would change which work-items a warp operation or a vote joins")
        if (active or differs) and synchronises((stmt,)) and not self.parting:
            raise Illegal("the jammed work-items may disagree about a barrier")
        match stmt:
            case Barrier() | Collective():
                return (stmt,)
            case If() | For() | While() if not differs and not (active and isinstance(stmt, While)):
                return (map_bodies(stmt, lambda body: self.block(body, active)),)
            case If() if has_loop((stmt,)) or synchronises((stmt,)):
                return self.branch(stmt, active)
            case For():
                return self.counted_loop(stmt, active)
            case While():
                return self.open_loop(stmt, active)
        writes = written_arrays((stmt,)) - self.once or contains((stmt,), Print)
        if differs or writes or self.varying & assigned((stmt,)).keys():
            return self.replicated((stmt,), active)
        return (stmt,)

    def each(self, expr: Expr) -> list[Expr]:
        return [substitute(expr, copy) for copy in self.copies]

    def flags(self, wish: str) -> tuple[list[Expr], Callable[[list[Expr] | None, Expr], Body]]:
        """A flag per copy, and a way to set each to `active && condition`."""
        flags = [self.names.variable(f"{wish}_{n}", Scalar.BOOL) for n in range(len(self.copies))]

        def setter(active: list[Expr] | None, condition: Expr) -> Body:
            rows = zip(flags, active or [TRUE] * len(flags), self.each(condition), strict=True)
            return tuple(Assign(flag, all_of([guard, own])) for flag, guard, own in rows)

        return [*flags], setter

    def branch(self, stmt: If, active: list[Expr] | None) -> Body:
        tests: Body = ()
        sides: Body = ()
        # A work-item that waits for nobody is done before the others pass a barrier.
        for body, condition in sorted(sides_of(stmt), key=lambda side: synchronises(side[0])):
            if body:
                taken, set_taken = self.flags("taken")
                tests += set_taken(active, condition)
                sides += guarded(any_of(taken), self.block(body, taken))
        return tests + sides

    def counted_loop(self, loop: For, active: list[Expr] | None) -> Body:
        type = scalar_of(loop.count.type)
        counts = self.each(loop.count)
        if active:
            counts = [
                Select(on, count, Const(0, type)) for on, count in zip(active, counts, strict=True)
            ]
        longest = self.names.variable(f"{loop.counter.name}_longest", type)
        start: Body = (Assign(longest, reduce(lambda a, b: Call("max", (a, b), type), counts)),)
        within = Binary("<", cast(loop.counter, type), loop.count)
        running, set_running = self.flags("running")
        if loop.proceed == TRUE:
            body = set_running(active, within) + self.block(loop.body, running)
            return (*start, replace(loop, count=longest, body=body))
        body = set_running(running, all_of([within, loop.proceed]))
        body += guarded(any_of(running), self.block(loop.body, running))
        fused = replace(loop, count=longest, proceed=any_of(running), body=body)
        return (*start, *set_running(active, TRUE), fused)

    def open_loop(self, loop: While, active: list[Expr] | None) -> Body:
        running, set_running = self.flags("running")
        body = self.block(loop.body, running) + set_running(running, loop.condition)
        return *set_running(active, loop.condition), While(any_of(running), body)
