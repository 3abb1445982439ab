"""Writes each way of alternating between two arrays as pointers that are swapped.

    for (t = 0; t < n; t++) step<<<...>>>(both[t % 2], both[(t + 1) % 2]);

    one = both[0];  other = both[1];
    for (t = 0; t < n; t++) { step<<<...>>>(one, other);  swap(one, other); }

That the two always differ is then plain to see. A choice by a variable's lowest bit becomes a pair
of pointers, which follow each assignment to that variable.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import assigned, closure, exposed, variables_in
from tilewright.frontend.lowering.arithmetic import binary
from tilewright.frontend.programs.addresses import Targets, array_at, origins, start
from tilewright.frontend.programs.context import HostContext
from tilewright.frontend.programs.passes.parities import Parities
from tilewright.ir.walk import (
    expressions,
    map_bodies,
    rewrite_each,
    rewrite_expressions,
    statements,
    subexpressions,
)

_Arrays = tuple[ir.Expr, ir.Expr]  # for an even variable, and for an odd one


def with_swaps(context: HostContext, body: ir.Body) -> ir.Body:
    parities, targets = Parities(body), Targets(body)

    def block(inner: ir.Body) -> ir.Body:
        return tuple(new for stmt in inner for new in statement(stmt))

    def statement(stmt: ir.Stmt) -> ir.Body:
        if isinstance(stmt, ir.While):
            return _Loop(context, parities, targets, stmt).rewritten()
        return (map_bodies(stmt, block),)

    return block(body)


class _Loop:
    def __init__(
        self, context: HostContext, parities: Parities, targets: Targets, loop: ir.While
    ) -> None:
        self.context, self.parities, self.targets, self.loop = context, parities, targets, loop
        allocated = (
            start(it.array).name for it in statements(loop.body) if isinstance(it, ir.Allocate)
        )
        self.changing = {*assigned(loop.body), *allocated}
        self.pairs: dict[tuple[str, _Arrays], tuple[ir.Var, ir.Var]] = {}

    def rewritten(self) -> ir.Body:
        body = rewrite_expressions(rewrite_each(ir.If, (self.loop,), self.merged), self.chosen)
        for name, arrays in list(self.pairs):
            for source in sorted(closure([name], self.sources)):
                self.pair(source, arrays)
        variables = {it.name: it for it in expressions((self.loop,)) if isinstance(it, ir.Var)}
        needed = exposed((self.loop,))
        first = [self.test(variables[n], arrays) for n, arrays in self.pairs if n in needed]
        first = [replace(stmt, position=self.loop.position) for stmt in first]
        return *first, *rewrite_each(ir.Assign, body, self.followed)

    def selector(self, test: ir.Expr) -> tuple[str, bool] | None:
        """The variable whose lowest bit decides the test, and the answer when that is even."""
        even, odd = (self.parities.value(test, bit) for bit in (0, 1))
        if not even or not odd or even == odd or not variables_in(test) <= self.changing:
            return None
        return min(variables_in(test)), bool(even.value)

    def is_fixed_pointer(self, expr: ir.Expr) -> bool:
        is_read = any(isinstance(node, ir.Load) for node in subexpressions(expr))
        is_fixed = not is_read and self.changing.isdisjoint(variables_in(expr))
        return is_fixed and bool(self.targets.of(origins(expr)))

    def merged(self, branch: ir.If) -> ir.Body:
        """Both sides as one, if they differ only in their arrays."""
        if not self.selector(branch.condition) or len(branch.then) != len(branch.otherwise):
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
        if not isinstance(expr, ir.Select) or not (found := self.selector(expr.condition)):
            return expr
        if not self.is_fixed_pointer(expr.then) or not self.is_fixed_pointer(expr.otherwise):
            return expr
        name, if_even = found
        even, odd = (expr.then, expr.otherwise) if if_even else (expr.otherwise, expr.then)
        if any(arrays == (odd, even) for _, arrays in self.pairs):
            return self.pair(name, (odd, even))[1]
        return self.pair(name, (even, odd))[0]

    def pair(self, name: str, arrays: _Arrays) -> tuple[ir.Var, ir.Var]:
        """The array that the variable chooses now, and the other one."""
        if (name, arrays) not in self.pairs:
            wishes = (array_at(min(origins(it))) or "array" for it in arrays)
            one, other = (
                self.context.variable(f"{it}_by_{name}_offset", ir.Scalar.I64) for it in wishes
            )
            self.pairs[name, arrays] = one, other
        return self.pairs[name, arrays]

    def sources(self, name: str) -> set[str]:
        own = (
            it
            for it in statements(self.loop.body)
            if isinstance(it, ir.Assign) and it.target.name == name
        )
        return {
            source
            for it in own
            if self.flip(it.value) is not None
            for source in variables_in(it.value)
        }

    def flip(self, value: ir.Expr) -> int | None:
        """1 if its lowest bit is the opposite of its variable's, and 0 if it is the same."""
        even, odd = (self.parities.parity(value, bit) for bit in (0, 1))
        return None if odd is None or even == odd else even

    def test(self, variable: ir.Var, arrays: _Arrays) -> ir.Stmt:
        pair = self.pairs[variable.name, arrays]
        sides = (tuple(map(ir.Assign, pair, values)) for values in (arrays, arrays[::-1]))
        return ir.If(binary("==", binary("&", variable, 1), 0), *sides)

    def followed(self, stmt: ir.Assign) -> ir.Body:
        more: list[ir.Stmt] = []
        for (name, arrays), (one, other) in self.pairs.items():
            if name != stmt.target.name:
                continue
            if (flip := self.flip(stmt.value)) is None:
                more.append(self.test(stmt.target, arrays))
                continue
            source = self.pairs[min(variables_in(stmt.value)), arrays]
            kept = self.context.variable("kept_offset", ir.Scalar.I64)
            more += map(ir.Assign, (kept, one, other), (source[1 - flip], source[flip], kept))
        return stmt, *(replace(it, position=stmt.position) for it in more)
