"""Sets of a grid's cells, for any sizes, as isl holds them. A test becomes a set and back."""

from collections.abc import Iterable, Sequence, Set
from typing import Any

from tilewright import ir
from tilewright.analysis.indices.facts import is_integer
from tilewright.analysis.indices.polynomial import Interval, Polynomial, is_size
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.ir.build import all_of, any_of, negation
from tilewright.transforms.programs.overlap.stencils.owners import Space

Cells = Any  # an `islpy.Set`


class CellSets:
    def __init__(self, space: Space, known: Iterable[Polynomial]) -> None:
        """`known` are forms of the sizes that are at least 0."""
        self.space = space
        self._axes: dict[ir.Expr, str] = {axis: f"c{n}" for n, axis in enumerate(space.axes)}
        self._sizes: dict[ir.Expr, str] = {}
        self._passing: dict[tuple[ir.Expr, bool], Cells] = {}
        self.anywhere, self.none = self.where(known), self._parsed("false")

    def where(self, forms: Iterable[Polynomial]) -> Cells:
        return self._parsed(" and ".join(["true", *(f"{self._text(it)} >= 0" for it in forms)]))

    def within(self, extents: Sequence[Polynomial]) -> Cells:
        axes = [Polynomial.of(axis) for axis in self.space.axes]
        ends = (extent - 1 - axis for axis, extent in zip(axes, extents, strict=True))
        return self.where([*axes, *ends]) & self.anywhere

    def passing(self, test: ir.Expr, *, surely: bool = False) -> Cells:
        """The cells that may pass it, or else those that are sure to."""
        if (key := (test, surely)) not in self._passing:
            self._passing[key] = self._parsed(self._formula(test, "false" if surely else "true"))
        return self._passing[key]

    def shifted(self, cells: Cells, distances: Sequence[Interval], wrapped: Set[int]) -> Cells:
        import islpy

        if not wrapped and not any(low or high for low, high in distances):
            return cells
        axes, tests = list(self._axes.values()), []
        for n, (axis, (low, high)) in enumerate(zip(axes, distances, strict=True)):
            turns = (-1, 0, 1) if n in wrapped else (0,)
            gaps = (f"to_{axis} - {axis} + {self._text(self.space.extents[n] * k)}" for k in turns)
            tests.append(f"({' or '.join(f'{low} <= {gap} <= {high}' for gap in gaps)})")
        ends = f"[{', '.join(axes)}] -> [{', '.join(f'to_{axis}' for axis in axes)}]"
        sizes = ", ".join(self._sizes.values())
        return cells.apply(islpy.Map(f"[{sizes}] -> {{ {ends} : {' and '.join(tests)} }}"))

    def test_for(self, cells: Cells, among: Cells) -> ir.Expr:
        """Tells them from the other cells of `among`."""
        if (cells & among).is_empty():
            return ir.FALSE
        if among.is_subset(cells):
            return ir.TRUE
        atoms = {name: atom for atom, name in (self._axes | self._sizes).items()}
        cases = []
        for piece in (cells & among).coalesce().gist(among).get_basic_sets():
            tests: list[ir.Expr] = []
            for constraint in piece.get_constraints():
                given = {k: v.to_python() for k, v in constraint.get_coefficients_by_name().items()}
                constant = given.pop(1, 0)
                form = Polynomial({atoms[name]: c for name, c in given.items()}, constant)
                tests += map(at_least_zero, (form, -form)[: 1 + constraint.is_equality()])
            cases.append(all_of(tests))
        return any_of(cases)

    def _formula(self, test: ir.Expr, unknown: str) -> str:
        match test:
            case ir.Const(value):
                return "true" if value else "false"
            case ir.Binary("&&" | "||" as op, left, right):
                sides = self._formula(left, unknown), self._formula(right, unknown)
                return f"({sides[0]} {'and' if op == '&&' else 'or'} {sides[1]})"
            case ir.Unary("!", operand) if not isinstance(plain := negation(operand), ir.Unary):
                return self._formula(plain, unknown)
            case ir.Binary(op, left, right) if op in ir.COMPARISONS and is_integer(left):
                excess = self.space.facts.polynomial(left) - self.space.facts.polynomial(right)
                if all(is_size(it) or it in self._axes for it in excess.terms):
                    return f"{self._text(excess)} {'=' if op == '==' else op} 0"
        return unknown

    def _text(self, form: Polynomial) -> str:
        def name(monomial: ir.Expr) -> str:
            axis = self._axes.get(monomial)
            return axis or self._sizes.setdefault(monomial, f"n{len(self._sizes)}")

        return " + ".join([str(form.constant), *(f"{c}*{name(m)}" for m, c in form.terms.items())])

    def _parsed(self, formula: str) -> Cells:
        import islpy  # A machine that only runs winners has none.

        sizes, axes = ", ".join(self._sizes.values()), ", ".join(self._axes.values())
        return islpy.Set(f"[{sizes}] -> {{ [{axes}] : {formula} }}")
