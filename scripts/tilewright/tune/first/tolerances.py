"""Finds the tolerances that a call's own data need, as its caller has no config to give them in.

Real data are often smooth, so that a stencil's sums cancel, and a count of iterations can tip
either way. The kernel is run on a sample of its blocks with random errors in its last bits. An
output that this moves beyond the default tolerance gets a wider one.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from tilewright import ir
from tilewright.emulator.executor import Mark, Schedule, Trace
from tilewright.emulator.faults import Fault
from tilewright.emulator.memory import Array, allocate_copy, is_float
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import expressions
from tilewright.problem.spec import Tolerance
from tilewright.verify.inputs import arguments_of, constant_arrays
from tilewright.verify.original.reference import Reference
from tilewright.verify.sampling import scattered
from tilewright.verify.stress.flow import Flow
from tilewright.verify.stress.perturbation import compile_perturbed
from tilewright.verify.tolerance import allowance_for, scale_of

_TRIALS = (4, 8)  # Their errors are the least, and still four times those of real roundings.
_SAMPLE_WORK = 3_000_000
_MARGIN = 3
_USUAL = 0.9  # the quantile of the errors that stands for them, as the rest may be outliers
_WIDEST, _MOST_OUTLIERS = 0.02, 0.05  # Beyond these, a check would mean little.
_NEAR_TIES = 1e-4  # which a sample is too small to show


def needed_tolerances(reference: Reference) -> dict[str, Tolerance] | None:
    """None if rounding moves the results so far that only `math: strict` can be checked."""
    found: dict[str, Tolerance] = {}
    has_ties = _decides_on_rounded_floats(reference.kernel)
    with suppress(Fault):  # The original is judged later, and a fault here is rounding's.
        for name, exact, others in _sampled(reference):
            tolerance = _tolerance(exact, others, has_ties)
            if tolerance is None:
                return None
            found |= {name: tolerance} if tolerance != Tolerance() else {}
    return found


def _tolerance(exact: Array, others: list[Array], has_ties: bool) -> Tolerance | None:
    written = np.ones(exact.shape, bool)
    usual, scale = allowance_for(None, exact, written), scale_of(exact, written)
    with np.errstate(all="ignore"):
        want = exact.astype(np.float64)
        errors = np.nan_to_num([np.abs(it.astype(np.float64) - want) for it in others])
        relative = usual.relative * np.nan_to_num(np.abs(want))
        noise = _MARGIN * float(np.quantile(errors, _USUAL)) if is_float(exact) else 0.0
        is_noisy = bool((2 * errors > usual.absolute + relative).mean() > 1 - _USUAL)
        absolute = max(noise, usual.absolute) if is_noisy else usual.absolute
        outliers = _MARGIN * float((errors > absolute + relative).mean())
    if absolute > max(_WIDEST * scale, usual.absolute) or outliers > _MOST_OUTLIERS:
        return None
    if has_ties and not is_float(exact):
        outliers = max(outliers, _NEAR_TIES)
    if absolute == usual.absolute:
        return Tolerance(outliers=_rounded(outliers))
    return Tolerance(usual.relative, _rounded(absolute), _rounded(outliers))


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _sampled(reference: Reference) -> Iterator[tuple[str, Array, list[Array]]]:
    """For each output, the sampled elements without errors, and then in each trial."""
    inputs, problem = reference.inputs, reference.problem
    if not any(scalar_of(it.type).is_float for it in expressions(problem.kernel.body)):
        return
    kernel, argument = compile_perturbed(inputs.kernel, reference.cache)
    before, fixed = inputs.arrays(), constant_arrays(problem)

    def run(trial: int, blocks: Array) -> tuple[Trace, dict[str, Array]]:
        arrays = {name: it if name in fixed else allocate_copy(it) for name, it in before.items()}
        arguments = {**arguments_of(problem, arrays), argument: np.int32(trial)}
        trace = kernel.launch(problem.launch, arguments, Schedule(blocks, trusted=True), fixed)
        return trace, arrays

    blocks = scattered(problem.launch)
    trace, arrays = run(0, blocks[:1])
    affordable = _SAMPLE_WORK // max(trace.work, 1)
    if len(blocks := blocks[: max(affordable, 1)]) > 1:
        trace, arrays = run(0, blocks)
    written = {name: marks & Mark.WRITTEN.value != 0 for name, marks in trace.marks.items()}
    results = chain([arrays], (run(trial, blocks)[1] for trial in _TRIALS[: 1 + bool(affordable)]))
    runs = [{name: one[name][mask] for name, mask in written.items()} for one in results]
    for parameter in inputs.parameters:
        exact, *others = (one.get(parameter.name, np.empty(0)) for one in runs)
        if exact.size and not parameter.members:
            yield parameter.name, exact, others


def _decides_on_rounded_floats(kernel: ir.Kernel) -> bool:
    """Whether a comparison or a conversion to an integer sees the result of float arithmetic."""
    flow, judged = Flow(kernel), list[ir.Expr]()
    for expr in expressions(kernel.body):
        match expr:
            case ir.Binary(op, left, right) if op in ir.COMPARISONS and _is_real(left):
                judged += left, right
            case ir.Cast(operand) if _is_real(operand) and not _is_real(expr):
                judged.append(operand)
    values = [*judged, *(it for name in flow.behind(judged) for it in flow.definitions[name])]
    return any(isinstance(it, ir.Binary | ir.Call) and _is_real(it) for it in values)


def _is_real(expr: ir.Expr) -> bool:
    return scalar_of(expr.type).is_float
