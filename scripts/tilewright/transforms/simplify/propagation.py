"""Carries known integers forward, folds what they decide, and drops what nothing uses.

c = 16 * y + x;  if (x < 16) out[c] = 1;     becomes     out[16 * y + x] = 1;
"""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace

from tilewright import ir
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    exposed,
    target_of,
    used_by,
    variables_in,
)
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.sizes import is_settled
from tilewright.ir.build import all_of, conjuncts, negation
from tilewright.ir.walk import contains, map_expressions, subexpressions, substitute
from tilewright.transforms.simplify.fold import fold, fold_index

# Larger values stay in their variable, or chains of assignments would grow without bound.
MAX_CARRIED_NODES = 60
# Each assignment copies what is known, so a very long kernel keeps its first and its latest facts.
MAX_KNOWN = 1024


@dataclass(frozen=True)
class Knowledge:
    """What holds at one point of the kernel."""

    facts: Facts = field(default_factory=Facts)
    values: Mapping[str, ir.Expr] = field(default_factory=dict)
    counters: frozenset[str] = frozenset()
    mentioned: frozenset[str] = frozenset()  # at least the variables in `facts` and `values`
    inputs: frozenset[str] = frozenset()  # at least the variables that `values` are made of
    around: tuple[ir.For | ir.Expr, ...] = ()  # the loops entered and the tests passed

    def evaluate(self, expr: ir.Expr) -> ir.Expr:
        return fold(substitute(expr, self.values), self.facts)

    def evaluate_index(self, expr: ir.Expr) -> ir.Expr:
        return fold_index(substitute(expr, self.values), self.facts)

    def assuming(self, condition: ir.Expr) -> Knowledge:
        mentioned = self.mentioned | variables_in(condition)
        facts, around = self.facts.assuming(condition), (*self.around, condition)
        return replace(self, facts=facts, mentioned=mentioned, around=around)

    def shared_by_block(self) -> Knowledge:
        """Collective work is done even if no work-item passes its own tests around it."""
        known = Knowledge()
        for step in self.around:
            if not isinstance(step, ir.For):
                common = (t for t in conjuncts(step) if variables_in(t) <= known.counters)
                known = known.assuming(all_of(common))
            elif step.binding not in (ir.Binding.ITEMS, ir.Binding.THREADS):
                known = known.inside(step)
        return known

    def forgetting(self, names: Set[str]) -> Knowledge:
        if self.mentioned.isdisjoint(names):
            return self
        values = dict(self.values)
        for name in names:
            values.pop(name, None)
        if not self.inputs.isdisjoint(names):
            values = {n: it for n, it in values.items() if names.isdisjoint(variables_in(it))}
        facts, mentioned = self.facts.forgetting(names), self.mentioned - names
        return replace(
            self, facts=facts, values=values, mentioned=mentioned, inputs=self.inputs - names
        )

    def _trimmed(self) -> Knowledge:
        if max(len(self.values), len(self.facts.atoms)) <= MAX_KNOWN:
            return self
        quarter = MAX_KNOWN // 4
        bounded = [atom.name for atom in self.facts.atoms if isinstance(atom, ir.Var)]
        middle = {*list(self.values)[quarter:-quarter], *bounded[quarter:-quarter]} - self.counters
        return self.forgetting(middle)

    def inside(self, loop: ir.For) -> Knowledge:
        counters = self.counters | {loop.counter.name}
        around = (*self.around, loop)
        return replace(self, facts=self.facts.inside(loop), counters=counters, around=around)

    def after(self, target: ir.Var, value: ir.Expr) -> Knowledge:
        known = self._trimmed().forgetting({target.name})
        if (
            not isinstance(value, ir.Const)
            and not is_integer(value)
            and value.type is not ir.Scalar.BOOL
        ):
            return known
        if self._is_worth_carrying(value) and target.name not in (inputs := variables_in(value)):
            mentioned = known.mentioned | inputs | {target.name}
            values = {**known.values, target.name: value}
            return replace(known, values=values, mentioned=mentioned, inputs=known.inputs | inputs)
        if not is_integer(value):
            return known
        facts = known.facts.bounded(target, self.facts.range(value))
        return replace(known, facts=facts, mentioned=known.mentioned | {target.name})

    def _is_worth_carrying(self, value: ir.Expr) -> bool:
        nodes = list(subexpressions(value))
        if len(nodes) > MAX_CARRIED_NODES or arrays_in(value):
            return False
        if any(map(_is_lasting_division, nodes)):
            return False  # It is slow, and no compiler would move it out of a loop again.
        inputs = variables_in(value)
        if inputs <= self.counters:
            return True
        # Offsets from a loaded value, such as `start + lane`, decide how an access is made.
        only_integers = all(map(is_integer, nodes))
        return only_integers and (isinstance(value, ir.Var) or not inputs.isdisjoint(self.counters))


def _is_lasting_division(expr: ir.Expr) -> bool:
    """That of one counter by a size goes when its axis is cut into rows."""
    if not isinstance(expr, ir.Binary) or expr.op not in "/%" or isinstance(expr.right, ir.Const):
        return False
    return not is_settled(expr.right) or len(variables_in(expr.left)) > 1


