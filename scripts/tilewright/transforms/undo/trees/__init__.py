"""Turns trees, shuffles and atomics within a block into reductions and scans.

    s[t] = v;  barrier;  for (h = 64; h; h /= 2) { if (t < h) s[t] += s[t + h];  barrier }  f(s[0])
becomes
    total[0] = 0;  barrier;  total[0] += v;  barrier;  f(total[0])

No tree is recognised by its look. `lockstep` follows every thread's values, and wherever code uses
one that `summaries` can write more plainly, it gets that. A tree that nothing uses then goes.
"""

from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    exposed,
    surely_assigned,
    synchronises,
    touched_arrays,
    used,
    variables_in,
    written_arrays,
)
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir.build import Names, all_of, conjuncts, guarded, negation, scalar_of, zero
from tilewright.ir.evaluate import is_static
from tilewright.ir.walk import (
    bodies_of,
    expressions,
    expressions_of,
    map_bodies,
    map_expressions,
    map_operands,
    rewrite_each,
    rewrite_expressions,
)
from tilewright.transforms.undo.liveness import by_live_range, without_unused_work
from tilewright.transforms.undo.threads import Threads, as_set, parts_of, with_work
from tilewright.transforms.undo.trees.demand import on_demand
from tilewright.transforms.undo.trees.lockstep import Lockstep, UntrackedError
from tilewright.transforms.undo.trees.nans import is_number_given, numbers_in
from tilewright.transforms.undo.trees.summaries import Source, Summaries
from tilewright.transforms.undo.trees.terms import Leaf, is_foreign, width_of


def without_trees(kernel: ir.Kernel, relaxed: bool) -> tuple[ir.Kernel, dict[str, str]]:
    """Also gives each array that now holds a total, with "reduction" or "scan"."""
    block = _Block(by_live_range(kernel), relaxed)
    everyone = list(range(block.threads.count))
    work = _Run(block, everyone, block.threads.values.keys(), block.shared).of(block.work)
    if not any(block.made.values()):
        return kernel, {}
    new = with_work(replace(kernel, buffers=(*kernel.buffers, *block.made)), work)
    new = without_unused_work(new)
    totals = {b.name: kind for b, kind in block.made.items() if kind and b in new.buffers}
    return (new, totals) if totals else (kernel, {})


class _Block:
    def __init__(self, kernel: ir.Kernel, relaxed: bool) -> None:
        _, digits, self.work = parts_of(kernel)
        self.threads, self.names, self.relaxed = Threads(digits), Names(kernel), relaxed
        self.work = on_demand(self.work, self.threads)
        self.shared, self.numbers = kernel.buffers_in(ir.Space.SHARED), numbers_in(kernel)
        self.is_number = is_number_given(self.numbers.__contains__)
        self.made: dict[ir.Buffer, str] = {}
        own = kernel.buffers_in(ir.Space.PRIVATE)
        digits_of = self.threads.values
        self.varying = {name: varying_names(self.work, {name, *own}) for name in digits_of}

    def is_static(self, expr: ir.Expr) -> bool:
        return is_static(expr, self.threads.values, ())

    def among(self, active: list[int], condition: ir.Expr) -> list[int]:
        """Those that may pass."""
        passes = self.threads.each(all_of(filter(self.is_static, conjuncts(condition))))
        return [thread for thread in active if passes and passes[thread]]


