"""The host's test, at the start of a block, that an assumption holds in each of its trips.

It counts in doubles, which neither wrap nor trap.
"""

from collections.abc import Callable
from functools import partial, reduce

from tilewright import ir
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial, factors
from tilewright.analysis.indices.sizes import arguments_in, sum_of
from tilewright.ir.build import all_of, cast, scaled
from tilewright.ir.walk import substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.deferral.sets import Space
from tilewright.transforms.programs.sites import without_sizes

_REAL = ir.Scalar.F64


def in_every_trip(space: Space, form: Polynomial) -> ir.Expr:
    """That `form` is at least 0. Unless it is linear in the counter, each term is at its worst."""
    counter = space.loop.counter
    at_last = {counter.name: scaled(counter, 1, space.loop.step * (space.depth - 1))}
    own, steady = form.partition(lambda it: counter.name in arguments_in(it))
    moving = [atom for atom in own.atoms if counter.name in arguments_in(atom)]
    if all(_is_plain(atom) and atom not in own.stride(atom).atoms for atom in moving):
        test = ir.Binary(">=", _total(form, without_sizes), _total(Polynomial(), without_sizes))
        return all_of(dict.fromkeys([test, substitute(test, at_last)]))

    def peak(atom: ir.Expr) -> ir.Expr:
        if not _is_monotonic(signed := _without_sign(atom), counter.name):
            raise Illegal(f"the proof needs {form.text()} >= 0, which the host can't test ahead")
        first = without_sizes(sum_of(signed))
        ends = dict.fromkeys([first, substitute(first, at_last)])
        sides = (side for end in ends for side in (end, ir.Unary("-", end)))
        return reduce(lambda a, b: ir.Call("max", (a, b), ir.Scalar.I64), sides)

    worst = Polynomial({monomial: abs(c) for monomial, c in own.terms.items()})
    return ir.Binary(">=", _total(steady, without_sizes), _total(worst, peak))


def _total(form: Polynomial, value: Callable[[ir.Expr], ir.Expr]) -> ir.Expr:
    total: ir.Expr = ir.Const(float(form.constant), _REAL)
    for monomial, coefficient in form.terms.items():
        reals: list[ir.Expr] = [ir.Const(float(coefficient), _REAL)]
        reals += (cast(value(atom), _REAL) for atom in factors(monomial))
        total = ir.Binary("+", total, reduce(partial(ir.Binary, "*"), reals))
    return total


def _is_plain(atom: ir.Expr) -> bool:
    return isinstance(atom, ir.Size) and not atom.op


def _without_sign(atom: ir.Expr) -> Polynomial:
    if isinstance(atom, ir.Size) and atom.op == "max":
        left, right = map(Facts().polynomial, atom.parts)
        if left == -right:
            return left
    return Polynomial.of(atom)


def _is_monotonic(form: Polynomial, counter: str) -> bool:
    own = [monomial for monomial in form.terms if counter in arguments_in(monomial)]
    match own:
        case [] | [ir.Size(op="")]:
            return True
        case [ir.Size(op=op, parts=parts)] if op in ("min", "max", "/", ">>"):
            moving = [part for part in parts if counter in arguments_in(part)]
            is_single = moving == [parts[0]] or (len(moving) == 1 and op in ("min", "max"))
            return is_single and _is_monotonic(Facts().polynomial(moving[0]), counter)
    return False
