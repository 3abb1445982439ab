"""Widens a program's default tolerance to what rounding alone does to the original.

Errors grow from step to step, and a test of convergence can end a loop a step sooner or later. So
once a result has missed, the original runs again on inputs that differ in their last bit, and is
built to round otherwise: see `TW_ROUNDS_OTHERWISE` in `emulator/include/`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from tilewright.emulator.memory import Array, allocate_copy, is_float
from tilewright.verify.cases import Case, Output, bits
from tilewright.verify.tolerance import Allowance, scale_of

_MARGIN = 4
_WIDEST = 0.02  # Beyond it, a check would mean little.
_CHUNK = 1 << 18


def nudged(case: Case, trial: int) -> dict[str, Array]:
    """Copies of the inputs. Round numbers, which may be flags or counts, stay as they are."""
    random = np.random.default_rng(trial)
    arrays = {name: allocate_copy(values) for name, values in case.inputs.items()}
    for array in filter(is_float, arrays.values()):
        for start in range(0, array.size, _CHUNK):
            part = bits(array)[start : start + _CHUNK]
            may_move = (part & 0xFF != 0) & np.isfinite(part.view(array.dtype))
            part ^= random.integers(0, 2, part.size, np.uint8) & may_move
    return arrays


def widened(
    case: Case, trials: Iterable[Mapping[str, Array]], *, counts_may_differ: bool
) -> tuple[dict[str, Allowance], bool]:
    """The outputs' allowances, and whether they cover every trial.

    Integers get room only if `counts_may_differ`, as they may then count the steps.
    """
    allowances, covers_all = {name: it.allowance for name, it in case.outputs.items()}, True
    for arrays in trials:
        for name, output in case.outputs.items():
            scale = scale_of(output.values, output.written)
            distance, share = _furthest(arrays[name], output, scale)
            old, relative = allowances[name], _MARGIN * share
            if relative > _WIDEST or (distance and not is_float(output.values)):
                covers_all = False
            if old.is_configured:
                continue
            if is_float(output.values) and relative <= _WIDEST:
                old = replace(old, noise=max(old.noise, _MARGIN * distance))
                if relative > old.relative:
                    old = replace(old, relative=relative, absolute=relative * scale)
            elif counts_may_differ and output.written.sum() == 1 and np.isfinite(distance):
                old = replace(old, absolute=max(old.absolute, distance), noise=distance)
            allowances[name] = old
    return allowances, covers_all


def _furthest(values: Array, output: Output, scale: float) -> tuple[float, float]:
    """The greatest distance from the original's values, and the greatest beside their size."""
    got, want, written = (a.reshape(-1) for a in (values, output.values, output.written))
    distance = share = 0.0
    for start in range(0, got.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        differs = (bits(got)[part] != bits(want)[part]) & written[part]
        with np.errstate(all="ignore"):
            one, other = (a[part][differs].astype(np.float64) for a in (got, want))
            apart = np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf)
            apart[np.isnan(one) & np.isnan(other)] = 0
            shares = np.nan_to_num(apart / (scale + np.abs(other)), nan=np.inf)[apart > 0]
        distance, share = max(distance, apart.max(initial=0)), max(share, shares.max(initial=0))
    return float(distance), float(share)