class _Run:
    """A body that the threads `entering` go through once. Nothing is known as they start."""

    def __init__(
        self, block: _Block, entering: list[int], together: Set[str], unwritten: Set[str]
    ) -> None:
        self.block, self.entering, self.together = block, entering, together
        self.unwritten = set(unwritten)
        self.state = Lockstep(block.threads, block.shared, together, block.relaxed)
        self.summaries = Summaries(block.threads, block.names, block.made, block.is_number)
        self.is_shared_out = False  # a total has been seen, so plain copies may be broadcasts
        self.lines: list[tuple[ir.Expr, list[ir.Stmt]]] = []

    def of(self, body: ir.Body) -> ir.Body:
        for guard, stmt in self._flattened(body, ir.TRUE):
            if active := self.block.among(self.entering, guard):
                self._statement(stmt, guard, active)
        done = [*self.summaries.starts, ir.Barrier()] if self.summaries.starts else []
        for guard, lines in groupby(self.lines, lambda line: line[0]):
            done += guarded(guard, tuple(stmt for _, line in lines for stmt in line))
        return tuple(done)

    def _flattened(self, body: ir.Body, guard: ir.Expr) -> Iterator[tuple[ir.Expr, ir.Stmt]]:
        """Each statement with the tests on a thread's number that lead to it."""
        is_static = self.block.is_static
        for stmt in body:
            match stmt:
                case ir.If(test, then, otherwise) if is_static(test):
                    yield from self._flattened(then, all_of([guard, test]))
                    yield from self._flattened(otherwise, all_of([guard, negation(test)]))
                case ir.If(test, _, ()):
                    rest = all_of(each for each in conjuncts(test) if not is_static(each))
                    own = all_of([guard, *filter(is_static, conjuncts(test))])
                    yield own, replace(stmt, condition=rest)
                case _:
                    yield guard, stmt

    def _add(self, guard: ir.Expr, stmt: ir.Stmt) -> None:
        self.lines += [(ir.TRUE, [each]) for each in self.summaries.pending]
        self.summaries.pending.clear()
        self.lines.append((guard, [stmt]))
        self.unwritten -= written_arrays((stmt,))

    def _statement(self, stmt: ir.Stmt, guard: ir.Expr, active: list[int]) -> None:
        match stmt:
            case ir.Barrier():
                self.state.barriers += active == self.entering
                self._add(guard, stmt)
            case ir.Warp(mask=mask):
                self.state.sync_warps(active, int(mask.value) if isinstance(mask, ir.Const) else 0)
                self._add(guard, stmt)
            case ir.Store() | ir.Atomic() if self._needs_register(stmt):
                value = self._register(stmt.array, stmt.value)
                self._statement(ir.Assign(value, stmt.value), guard, active)
                self._statement(replace(stmt, value=value), guard, active)
            case _ if after := self._followed(stmt, guard, active):
                if isinstance(stmt, ir.Assign):
                    stmt = replace(stmt, value=self._plainer(stmt.value, active, set()))
                self.state = after
                self._add(guard, stmt)
            case _:
                self._opaque(stmt, guard, active)

    def _needs_register(self, stmt: ir.Store | ir.Atomic) -> bool:
        is_plain = isinstance(stmt.value, ir.Var | ir.Const)
        return not is_plain and stmt.array in self.block.shared and self.block.is_static(stmt.index)

    def _register(self, array: str, like: ir.Expr) -> ir.Var:
        register = self.block.names.variable(f"{array}_value", like.type)
        self.block.numbers |= {register.name} if self.block.is_number(like) else set()
        return register

    def _followed(self, stmt: ir.Stmt, guard: ir.Expr, active: list[int]) -> Lockstep | None:
        """The state after it, if it only moves terms, or combines those of several threads."""
        one, shared = (stmt,), self.block.shared
        match stmt:
            case ir.Assign(_, ir.Load(array)):
                is_move = array in shared
            case ir.Assign(_, value):
                is_move = isinstance(value, ir.Var | ir.Const)
            case _:
                is_move = isinstance(stmt, ir.Store | ir.Atomic) and stmt.array in shared
        if not (is_move or touched_arrays(one) & shared or self._foreign(used(one))):
            return None
        needed = exposed(one) | (assigned(one).keys() - surely_assigned(one))
        variables = {e.name: e for e in expressions(one) if isinstance(e, ir.Var)} | assigned(one)
        for name in sorted(needed - self.block.threads.values.keys()):
            self._capture(variables[name], guard, active)
        try:
            after = self.state.attempt(stmt, active)
        except UntrackedError:
            return None
        return after if is_move or after.met_others else None

    def _foreign(self, names: Set[str]) -> bool:
        known = (self.state.variables.get(name, {}) for name in names)
        return any(is_foreign(term, thread) for terms in known for thread, term in terms.items())

    def _capture(self, variable: ir.Var, guard: ir.Expr, active: list[int]) -> None:
        """Makes it a leaf in the threads where nothing is known of it."""
        known = self.state.variables.get(variable.name, {})
        if not (unknown := [thread for thread in active if known.get(thread) is None]):
            return
        source = self.block.names.variable(f"{variable.name}_own", variable.type)
        if self.block.is_number(variable):
            self.block.numbers.add(source.name)
        self._add(guard, ir.Assign(source, variable))
        self.summaries.sources[source.name] = Source(source, as_set(active), self.lines[-1][1])
        self.state.variables[variable.name] = known | {t: Leaf(source.name, t) for t in unknown}

    def _opaque(self, stmt: ir.Stmt, guard: ir.Expr, active: list[int]) -> None:
        mirror: ir.Store | None = None
        if cell := self._own_cell(stmt, active):
            stmt, mirror = self._mirrored(stmt, cell, guard, active)
        changed = assigned((stmt,)).keys() | written_arrays((stmt,))
        varying, tests = self.block.varying, expressions_of(stmt)
        together = {n for n in self.together if not any(varies(e, varying[n]) for e in tests)}
        stmt = self._with_runs_inside(stmt, active, together)
        stmt = self._with_plainer_uses(stmt, active, changed if bodies_of(stmt) else set())
        self._add(guard, stmt)
        for name in changed & self.state.variables.keys():
            self.state.variables[name] = self.state.variables[name] | dict.fromkeys(active)
        for name in changed & self.state.cells.keys() - {mirror.array if mirror else ""}:
            del self.state.cells[name]
        if mirror:
            after = self._followed(mirror, guard, active)
            assert after, "a store of a variable to known elements is always followed"
            self.state = after

    def _own_cell(self, stmt: ir.Stmt, active: list[int]) -> ir.Load | None:
        """The one element of a shared array that each thread works out in a branch or a loop."""
        one, block = (stmt,), self.block
        if not bodies_of(stmt) or synchronises(one) or not written_arrays(one) & block.shared:
            return None
        array = min(written_arrays(one) & block.shared)
        own = [access for access in accesses(one) if access.array == array]
        places = block.threads.each(own[0].index)
        if not places or len({places[thread] for thread in active}) < len(active):
            return None
        is_one = all(each.index == own[0].index and each.kind != "atomic" for each in own)
        return ir.Load(array, own[0].index, own[0].type) if is_one else None

    def _mirrored(
        self, stmt: ir.Stmt, cell: ir.Load, guard: ir.Expr, active: list[int]
    ) -> tuple[ir.Stmt, ir.Store | None]:
        """It keeps the element in a register too. Also gives the store that sums up its effect."""
        register = self._register(cell.array, cell)

        def stored(store: ir.Store) -> ir.Body:
            if store.array != cell.array:
                return (store,)
            return ir.Assign(register, store.value), replace(store, value=register)

        work = rewrite_expressions((stmt,), lambda expr: register if expr == cell else expr)
        work = rewrite_each(ir.Store, work, stored)
        start: ir.Expr | None = zero(cell.type)
        is_set = register.name in surely_assigned(work) - exposed(work)
        if not is_set and cell.array not in self.unwritten:
            start = self._summary(cell, active)
        if start is None:
            return stmt, None
        self._add(guard, ir.Assign(register, start))
        return work[0], ir.Store(cell.array, cell.index, register)

    def _with_runs_inside(self, stmt: ir.Stmt, active: list[int], together: Set[str]) -> ir.Stmt:
        if not synchronises((stmt,)):
            return stmt
        unwritten = self.unwritten if isinstance(stmt, ir.If) else set()
        return map_bodies(stmt, lambda body: _Run(self.block, active, together, unwritten).of(body))

    def _with_plainer_uses(self, stmt: ir.Stmt, active: list[int], changed: Set[str]) -> ir.Stmt:
        stmt = map_expressions(stmt, lambda expr: self._plainer(expr, active, changed))
        if isinstance(stmt, ir.If) and not stmt.otherwise:
            active = self.block.among(active, stmt.condition)
        return map_bodies(
            stmt, lambda body: tuple(self._with_plainer_uses(s, active, changed) for s in body)
        )

    def _plainer(self, expr: ir.Expr, active: list[int], changed: Set[str]) -> ir.Expr:
        names = variables_in(expr) | arrays_in(expr)
        if not active or not (names & self.state.cells.keys() or self._foreign(names)):
            return expr
        if changed.isdisjoint(names):
            with suppress(UntrackedError):
                if plain := self._summary(expr, active):
                    return plain
        if not isinstance(expr, ir.Select):
            return map_operands(expr, lambda operand: self._plainer(operand, active, changed))
        tests = ir.TRUE, expr.condition, negation(expr.condition)
        parts = zip((expr.condition, expr.then, expr.otherwise), tests, strict=True)
        return ir.Select(
            *(self._plainer(e, self.block.among(active, t), changed) for e, t in parts)
        )

    def _summary(self, expr: ir.Expr, active: list[int]) -> ir.Expr | None:
        terms = self.state.peek(expr, active)
        foreign = [term for thread, term in terms.items() if is_foreign(term, thread)]
        combines = any(width_of(term) > 2 for term in foreign)  # Any formula has pairs.
        self.is_shared_out |= combines
        if combines or (isinstance(expr, ir.Load) and (self.is_shared_out or not foreign)):
            return self.summaries.of(terms, scalar_of(expr.type))
        return None
