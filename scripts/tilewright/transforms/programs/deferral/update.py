"""What one trip does to an element of the core, as one expression of its old value and of panels.

    f = a[i][k] / a[k][k];  a[i][j] -= f * a[k][j]      is      old - left * top

where the panel `left` holds `a[i][k] / a[k][k]` for each row, and `top` holds `a[k][j]`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from tilewright import ir
from tilewright.analysis.effects import arrays_in, variables_in
from tilewright.analysis.indices.facts import is_integer
from tilewright.ir.build import Names, scalar_of
from tilewright.ir.walk import map_operands, operands, short_circuits, subexpressions
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.touches import at_line
from tilewright.transforms.programs.deferral.sets import COLUMN, ROW
from tilewright.transforms.programs.deferral.split import Split

MOST_NODES = 400  # Each use of a variable repeats its expression.


@dataclass(frozen=True)
class Panel:
    variable: ir.Var  # stands for it in the update, and has the name of its array
    value: ir.Expr
    axis: str  # along which it varies
    is_fleeting: bool  # it must be filled in each trip, before its sources change


class Update:
    def __init__(self, split: Split, names: Names) -> None:
        self.split, self.names = split, names
        element = split.update.element
        self.old = names.variable("element", element.type)
        self._own = {it.element for it in split.accesses[split.site] if split.is_own(it)}
        self._sure: set[ir.Expr] = set()  # the loads that every work-item makes
        self._panels: dict[ir.Expr, Panel] = {}
        new = self._after(split.within(split.core), {self.old: self.old}, is_sure=True)[self.old]
        if self._own.isdisjoint(self._sure):
            raise Illegal(f"data decide which elements are read{at_line(split.update.statement)}")
        self.new = self._with_panels(new)
        self.panels = list(self._panels.values())
        self.is_harmless = not arrays_in(self.new) and not _divides(self.new)  # outside the core

    def _after(
        self, body: ir.Body, values: dict[ir.Expr, ir.Expr], is_sure: bool
    ) -> dict[ir.Expr, ir.Expr]:
        values = dict(values)

        def known(expr: ir.Expr) -> ir.Expr:
            if expr in self._own:
                return values[self.old]
            return values[expr] if expr in values else map_operands(expr, known)

        def evaluated(expr: ir.Expr) -> ir.Expr:
            if is_sure:
                self._sure |= {it if it in self._own else known(it) for it in _sure_loads(expr)}
            if len(list(subexpressions(value := known(expr)))) > MOST_NODES:
                raise Illegal(f"the update of `{self.split.site}` is too long to gain by waiting")
            return value

        for stmt in body:
            match stmt:
                case ir.Assign(target, value):
                    values[target] = evaluated(value)
                case ir.Store(array, index, value) if (
                    ir.Load(array, index, scalar_of(value.type)) in self._own
                ):
                    values[self.old] = evaluated(value)
                case ir.If(condition, then, otherwise):
                    test = evaluated(condition)
                    one, other = (self._after(side, values, False) for side in (then, otherwise))
                    for key in one | other:
                        a, b = one.get(key) or other[key], other.get(key) or one[key]
                        values[key] = a if a == b else ir.Select(test, a, b)
                case _:
                    raise Illegal(f"`{self.split.site}` does more than update{at_line(stmt)}")
        return values

    def _with_panels(self, expr: ir.Expr) -> ir.Expr:
        written = self.split.space.loop.written
        if written.isdisjoint(arrays_in(expr)):
            return expr
        used = variables_in(expr)
        places = zip((ROW, COLUMN), self.split.place, strict=True)
        axes = [axis for axis, at in places if any(variables_in(it) & used for it in at.moving)]
        if len(axes) < 2 and self.old.name not in used and self._can_move(expr):
            if expr not in self._panels:
                axis = axes[0] if axes else ROW
                wish = f"{min(arrays_in(expr))}_{'left' if axis == ROW else 'top'}"
                loads = (it for it in _loads(expr) if it.array in written)
                is_fleeting = any(map(self.split.is_overwritten, loads))
                variable = self.names.variable(wish, expr.type)
                self._panels[expr] = Panel(variable, expr, axis, is_fleeting)
            return self._panels[expr].variable
        if isinstance(expr, ir.Load) and expr.array in written:
            raise Illegal(
                f"the update{at_line(self.split.update.statement)} reads `{expr.array}`, which the"
                " loop writes, and not just one element for each row or column"
            )
        return map_operands(expr, self._with_panels)

    def _can_move(self, expr: ir.Expr) -> bool:
        """Whether an array can hold it, and it is safe to evaluate whatever the data are."""
        if isinstance(expr, ir.Load):
            return expr in self._sure
        is_number = expr.type is not ir.Scalar.BOOL
        return is_number and not _divides(expr) and self._sure.issuperset(_loads(expr))


def _divides(expr: ir.Expr) -> bool:
    nodes = subexpressions(expr)
    return any(isinstance(it, ir.Binary) and it.op in ("/", "%") and is_integer(it) for it in nodes)


def _loads(expr: ir.Expr) -> Iterator[ir.Load]:
    return (node for node in subexpressions(expr) if isinstance(node, ir.Load))


def _sure_loads(expr: ir.Expr) -> Iterator[ir.Load]:
    if isinstance(expr, ir.Load):
        yield expr
    for operand in operands(expr)[: 1 if short_circuits(expr) else None]:
        yield from _sure_loads(operand)
