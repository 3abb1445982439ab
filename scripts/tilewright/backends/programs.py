"""Emits the versions of each launch of a program, with the tests that choose among them.

    if (k + 2 <= n) subtract_tuned(...); else subtract_general(...);

What a launch's last version assumes of the program's own arguments is left to the launcher, which
tests it once. If that is all that it assumes, the launch needs no general version.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from tilewright import ir
from tilewright.analysis.effects import written_arrays
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.interface.compiler import Compiler
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.ir.build import all_of, cast, scalar_of
from tilewright.problem.expressions import names_in, sides_of_limit
from tilewright.problem.syntax import Node, Operation, parse
from tilewright.schedule.recipe import GENERAL, from_json
from tilewright.transforms.programs.sites import Site

_REAL = ir.Scalar.F64


@dataclass(frozen=True)
class Version:
    """Its entry takes the parameters of `Site.problem.kernel`, which are named as on the host."""

    emitted: Emitted
    guard: ir.Expr = ir.TRUE  # on the host's variables
    distinct: tuple[tuple[str, str], ...] = ()  # pointers that must not be equal
    limits: tuple[str, ...] = ()  # for the launcher of the whole program


def versions_of(site: Site, compiler: Compiler[Any]) -> list[Version]:
    """The first that suits a launch runs it. The last suits any, within the launcher's limits."""
    found: list[Version] = []
    recipes = [*map(from_json, site.launch.recipes), GENERAL]
    for number, recipe in enumerate(recipes, 1):
        name = f"{site.name}_v{number}" if recipe and number > 1 else site.name
        emitted = emit_recipe(_named(site.problem, name), recipe, compiler.target, compiler)
        if not (assumes := emitted.specialisation):
            return [*found, Version(emitted)]
        is_last = not recipes[number]
        settled = tuple(
            t for t in assumes.limits if is_last and not names_in_limit(t) & site.varying
        )
        rest = replace(assumes, limits=tuple(t for t in assumes.limits if t not in settled))
        version = Version(emitted, _guard(rest, site), tuple(_distinct(site)), settled)
        found.append(version)
        if version.guard == ir.TRUE and not version.distinct:
            break
    return found


def with_limits(assumes: Specialisation | None, versions: list[Version]) -> Specialisation | None:
    limits = (limit for version in versions for limit in version.limits)
    return assumes and replace(assumes, limits=(*assumes.limits, *limits))


def names_in_limit(limit: str) -> set[str]:
    return set().union(*map(names_in, sides_of_limit(limit)))


def _named(problem: ir.Problem, name: str) -> ir.Problem:
    on_gpu = problem.kernel.on_gpu and replace(problem.kernel.on_gpu, name=name)
    return replace(problem, kernel=replace(problem.kernel, name=name, on_gpu=on_gpu))


def _distinct(site: Site) -> Iterator[tuple[str, str]]:
    written = written_arrays(site.launch.kernel.body)
    for pair in combinations(site.problem.sizes, 2):
        if not written.isdisjoint(pair) and site.pointers.may_alias(*pair):
            yield pair


def _guard(assumes: Specialisation, site: Site) -> ir.Expr:
    parameters = site.problem.kernel.parameters
    variables = {p.name: ir.Var(p.name, p.type) for p in parameters if not p.is_array}
    tests: list[ir.Expr] = [
        ir.Binary("==", variables[name], ir.Const(value, scalar_of(variables[name].type)))
        for name, value in assumes.scalars.items()
    ]
    for limit in assumes.limits:
        lesser, greater = (_real(parse(side), variables) for side in sides_of_limit(limit))
        tests.append(ir.Binary("<=", lesser, greater))
    return all_of(tests)


def _real(node: Node, variables: Mapping[str, ir.Var]) -> ir.Expr:
    """Doubles neither wrap nor trap, and are exact for any size that fits a memory."""
    if isinstance(node, str):
        return cast(variables[node], _REAL)
    if not isinstance(node, Operation):
        return ir.Const(float(node), _REAL)
    left, right = _real(node.left, variables), _real(node.right, variables)
    if node.symbol in ("<<", ">>"):
        right = ir.Call("exp2", (right,), _REAL)
    whole = ir.Call("floor", (ir.Binary("/", left, right),), _REAL)
    match node.symbol:
        case "/" | ">>":
            return whole
        case "%":
            return ir.Binary("-", left, ir.Binary("*", right, whole))
        case "min" | "max":
            return ir.Call(f"f{node.symbol}", (left, right), _REAL)
        case "&":
            return cast(
                ir.Binary("&", cast(left, ir.Scalar.I64), cast(right, ir.Scalar.I64)), _REAL
            )
    return ir.Binary("*" if node.symbol == "<<" else node.symbol, left, right)
