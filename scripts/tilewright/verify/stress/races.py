"""Finds a race that an array of one value hides, as the store that races never runs.

if (v[t + 16] > v[t]) v[t] = v[t + 16];
"""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil

from tilewright.analysis.effects import assigned, depends_only_on, read_arrays, written_arrays
from tilewright.diagnostics import ConfigError
from tilewright.emulator.faults import Kind
from tilewright.ir import Atomic, Fence, Kernel, LaunchValue, Parameter
from tilewright.ir.walk import contains, statements, subexpressions
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.runner import OriginalRunner, Unsound
from tilewright.verify.stress.flow import Flow
from tilewright.verify.stress.landmarks import Number, landmarks_of

# Stores that collide are not among them: `if (x[i] > 0) *found = i` may suit its user's data.
_READ_AGAINST_WRITE = (Kind.RACE_IN_BLOCK, Kind.RACE_BETWEEN_BLOCKS)


def require_no_hidden_race(runner: OriginalRunner, inputs: Inputs) -> None:
    """Other faults on the drawn data are not held against the original."""
    read, indexing = read_arrays(inputs.kernel.body), Flow(inputs.kernel).indexing()
    read -= _counters(inputs.kernel)
    uniform = [
        p
        for p in inputs.parameters
        if p.name in read and (_holds_floats(p) or p.name not in indexing) and inputs.is_uniform(p)
    ]
    if not uniform:
        return
    boundaries = landmarks_of(inputs.problem)
    mild = {p.name: (0, 1 if _holds_floats(p) else 100) for p in uniform}
    for ranges in (mild, {p.name: _around(boundaries.get(p.name, ())) for p in uniform}):
        arrays = dict(inputs.spec.arrays)
        for p in uniform:
            limits = _within_type(*ranges[p.name], p)
            arrays[p.name] = replace(inputs.given(p.name), file=None, fill=None, range=limits)
        try:
            runner.profile(replace(inputs, spec=replace(inputs.spec, arrays=arrays)))
        except Unsound as error:
            fault = error.fault
            if (
                fault
                and fault.kind in _READ_AGAINST_WRITE
                and not _is_flag(fault.array, inputs.kernel)
            ):
                names = ", ".join(f"`{name}`" for name in ranges)
                cause = f"{error.cause}, once the values of {names} differ"
                raise Unsound(cause, hint="Mend the kernel.") from None
        except ConfigError:
            continue


def _counters(kernel: Kernel) -> set[str]:
    """Their first values say which block is the last, so any other would rightly give a race."""
    atomics = (it for it in statements(kernel.body) if isinstance(it, Atomic) and it.result)
    return {it.array for it in atomics} if contains(kernel.body, Fence) else set()


def _is_flag(array: str, kernel: Kernel) -> bool:
    """Whether it gets one constant only, and is only tested, as in `if (!seen[k]) seen[k] = 1`."""
    flow, scalars = Flow(kernel), {p.name for p in kernel.parameters} - assigned(kernel.body).keys()
    values = set(flow.definitions[array])
    if len(values) != 1 or flow.reached_from([array]) & written_arrays(kernel.body) != {array}:
        return False
    (value,) = values
    return depends_only_on(value, scalars) and not any(
        isinstance(node, LaunchValue) for node in subexpressions(value)
    )


def _holds_floats(parameter: Parameter) -> bool:
    return parameter.type.is_float and not parameter.members


def _around(boundaries: Iterable[Number]) -> tuple[int, int]:
    reach = 2 * ceil(max([1, *(abs(point) for point in boundaries if abs(point) < 2**62)]))
    return -reach, reach


def _within_type(low: int, high: int, parameter: Parameter) -> tuple[str, str]:
    for kind in (part.type for part in parameter.members or (parameter,)):
        if not kind.is_float:
            low, high = max(low, kind.limits[0]), min(high, kind.limits[1] + 1)
    return str(low), str(high)
