"""The counted loop around a launch, and its launches as nests with the counter as a size."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations

from tilewright import ir
from tilewright.analysis.effects import assigned, exposed, is_free, used, variables_in
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.programs.pointers import launches_in
from tilewright.analysis.programs.trace import Number
from tilewright.ir.build import cast, conjuncts, scalar_of, sides_of, wide
from tilewright.ir.walk import contains, rewrite_expressions, statements, subexpressions, substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols, sizes_of, widest
from tilewright.transforms.programs.common.touches import at_line
from tilewright.transforms.programs.common.uses import uses
from tilewright.transforms.programs.sites import Site


@dataclass(frozen=True)
class Loop:
    statement: ir.While
    counter: ir.Var
    step: int
    tests: tuple[ir.Expr, ...]  # under which a trip is made and reaches the launch

    @property
    def launches(self) -> list[ir.LaunchKernel]:
        return list(launches_in(self.statement.body))

    @property
    def written(self) -> set[str]:
        return set[str]().union(*(uses(it).written for it in statements(self.statement.body)))

    def conditions(self, values: Mapping[str, Number], scale: int) -> list[Polynomial]:
        """Where each is at least 0, the tests hold. `values` are those of a typical trip."""
        sizes: dict[str, ir.Expr] = {
            it.name: size_of(it, values, scale)
            for test in self.tests
            for it in subexpressions(test)
            if isinstance(it, ir.Var) and scalar_of(it.type).is_integer
        }
        is_signed = scalar_of(self.counter.type).is_signed
        found = [] if is_signed else [Polynomial.of(sizes[self.counter.name])]
        for test in self.tests:
            forms = Facts().inequalities(substitute(test, sizes))
            if not forms or any(form.moving for form in forms):
                raise Illegal(f"the trips of the loop{at_line(self.statement)} can't be counted")
            found += forms
        return found


def size_of(variable: ir.Var, values: Mapping[str, Number], scale: int) -> ir.Size:
    type = scalar_of(variable.type)
    return ir.Size(variable.name, type, type.limits, int(values.get(variable.name, 1)), scale)


def loop_around(site: Site) -> Loop:
    """The innermost one. Only its counter may change what its launches do."""
    places = [n for n, stmt in enumerate(site.around) if isinstance(stmt, ir.While)]
    if not places:
        raise Illegal(f"`{site.name}` is not launched in a loop")
    loop, *branches = site.around[places[-1] :]
    assert isinstance(loop, ir.While)
    counter, step = _increment(loop)
    tests = conjuncts(loop.condition)
    for branch in branches:
        assert isinstance(branch, ir.If)
        sides = (t for body, t in sides_of(branch) if site.launch in launches_in(body))
        tests += conjuncts(next(sides))
    others = assigned(loop.body[:-1]).keys()
    needed = used(tuple(launches_in(loop.body))).union(*map(variables_in, tests))
    if changing := others & (needed | exposed(loop.body) | {counter.name}):
        raise Illegal(f"`{min(changing)}` changes in the loop{at_line(loop)}")
    if contains(loop.body, ir.While | ir.Point | ir.Allocate | ir.Free | ir.Stop):
        raise Illegal(f"the loop{at_line(loop)} holds a loop, moves a pointer or may stop")
    return Loop(loop, counter, step, tuple(tests))


def _increment(loop: ir.While) -> tuple[ir.Var, int]:
    match loop.body[-1]:
        case ir.Assign(counter, value) if scalar_of(counter.type).is_integer:
            step = Facts().congruent(value) - Polynomial.of(counter)
            if not step.terms and step.constant and counter.name in variables_in(loop.condition):
                return counter, step.constant
    raise Illegal(f"the loop{at_line(loop)} does not end by stepping its counter")


def nest_of(site: Site) -> ir.Kernel:
    """Unlike `Site.nest`, it assumes things of the host's variables. The caller must test those."""
    problem, symbols = site.problem, widest(site.problem)
    if sizes_of(problem).keys() - set(symbols.open) - problem.fixed - problem.defaulted:
        raise Illegal(f"the block of `{site.name}` follows the sizes{at_line(site.launch)}")
    if not is_free(problem.kernel):
        with suppress(Illegal):  # Otherwise its loops over blocks tell what it touches.
            return specialise(problem, Symbols(symbols.open, undone=True))
    nest = specialise(problem, symbols)
    body = rewrite_expressions(nest.body, _with_signed_limit)
    nest = nest if body == nest.body else tighten_loops(replace(nest, body=body))
    return replace(nest, body=rewrite_expressions(nest.body, _within_grid))


def _within_grid(expr: ir.Expr) -> ir.Expr:
    """A grid of whole blocks is assumed to reach as far as the guard lets work-items go."""
    if isinstance(expr, ir.Size) and expr.op == "min":
        for guard, grid in permutations(map(Facts().polynomial, expr.parts)):
            is_rounded = any(isinstance(it, ir.Size) and it.op == "/" for it in grid.atoms)
            if is_rounded and assume(grid - guard):
                return cast(sum_of(guard), expr.type)
    return expr


def _with_signed_limit(expr: ir.Expr) -> ir.Expr:
    """`threadIdx.x >= n - k` compares unsigned numbers, but `n - k` is not meant to wrap."""
    if not isinstance(expr, ir.Binary) or expr.op not in ir.COMPARISONS:
        return expr
    if expr.left.type is not ir.Scalar.U32:
        return expr

    def signed(side: ir.Expr) -> ir.Expr:
        form = Facts().congruent(side)
        fits = assume(form) and assume(-form + ir.Scalar.I32.limits[1])
        return sum_of(form) if fits else side

    left, right = map(signed, (expr.left, expr.right))
    return expr if left.type is right.type is ir.Scalar.U32 else wide(expr.op, left, right)
