"""The versions of a kernel that are worth tuning: one for any size, and perhaps one before it.

That one fixes small inner sizes, so that their loops can be written out and their tables kept in
registers. On a GPU it also takes rows to start on the boundaries that wide accesses need.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import gcd

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import variables_in
from tilewright.analysis.indices.sizes import arguments_in, is_settled
from tilewright.ir.walk import expressions, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import FIXED, Symbols, widest

SMALL = 32


def versions_of(problem: ir.Problem, alignment: int) -> list[Symbols]:
    """The last takes any size. `alignment` is the bytes that the target's wide accesses need."""
    wide = open_version(problem)
    if not wide.open or problem.kernel.language == "generated":
        return [wide]
    kernel, outer = specialise(problem, wide), grid_sizes(problem)
    small = {n for n in _inner_sizes(kernel) - outer if 0 < abs(problem.scalars[n]) <= SMALL}
    units: dict[str, int] = {}
    for name, size in _strides(kernel):
        if name not in small and alignment > size and problem.scalars[name] > 0:
            units[name] = max(
                units.get(name, 1), gcd(int(problem.scalars[name]), alignment // size)
            )
    multiples = tuple(sorted((name, unit) for name, unit in units.items() if unit > 1))
    narrow = Symbols(tuple(name for name in wide.open if name not in small), multiples)
    return list(dict.fromkeys([narrow, wide]))


def undone_versions(problem: ir.Problem, versions: list[Symbols]) -> list[Symbols]:
    """Those of `versions` in which the author's schedule can be undone, with that done."""
    found = []
    for symbols in versions if problem.kernel.language != "generated" else ():
        with suppress(Illegal):
            specialise(problem, undone := replace(symbols, undone=True))
            found.append(undone)
    return found


def open_version(problem: ir.Problem) -> Symbols:
    """With every size open that can be."""
    try:
        specialise(problem, symbols := widest(problem))
    except Illegal:
        return FIXED
    return symbols


def grid_sizes(problem: ir.Problem) -> set[str]:
    return set().union(*map(variables_in, problem.geometry.grid if problem.geometry else ()))


def _inner_sizes(kernel: ir.Kernel) -> set[str]:
    """Those that bound a serial loop, divide or are a stride."""
    found: list[ir.Expr] = []
    for stmt in statements(kernel.body):
        if isinstance(stmt, ir.While):
            found.append(stmt.condition)
        elif isinstance(stmt, ir.For) and not stmt.binding.is_parallel:
            found.append(stmt.count)
    divisions = (e for e in expressions(kernel.body) if isinstance(e, ir.Binary) and e.op in "/%")
    found += (division.right for division in divisions if is_settled(division.right))
    return {name for name, _ in _strides(kernel)}.union(*map(arguments_in, found))


def _strides(kernel: ir.Kernel) -> Iterator[tuple[str, int]]:
    """Each size in the stride of an access, with the bytes of an element."""
    for access in accesses(kernel.body):
        for stride in map(access.form.stride, access.form.moving):
            yield from ((n, access.type.size) for atom in stride.atoms for n in arguments_in(atom))
