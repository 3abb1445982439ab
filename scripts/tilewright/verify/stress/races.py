"""Finds a race that an array of one value hides, as the store that races never runs.

if (v[t + 16] > v[t]) v[t] = v[t + 16];
"""

from dataclasses import replace

from tilewright.analysis.effects import read_arrays
from tilewright.diagnostics import ConfigError
from tilewright.ir import Parameter, Scalar
from tilewright.runtime.host.faults import Kind
from tilewright.verify.examiner import Examiner, Unsound
from tilewright.verify.inputs import Inputs
from tilewright.verify.stress.flow import Flow

# Stores that collide are not among them: `if (x[i] > 0) *found = i` may suit its user's data.
_READ_AGAINST_WRITE = (Kind.RACE_IN_BLOCK, Kind.RACE_BETWEEN_BLOCKS)


def require_no_hidden_race(examiner: Examiner, inputs: Inputs) -> None:
    """Other faults on the drawn data are not held against the original."""
    data = read_arrays(inputs.kernel.body) - Flow(inputs.kernel).steering()
    drawn = {
        p.name: replace(inputs.given(p.name), file=None, fill=None, range=_range_for(p))
        for p in inputs.parameters
        if p.name in data and inputs.is_uniform(p)
    }
    if not drawn:
        return
    spec = replace(inputs.spec, arrays={**inputs.spec.arrays, **drawn})
    try:
        examiner.survey(replace(inputs, spec=spec))
    except Unsound as error:
        if error.kind in _READ_AGAINST_WRITE:
            names = ", ".join(f"`{name}`" for name in drawn)
            cause = f"{error.cause}, once the values of {names} differ"
            raise Unsound(cause, hint="Mend the kernel.") from None
    except ConfigError:
        return


def _range_for(parameter: Parameter) -> tuple[str, str]:
    if parameter.type.is_float and not parameter.members:
        return "-1", "1"
    return "0", "2" if parameter.type is Scalar.BOOL and not parameter.members else "100"
