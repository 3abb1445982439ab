"""Writes each way of alternating between two or three arrays as pointers that are swapped.

    for (t = 0; t < n; t++) step<<<...>>>(both[t % 2], both[(t + 1) % 2]);

    one = both[0];  other = both[1];
    for (t = 0; t < n; t++) { step<<<...>>>(one, other);  swap(one, other); }

That the two always differ is then plain to see. A choice by a variable's remainder becomes a ring
of pointers, which turns with each assignment to that variable.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TypeVar

from tilewright import ir
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    closure,
    definitions,
    exposed,
    variables_in,
)
from tilewright.frontend.lowering.arithmetic import binary
from tilewright.frontend.programs.addresses import Targets, array_at, origins, start
from tilewright.frontend.programs.context import HostContext
from tilewright.frontend.programs.passes.residues import Residues
from tilewright.ir.walk import (
    expressions,
    map_all_expressions,
    map_bodies,
    map_operands,
    rewrite_each,
    statements,
)

T = TypeVar("T")

_MODULI = (2, 3)
_Arrays = tuple[ir.Expr, ...]  # one for each remainder


def with_swaps(context: HostContext, body: ir.Body) -> ir.Body:
    for modulus in _MODULI:
        body = _in_loops(body, partial(_Loop, context, Residues(body, modulus), Targets(body)))
    return body


def _in_loops(body: ir.Body, start: Callable[[ir.While], "_Loop"]) -> ir.Body:
    """In the outermost ones."""
    done: list[ir.Stmt] = []
    for stmt in body:
        if isinstance(stmt, ir.While):
            done += start(stmt).rewritten()
        else:
            done.append(map_bodies(stmt, partial(_in_loops, start=start)))
    return tuple(done)


class _Loop:
    def __init__(
        self, context: HostContext, residues: Residues, targets: Targets, loop: ir.While
    ) -> None:
        self.context, self.residues, self.targets, self.loop = context, residues, targets, loop
        allocated = (
            start(it.array).name for it in statements(loop.body) if isinstance(it, ir.Allocate)
        )
        self.changing = {*assigned(loop.body), *allocated}
        self.rings: dict[tuple[str, _Arrays], tuple[ir.Var, ...]] = {}

    def rewritten(self) -> ir.Body:
        body = map_all_expressions(rewrite_each(ir.If, (self.loop,), self.merged), self.chosen)
        for name, arrays in list(self.rings):
            for source in sorted(closure([name], self.sources)):
                self.ring(source, arrays)
        variables = {it.name: it for it in expressions((self.loop,)) if isinstance(it, ir.Var)}
        needed = exposed((self.loop,))
        first = [self.test(variables[n], arrays) for n, arrays in self.rings if n in needed]
        first = [replace(stmt, position=self.loop.position) for stmt in first]
        return *first, *rewrite_each(ir.Assign, body, self.followed)

    def is_selector(self, test: ir.Expr) -> bool:
        """Whether the remainder of a variable that changes decides it."""
        answers = {self.residues.value(test, residue) for residue in self.residues.all}
        return None not in answers and len(answers) > 1 and variables_in(test) <= self.changing

    def is_fixed_pointer(self, expr: ir.Expr) -> bool:
        """Or a choice among such, by selectors."""
        if isinstance(expr, ir.Select) and self.is_selector(expr.condition):
            return self.is_fixed_pointer(expr.then) and self.is_fixed_pointer(expr.otherwise)
        is_fixed = not arrays_in(expr) and self.changing.isdisjoint(variables_in(expr))
        return is_fixed and bool(self.targets.of(origins(expr)))

    def merged(self, branch: ir.If) -> ir.Body:
        """Both sides as one, if they differ only in their arrays."""
        if not self.is_selector(branch.condition) or len(branch.then) != len(branch.otherwise):
            return (branch,)
        both = [
            self.either(branch.condition, *it)
            for it in zip(branch.then, branch.otherwise, strict=True)
        ]
        return (branch,) if None in both else tuple(filter(None, both))

    def either(self, test: ir.Expr, one: ir.Stmt, other: ir.Stmt) -> ir.Stmt | None:
        def choice(then: ir.Expr, otherwise: ir.Expr) -> ir.Expr | None:
            if then == otherwise and repr(then) == repr(otherwise):
                return then
            if isinstance(then, ir.Address) and isinstance(otherwise, ir.Address):
                index = choice(then.index, otherwise.index)
                return index and replace(then, index=index)
            is_pointer = self.is_fixed_pointer(then) and self.is_fixed_pointer(otherwise)
            return ir.Select(test, then, otherwise) if is_pointer else None

        match one, other:
            case ir.Assign(target, then), ir.Assign(same, otherwise) if target == same:
                value = None if target.name in variables_in(test) else choice(then, otherwise)
                return replace(one, value=value) if value else None
            case ir.LaunchKernel(), ir.LaunchKernel() if one.kernel is other.kernel:
                values = list(map(choice, one.arguments, other.arguments))
                if None not in values and replace(other, arguments=one.arguments) == one:
                    return replace(one, arguments=tuple(filter(None, values)))
        return None

    def chosen(self, expr: ir.Expr) -> ir.Expr:
        is_choice = isinstance(expr, ir.Select) and self.is_fixed_pointer(expr)
        if not is_choice or len(names := variables_in(expr) & self.changing) != 1:
            return map_operands(expr, self.chosen)
        arrays = tuple(self.at(expr, residue) for residue in self.residues.all)
        for (_, known), turns in product(self.rings, self.residues.all):
            if arrays == _turned(known, turns):
                return self.ring(min(names), known)[turns]
        return self.ring(min(names), arrays)[0]

    def at(self, choice: ir.Expr, residue: int) -> ir.Expr:
        if isinstance(choice, ir.Select) and self.is_selector(choice.condition):
            holds = self.residues.value(choice.condition, residue) == ir.TRUE
            return self.at(choice.then if holds else choice.otherwise, residue)
        return choice

    def ring(self, name: str, arrays: _Arrays) -> tuple[ir.Var, ...]:
        """The array that the variable chooses now, the one that its successor would, and so on."""
        if (name, arrays) not in self.rings:
            wishes = (f"{array_at(min(origins(it))) or 'array'}_by_{name}_offset" for it in arrays)
            self.rings[name, arrays] = tuple(
                self.context.variable(it, ir.Scalar.I64) for it in wishes
            )
        return self.rings[name, arrays]

    def sources(self, name: str) -> set[str]:
        values = definitions(self.loop.body)[name]
        return {
            source for it in values if self.turns(it) is not None for source in variables_in(it)
        }

    def turns(self, value: ir.Expr) -> int | None:
        """By how much its remainder always exceeds its variable's."""
        found = tuple(self.residues.residue(value, residue) for residue in self.residues.all)
        return found[0] if found == _turned(tuple(self.residues.all), found[0] or 0) else None

    def test(self, variable: ir.Var, arrays: _Arrays) -> ir.Stmt:
        ring, modulus = self.rings[variable.name, arrays], self.residues.modulus
        rest = binary("%", binary("+", binary("%", variable, modulus), modulus), modulus)
        chain: ir.Body = tuple(map(ir.Assign, ring, arrays))
        for turns in range(1, modulus):
            then = tuple(map(ir.Assign, ring, _turned(arrays, turns)))
            chain = (ir.If(binary("==", rest, turns), then, chain),)
        return chain[0]

    def followed(self, stmt: ir.Assign) -> ir.Body:
        more: list[ir.Stmt] = []
        for (name, arrays), ring in self.rings.items():
            if name != stmt.target.name:
                continue
            if (turns := self.turns(stmt.value)) is None:
                more.append(self.test(stmt.target, arrays))
                continue
            source = _turned(self.rings[min(variables_in(stmt.value)), arrays], turns)
            kept = [self.context.variable("kept_offset", ir.Scalar.I64) for _ in ring]
            more += map(ir.Assign, (*kept, *ring), (*source, *kept))
        return stmt, *(replace(it, position=stmt.position) for it in more)


def _turned(ring: tuple[T, ...], turns: int) -> tuple[T, ...]:
    return ring[turns:] + ring[:turns]
