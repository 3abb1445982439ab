"""The versions of a kernel that are worth tuning: one for any size, and perhaps one before it.

That one fixes small inner sizes, so that their loops can be written out and their tables kept in
registers. It fixes those that shape a block's work too, such as the width of a halo. On a GPU it
also takes rows to start on the boundaries that wide accesses need.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import gcd, lcm

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import is_free, synchronises, variables_in
from tilewright.analysis.indices.sizes import arguments_in, is_settled
from tilewright.ir.walk import expressions, statements, subexpressions
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import findings, specialise
from tilewright.transforms.normalise.symbols import FIXED, Symbols, widest

SMALL = 32
WITHIN_A_BLOCK = 4096


def versions_of(problem: ir.Problem, alignment: int) -> list[Symbols]:
    """The last takes any size. `alignment` is the bytes that the target's wide accesses need."""
    wide = open_version(problem)
    if not wide.open or problem.kernel.language == "generated":
        return [wide]
    kernel, outer = specialise(problem, wide), grid_sizes(problem)
    small = {n for n in _inner_sizes(kernel) - outer if 0 < abs(problem.scalars[n]) <= SMALL}
    small |= {n for n in _block_sizes(kernel, problem) if 0 <= problem.scalars[n] <= WITHIN_A_BLOCK}
    small -= problem.kernel.implied
    units: dict[str, int] = {}
    for name, size in _strides(kernel):
        if (
            name not in small | problem.kernel.implied
            and alignment > size
            and problem.scalars[name] > 0
        ):
            units[name] = max(
                units.get(name, 1), gcd(int(problem.scalars[name]), alignment // size)
            )
    multiples = tuple(sorted((name, unit) for name, unit in units.items() if unit > 1))
    narrow = Symbols(tuple(name for name in wide.open if name not in small), multiples)
    return list(dict.fromkeys([narrow, wide]))


def undone_version(problem: ir.Problem, symbols: Symbols) -> Symbols | None:
    """That version with its author's schedule undone, if any of it can be."""
    if problem.kernel.language != "generated":
        with suppress(Illegal):
            specialise(problem, undone := replace(symbols, undone=True))
            return undone
    return None


def undone_in_whole_blocks(problem: ir.Problem, symbols: Symbols) -> Symbols | None:
    """Many kernels are only right where their tiles fit the sizes, and can only be undone there."""
    units, launch = dict(symbols.multiples), problem.launch
    for name in symbols.open if not is_free(problem.kernel) else ():
        value = int(problem.scalars[name])
        if value > 0 and not value % launch.block[0] and name not in problem.kernel.implied:
            units[name] = lcm(units.get(name, 1), gcd(value, launch.threads_per_block))
    whole = replace(symbols, multiples=tuple(sorted(pair for pair in units.items() if pair[1] > 1)))
    if whole == symbols or _is_apart(problem, symbols) or not _is_apart(problem, whole):
        return None
    return replace(whole, undone=True)


def _is_apart(problem: ir.Problem, symbols: Symbols) -> bool:
    """Whether undoing does more than let the threads take turns."""
    return bool(undone_version(problem, symbols)) and findings(problem, symbols) != {"turns"}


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


def _block_sizes(kernel: ir.Kernel, problem: ir.Problem) -> set[str]:
    """Those in an index of shared memory, that end a tree, or by which the grid is divided."""
    if is_free(kernel) or not problem.geometry:
        return set()
    shared = kernel.buffers_in(ir.Space.SHARED)
    forms = (access.form for access in accesses(kernel.body) if access.array in shared)
    found: list[ir.Expr] = [
        atom for form in forms for atom in form.atoms if not isinstance(atom, ir.Select)
    ]
    loops = (stmt for stmt in statements(kernel.body) if isinstance(stmt, ir.While))
    found += (loop.condition for loop in loops if synchronises(loop.body))
    parts = (part for blocks in problem.geometry.grid for part in subexpressions(blocks))
    divisors = (part.right for part in parts if isinstance(part, ir.Binary) and part.op == "/")
    return set[str]().union(*map(arguments_in, found), *map(variables_in, divisors))


def _strides(kernel: ir.Kernel) -> Iterator[tuple[str, int]]:
    """Each size in the stride of an access, with the bytes of an element."""
    for access in accesses(kernel.body):
        for stride in map(access.form.stride, access.form.moving):
            yield from ((n, access.type.size) for atom in stride.atoms for n in arguments_in(atom))
