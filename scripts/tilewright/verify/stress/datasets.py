"""The sets of data on which a kernel's finalists are tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from math import frexp, isfinite

import numpy as np

from tilewright.analysis.effects import read_arrays, used, written_arrays
from tilewright.diagnostics import ConfigError
from tilewright.emulator.memory import Array, is_float
from tilewright.ir import Parameter, Problem
from tilewright.problem.binding import convert
from tilewright.problem.expressions import behind, names_in
from tilewright.problem.macros import names_bearing_on_settings
from tilewright.problem.spec import KernelSpec
from tilewright.verify.inputs import Inputs
from tilewright.verify.stress.changes import (
    Change,
    Drawn,
    Near,
    Negated,
    Repeated,
    Scaled,
    Shifted,
    Zeroed,
)
from tilewright.verify.stress.flow import Flow
from tilewright.verify.stress.landmarks import Landmarks, Number, landmarks_of
from tilewright.verify.structs import parts_of, put_parts

# Past what `expf` can take; past most thresholds; where a cube overflows; where a square does.
_EXPONENTS = (8, 22, 46, 100)
_SHIFTS = (12, 46)
# Of boundary values. Beside far larger values, an error would be within the tolerance.
_ORDERS_IN_A_GROUP = 8
_MOST_GROUPS = 6
_LONG_RUN = 1500  # so that all that a thread or a block reads lies on one side
_ELEMENTS_A_BOUNDARY, _MOST_DRAWS = 100, 10  # A short array is drawn several times.
_MOST_SCALAR_SETS = 12
_PIECE = 1 << 20  # elements changed at once, as a change takes several times their memory


@dataclass(frozen=True)
class Dataset:
    name: str  # completes "on ..."
    change: Change = field(default_factory=Change)
    arrays: frozenset[str] = frozenset()  # those that it changes
    indexing: frozenset[str] = frozenset()  # the kernel's, whose integers are keys
    scalars: tuple[tuple[str, Number], ...] = ()
    draw: int = 0

    @property
    def overflows(self) -> bool:
        return self.change == Scaled(_EXPONENTS[-1])

    def groups(self) -> list[frozenset[str]]:
        """Its arrays in a few groups, with those that hold keys last."""
        names = sorted(self.arrays, key=lambda name: (name in self.indexing, name))
        step = max(1, -(-len(names) // _MOST_GROUPS))
        return [frozenset(names[start : start + step]) for start in range(0, len(names), step)]


USUAL = Dataset("the usual data")


@dataclass(frozen=True)
class ChangedInputs(Inputs):
    dataset: Dataset

    @property
    def problem(self) -> Problem:
        problem = super().problem
        return replace(problem, scalars={**problem.scalars, **dict(self.dataset.scalars)})

    def arrays(self, *, repeating: bool = False) -> dict[str, Array]:
        arrays, dataset = super().arrays(), self.dataset
        for number, parameter in enumerate(self.parameters):
            if parameter.name in dataset.arrays and (array := arrays[parameter.name]).size:
                random = np.random.default_rng([*self.seed, dataset.draw, number])
                parts = parts_of(parameter, array)
                pieces = (p[n : n + _PIECE] for p in parts for n in range(0, p.size, _PIECE))
                with np.errstate(all="ignore"):
                    for piece in pieces:
                        piece[...] = self._changed(piece, parameter, random)
                put_parts(parameter, array, parts)
        return arrays

    def _changed(self, values: Array, parameter: Parameter, random: np.random.Generator) -> Array:
        change, name = self.dataset.change, parameter.name
        if is_float(values):
            return change.floats(values, name, random).astype(values.dtype)
        how = change.integers
        if name in self.dataset.indexing:
            how = change.keys
            if (given := self.given(name).range) and not parameter.members:
                low, high = self._range(parameter, given)
                values[0], values[-1] = low, high - 1  # which a draw may well have missed
        if values.dtype == bool:
            return (how(values.view(np.uint8), name, random) & 1).astype(bool)
        return how(values, name, random).astype(values.dtype)


def datasets_for(
    inputs: Inputs, settings: Sequence[Problem] = (), *, is_opaque: bool = False
) -> list[Dataset]:
    """`settings` are the kernel under other values of its macros, which may have other branches.

    The body of an opaque kernel is unknown, so any of its integers may be an index.
    """
    if is_opaque:
        floats = frozenset(p.name for p in inputs.parameters if p.type.is_float and not p.members)
        return [Dataset(name, change, floats) for name, change in _general_changes() if floats]
    problems = [inputs.problem, *settings]
    problem, bodies = problems[0], [each.kernel.body for each in problems]
    indexing = frozenset().union(*(Flow(each.kernel).indexing() for each in problems))
    read = frozenset().union(*map(read_arrays, bodies)) & problem.sizes.keys()
    arrays = frozenset(read - problem.defaulted - problem.absent)
    boundaries: Landmarks = {}
    for each in reversed(problems):
        for name, points in landmarks_of(each).items():
            boundaries[name] = tuple(dict.fromkeys([*boundaries.get(name, ()), *points]))
    changes = [*_general_changes(), *_changes_near(boundaries, arrays, problem)] if arrays else []
    found = [
        Dataset(name, change, arrays, indexing, draw=n) for n, (name, change) in enumerate(changes)
    ]
    if (updated := arrays & written_arrays(bodies[0])) and updated != arrays:
        found.append(Dataset("zeros in the arrays that it updates", Zeroed(), updated, indexing))
    free = set().union(*map(used, bodies)) - names_in_config(inputs.spec) - problem.defaulted
    scalars = [
        p
        for p in problem.kernel.parameters
        if not p.is_array and p.name in free and (p.type.is_float or p.name not in indexing)
    ]
    for values in islice(_scalar_sets(scalars, problem, boundaries), _MOST_SCALAR_SETS):
        name = ", ".join(f"{name}={value:g}" for name, value in values)
        found.append(Dataset(f"the usual data with {name}", scalars=values))
    return found


def _general_changes() -> Iterator[tuple[str, Change]]:
    yield "random data", Drawn()
    yield "negated data", Negated()
    yield "zeros", Zeroed()
    yield "data that is half zeros", Zeroed(0.5)
    yield "data with few distinct values", Repeated(3)
    yield "data with one value", Repeated(1)
    yield "data of mixed magnitudes", Drawn(32)
    for exponent in _EXPONENTS:
        yield f"data scaled by 2^{exponent}", Scaled(exponent)
        yield f"data scaled by 2^-{exponent}", Scaled(-exponent)
    for exponent in _SHIFTS:
        yield f"data close to 2^{exponent}", Shifted(exponent, 1)
        yield f"data close to -2^{exponent}", Shifted(exponent, -1)


def _changes_near(
    boundaries: Landmarks, arrays: frozenset[str], problem: Problem
) -> Iterator[tuple[str, Change]]:
    name = "data near the values that it is compared with"
    everything = tuple((array, points) for array, points in boundaries.items() if array in arrays)
    if not everything:
        return
    wanted = (
        _ELEMENTS_A_BOUNDARY * len(points) // (problem.sizes[a] or 1) for a, points in everything
    )
    yield from [(name, Near(everything))] * min(1 + max(wanted), _MOST_DRAWS)
    yield name, Near(everything, run=_LONG_RUN)
    yield name, Near(everything, fraction=0.02)
    groups = [
        Near(((array, tuple(group)),), fraction=0.95)
        for array, points in everything
        for _, group in groupby(sorted(points, key=_magnitude), _magnitude)
    ]
    if len(groups) > 1:
        yield from ((name, group) for group in groups[:: -(-len(groups) // _MOST_GROUPS)])


def _magnitude(value: Number) -> int:
    return round(frexp(value)[1] / _ORDERS_IN_A_GROUP) if isfinite(value) else 1 << 20


def _scalar_sets(
    scalars: list[Parameter], problem: Problem, boundaries: Landmarks
) -> Iterator[tuple[tuple[str, Number], ...]]:
    floats = [parameter for parameter in scalars if parameter.type.is_float]
    sets = [
        [(p, (problem.scalars[p.name] or 1) * factor) for p in floats] for factor in (-1, 0, 1000)
    ]
    for step in (0, 1, -1):
        sets += [
            [(p, point + step * (abs(point) / 2 or 1) if p.type.is_float else int(point) + step)]
            for p in scalars
            for point in filter(isfinite, boundaries.get(p.name, ()))
        ]
    seen = set()
    for pairs in sets:
        try:
            values = tuple((p.name, convert(p, value)) for p, value in pairs)
        except ConfigError:
            continue
        if values not in seen and any(problem.scalars[name] != value for name, value in values):
            seen.add(values)
            yield values


def names_in_config(spec: KernelSpec) -> set[str]:
    """The scalars on which the launch, the arrays or the macros depend."""
    launch = spec.launch
    texts = [*launch.block, *(launch.threads or launch.grid or ()), launch.shared_bytes]
    texts += [text for array in spec.arrays.values() for text in array.extents]
    names = behind(set().union(*map(names_in, texts)), spec.derived)
    return names | names_bearing_on_settings(spec) if spec.macros else names
