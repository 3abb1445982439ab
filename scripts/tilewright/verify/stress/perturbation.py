"""Finds how far rounding alone can move each result, by running the kernel with random errors.

    y = a * x + y;      ->      y = perturbed_sum(perturbed_product(a, x, trial), y, trial);

This is Monte Carlo arithmetic. It sees cancellation, overflow, underflow and branches that rounding
flips. Only these runs are compared with each other, so a fault of the front end excuses nothing.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tilewright import ir
from tilewright.emit.cuda import cuda_source
from tilewright.emulator.executor import HostKernel, compile_kernel
from tilewright.emulator.memory import Array, is_float
from tilewright.ir.build import Names, scalar_of
from tilewright.ir.walk import map_all_expressions, rewrite, rewrite_statements
from tilewright.transforms.normalise.jumps import remove_jumps
from tilewright.verify.cases import Output, bits, poison
from tilewright.verify.structs import mask_of_words, parts_of

_BIASED_TRIALS = 2  # These come first. Their errors add up, so they need less of a margin.
_MARGIN, _BIASED_MARGIN = 16, 2

_COMPUTED = (ir.Scalar.F32, ir.Scalar.F64)
_ROUTINES = {"+": "perturbed_sum", "*": "perturbed_product", "/": "perturbed_quotient"}
_EXACT = {
    *("fabs", "floor", "ceil", "trunc", "rint", "round", "copysign"),
    *("fmod", "remainder", "nextafter", "bitcast"),
}
_GROWING = {"exp", "exp2", "expm1", "pow", "sinh", "cosh", "tgamma", "erfc", "hypot"}


def compile_perturbed(kernel: ir.Kernel, cache: Path) -> tuple[HostKernel, str]:
    """The kernel, and the name of the `int` that it takes last."""
    names = Names(kernel)
    trial = names.variable("trial", ir.Scalar.I32)

    def with_error(stmt: ir.Stmt) -> ir.Body:
        if not (isinstance(stmt, ir.Atomic) and stmt.op == "add" and stmt.value.type in _COMPUTED):
            return (stmt,)
        old = stmt.result or names.variable("old", scalar_of(stmt.value.type))
        rest = ir.Call("perturbed_rest", (old, stmt.value, trial), old.type)
        return replace(stmt, result=old), replace(stmt, value=rest, result=None)

    body = map_all_expressions(kernel.body, lambda e: rewrite(e, lambda n: _perturbed(n, trial)))
    parameters = (*kernel.parameters, ir.Parameter(trial.name, ir.Scalar.I32))
    kernel = replace(kernel, parameters=parameters, body=rewrite_statements(body, with_error))
    source = cuda_source(remove_jumps(kernel), "perturbed", [], launch=None, alignment=1)
    routines = Path(__file__).with_suffix(".h").read_text()
    return compile_kernel(routines + source, "perturbed", cache, watched=True), trial.name


def _perturbed(expr: ir.Expr, trial: ir.Var) -> ir.Expr:
    if expr.type not in _COMPUTED:
        return expr
    match expr:
        case ir.Binary("-", left, right):
            return ir.Call("perturbed_sum", (left, ir.Unary("-", right), trial), expr.type)
        case ir.Binary(op, left, right) if op in _ROUTINES:
            return ir.Call(_ROUTINES[op], (left, right, trial), expr.type)
        case ir.Call("fmin" | "fmax"):
            return ir.Call("perturbed_choice", (expr, trial), expr.type)
        case ir.Call(function) if function not in _EXACT:
            grows = ir.Const(int(function.removeprefix("fast_") in _GROWING), ir.Scalar.BOOL)
            return ir.Call("perturbed_function", (expr, grows, trial), expr.type)
    return expr


class Errors:
    """Where an output differs from the original's, and how far perturbation has moved it there."""

    def __init__(self, parameter: ir.Parameter, got: Array, output: Output, exact: Array) -> None:
        self._parameter, self._got = parameter, got
        have, want = parts_of(parameter, got), parts_of(parameter, output.values)
        differing = [bits(a) != bits(b) for a, b in zip(have, want, strict=True)]
        if output.settled is not None and not parameter.members:
            differing[0] &= output.settled.reshape(-1)
        self._places = [np.flatnonzero(mask) for mask in differing]
        self._exact = self._picked(exact)
        self._errors = list(map(_distance, self._picked(got), self._picked(output.values)))
        self._reaches = [np.zeros(places.size) for places in self._places]

    def compare_with(self, perturbed: Array, trial: int) -> None:
        margin = _BIASED_MARGIN if trial <= _BIASED_TRIALS else _MARGIN
        for reach, *pair in zip(self._reaches, self._picked(perturbed), self._exact, strict=True):
            with np.errstate(over="ignore"):
                np.maximum(reach, margin * _distance(*pair), out=reach)

    def explained(self) -> Array:
        """A mask of the elements that are off by no more than rounding can do."""
        masks = [np.zeros(part.size, bool) for part in parts_of(self._parameter, self._got)]
        for mask, places, error, reach in zip(
            masks, self._places, self._errors, self._reaches, strict=True
        ):
            mask[places] = (error <= reach) & (reach > 0)
        return mask_of_words(self._parameter, self._got, masks)

    def _picked(self, array: Array) -> list[Array]:
        parts = parts_of(self._parameter, array)
        return [part[places] for part, places in zip(parts, self._places, strict=True)]


def _distance(a: Array, b: Array) -> Array:
    """Infinite between different integers, and between values that are not both numbers."""
    apart = np.where(bits(a) != bits(b), np.inf, 0.0)
    if not is_float(a):
        return apart
    with np.errstate(all="ignore"):
        distance = np.abs(a.astype(np.float64) - b.astype(np.float64))
        is_unwritten = (bits(a) == poison(a)) | (bits(b) == poison(b))
        apart[np.isnan(a) & np.isnan(b) & ~is_unwritten] = 0
    return np.where(np.isfinite(distance), distance, apart)