class Simplifier:
    """A forward walk. Subclasses rewrite loops where they can see what is known."""

    def block(self, body: ir.Body, known: Knowledge) -> tuple[ir.Body, Knowledge]:
        result: list[ir.Stmt] = []
        for stmt in body:
            new, known = self.statement(stmt, known)
            result += new
        return tuple(result), known

    def statement(self, stmt: ir.Stmt, known: Knowledge) -> tuple[ir.Body, Knowledge]:
        match stmt:
            case ir.Assign(target, value):
                value = known.evaluate(value)
                if value == target:
                    return (), known
                return (replace(stmt, value=value),), known.after(target, value)
            case ir.If():
                return self.branch(stmt, known)
            case ir.While():
                return self.while_loop(stmt, known)
            case ir.For():
                return self.for_loop(stmt, known)
            case ir.Scope(_, body):
                new: ir.Stmt = replace(stmt, body=self.block(body, known)[0])
            case ir.Collective(body):
                new = replace(stmt, body=self.block(body, known.shared_by_block())[0])
            case ir.Store():
                index = known.evaluate_index(stmt.index)
                new = replace(stmt, index=index, value=known.evaluate(stmt.value))
            case _:
                new = map_expressions(stmt, known.evaluate)
        return (new,), known.forgetting(assigned((stmt,)).keys())

    def branch(self, stmt: ir.If, known: Knowledge) -> tuple[ir.Body, Knowledge]:
        condition = known.evaluate(stmt.condition)
        if isinstance(condition, ir.Const):
            return self.block(stmt.then if condition.value else stmt.otherwise, known)
        then = self.block(stmt.then, known.assuming(condition))[0]
        otherwise: ir.Body = ()
        if stmt.otherwise:
            otherwise = self.block(stmt.otherwise, known.assuming(negation(condition)))[0]
        new = replace(stmt, condition=condition, then=then, otherwise=otherwise)
        return (new,), known.forgetting(assigned((new,)).keys())

    def while_loop(self, loop: ir.While, known: Knowledge) -> tuple[ir.Body, Knowledge]:
        if known.evaluate(loop.condition) == ir.FALSE:
            return (), known
        known = known.forgetting(assigned(loop.body).keys())
        condition = known.evaluate(loop.condition)
        body = self.block(loop.body, known.assuming(condition))[0]
        return (replace(loop, condition=condition, body=body),), known

    def for_loop(self, loop: ir.For, known: Knowledge) -> tuple[ir.Body, Knowledge]:
        count = known.evaluate_index(loop.count)
        if known.facts.range(count)[1] <= 0:
            return (), known
        changing = assigned(loop.body).keys()
        known = known.forgetting(changing)
        if not changing.isdisjoint(variables_in(count)):  # the count is read before every trip
            count = known.evaluate_index(loop.count)
        inside = known.inside(replace(loop, count=count))
        proceed = inside.evaluate(loop.proceed)
        body = self.block(loop.body, inside)[0]
        return (replace(loop, count=count, proceed=proceed, body=body),), known


def simplify(kernel: ir.Kernel, simplifier: Simplifier | None = None) -> ir.Kernel:
    body = (simplifier or Simplifier()).block(kernel.body, Knowledge())[0]
    return replace(kernel, body=without_dead_code(body))


def folded(body: ir.Body, facts: Facts) -> ir.Body:
    """Simplifies a piece of a kernel, and so drops no assignment as unused."""
    return Simplifier().block(body, Knowledge(facts))[0]


def without_dead_code(body: ir.Body) -> ir.Body:
    if contains(body, ir.Leave):
        return body  # liveness below assumes that nothing jumps
    return _prune(body, set())


def _prune(body: ir.Body, live: set[str]) -> ir.Body:
    """Walks backwards, and leaves in `live` what is live before `body`."""
    kept: list[ir.Stmt] = []
    for stmt in reversed(body):
        match stmt:
            case ir.Assign(ir.Var(name)) if name not in live:
                continue
            case ir.Atomic(result=ir.Var(name)) if name not in live:
                stmt = replace(stmt, result=None)
            case ir.If():
                other = set(live)
                then, otherwise = _prune(stmt.then, live), _prune(stmt.otherwise, other)
                live |= other
                if not then and not otherwise:
                    continue
                stmt = replace(stmt, then=then, otherwise=otherwise)
                if not then:
                    stmt = replace(
                        stmt, condition=negation(stmt.condition), then=otherwise, otherwise=()
                    )
            case ir.Scope():  # nothing leaves it
                kept += reversed(_prune(stmt.body, live))
                continue
            case ir.For() | ir.While() | ir.Collective():
                inner = live | used_by(stmt) | exposed(stmt.body)
                if isinstance(stmt, ir.For) and stmt.binding.is_parallel:
                    inner -= assigned(stmt.body).keys()
                stmt = replace(stmt, body=_prune(stmt.body, inner))
                if not stmt.body and isinstance(stmt, ir.For) and stmt.proceed == ir.TRUE:
                    continue
                live |= inner
        if target := target_of(stmt):
            live.discard(target.name)
        live |= used_by(stmt)
        kept.append(stmt)
    return tuple(reversed(kept))
