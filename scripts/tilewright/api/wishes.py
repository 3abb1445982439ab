"""What `tune` is asked for, besides the call."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from tilewright.problem.spec import Tolerance


@dataclass(frozen=True)
class Wishes:
    budget: int | None = None
    seconds: float | None = None
    parameters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    constraints: Sequence[str] = ()
    tolerances: Mapping[str, Tolerance] = field(default_factory=dict)
    scratch: Sequence[str] = ()


def wishes_of(
    budget: Any,
    seconds: Any,
    parameters: Mapping[str, Any],
    constraints: str | Iterable[str],
    tolerances: Mapping[str, Mapping[str, float]],
    scratch: str | Iterable[str],
) -> Wishes:
    if budget is not None and not (isinstance(budget, Integral) and int(budget) >= 1):
        raise ValueError(f"`budget` must be a whole number from 1 up, not {budget!r}")
    if seconds is not None and not (isinstance(seconds, Real) and 0 < float(seconds) < inf):
        raise ValueError(f"`seconds` must be a number above 0, not {seconds!r}")
    values = {name: list(map(_in_c, _several(given))) for name, given in parameters.items()}
    for name in (name for name in values if not values[name]):
        raise ValueError(f"the parameter `{name}` has no values")
    conditions = _several(constraints)
    if not all(isinstance(condition, str) for condition in conditions):
        raise TypeError("each constraint must be a text in C's syntax, as in 'TILE * TILE <= 1024'")
    allowed = {
        name: Tolerance(**{key: float(value) for key, value in fields.items()})
        for name, fields in tolerances.items()
    }
    limits = None if budget is None else int(budget), None if seconds is None else float(seconds)
    return Wishes(*limits, values, conditions, allowed, _several(scratch))


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _in_c(value: Any) -> str:
    return str(int(value)) if isinstance(value, bool | np.bool_) else str(value)
