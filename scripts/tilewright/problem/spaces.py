"""Builds every setting of a kernel's `parameters` that meets its `constraints`.

Parameters join one at a time, in the order that lets constraints prune soonest, so the raw product
is never held. A value is a number, an expression or a `range(start, end, step)` of scalars and
earlier parameters, or else plain text such as `float`.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilewright.diagnostics import ConfigError
from tilewright.problem.constraints import readings_of
from tilewright.problem.expressions import evaluate_columns, nearest
from tilewright.problem.syntax import Node, Number, names_of, parse, parse_range

MAX_POINTS = 20_000_000  # kept at any step
MAX_TESTED = 500_000_000  # at any step
MAX_PARAMETERS = 200
MAX_CONSTRAINTS = 1_000
MAX_CELLS = 400_000_000  # points times parameters
MAX_VALUES = 100_000  # of one range
MAX_LISTED = 1_000_000  # values of one parameter, and of all, as they are listed
_CHUNK = 1 << 16  # points, so that temporaries stay in cache
_DEPENDENT_ROWS = 1 << 10
_TYPICAL_RANGE = 8  # a guess at a dependent range's length, to order the parameters

Column = NDArray[Any]
Columns = dict[str, Column]


@dataclass(frozen=True)
class _Formula:
    text: str
    nodes: tuple[Node, ...]  # an expression, a constraint's readings, or a range's three bounds

    @cached_property
    def names(self) -> set[str]:
        return {name for node in self.nodes for name in names_of(node)}


@dataclass(frozen=True)
class _Parameter:
    name: str
    fixed: Column
    dependent: tuple[_Formula, ...]
    starts_fixed: bool  # The first value given is the first of the space.

    @cached_property
    def needs(self) -> set[str]:
        return {name for formula in self.dependent for name in formula.names}


def build_space(
    parameters: Mapping[str, Sequence[int | float | str]],
    constraints: Sequence[str],
    names: Mapping[str, int | float],
) -> Columns:
    """A column for each parameter and a row for each point, in an order that is always the same.

    Integers come in the narrowest type that holds them, and text as objects: use `tolist`.
    A point at which a constraint divides by zero does not meet it.
    """
    scalars = {name: value for name, value in names.items() if name not in parameters}
    read: dict[str, _Parameter] = {}
    listed = 0
    if len(parameters) > MAX_PARAMETERS or len(constraints) > MAX_CONSTRAINTS:
        limits = f"{MAX_PARAMETERS} parameters and {MAX_CONSTRAINTS:,} constraints"
        raise ConfigError(f"the space is too large: the limits are {limits}")
    for name in parameters:
        read[name] = _read_parameter(name, parameters, set(read), scalars)
        if (listed := listed + len(read[name].fixed)) > MAX_LISTED:
            raise _too_many_values(name)
    waiting = [_Formula(text, readings_of(text)) for text in constraints]
    for constraint in waiting:
        _check_names(constraint, {*parameters, *scalars}, "a parameter or a scalar")
        if constraint.names <= scalars.keys() and not _holds(constraint, scalars):
            raise _emptied_by(constraint)
    columns: Columns = {}
    for parameter in _joining_order(read, waiting):
        known = {*columns, parameter.name, *scalars}
        due = [constraint for constraint in waiting if constraint.names <= known]
        waiting = [constraint for constraint in waiting if not constraint.names <= known]
        columns = _join(columns, parameter, due, scalars)
    return {name: columns[name] for name in parameters}


def _read_parameter(
    name: str,
    parameters: Mapping[str, Sequence[int | float | str]],
    earlier: set[str],
    scalars: Mapping[str, Number],
) -> _Parameter:
    fixed: dict[Number | str, None] = {}
    dependent, known, room = [], {*earlier, *scalars}, MAX_LISTED
    for value in dict.fromkeys(parameters[name]):
        formula = (
            _formula(value, parameters.keys(), scalars.keys()) if isinstance(value, str) else None
        )
        if formula is None:
            fixed[value] = None
            continue
        _check_names(formula, known, f"a scalar or a parameter before `{name}`")
        if formula.names & earlier:
            dependent.append(formula)
        else:
            if (part := _values(formula, scalars, 1, room)) is None:
                raise _too_many_values(name)
            fixed |= dict.fromkeys(part[1].tolist())
            room -= len(part[1])
    if any(isinstance(value, int) and not -(2**63) <= value < 2**63 for value in fixed):
        raise ConfigError(f"a value of parameter `{name}` overflows 64 bits")
    starts_fixed = not dependent or dependent[0].text != parameters[name][0]
    textual = any(isinstance(value, str) for value in fixed)
    if textual and dependent:
        raise ConfigError(f"parameter `{name}` mixes text with `{dependent[0].text}`")
    column = np.array(list(fixed), dtype=object if textual else None if fixed else np.int64)
    return _Parameter(name, column, tuple(dependent), starts_fixed)


def _formula(text: str, parameters: Set[str], scalars: Set[str]) -> _Formula | None:
    """None for plain text: what is no expression, or names only things that we don't know."""
    if bounds := parse_range(text):
        return _Formula(text, bounds)
    try:
        formula = _Formula(text, (parse(text, conditions=True),))
    except ConfigError:
        return None
    if formula.names & parameters:
        return formula
    return formula if formula.names <= scalars and not {'"', "'"} & set(text) else None


def _check_names(formula: _Formula, known: set[str], kind: str) -> None:
    for name in sorted(formula.names - known):
        cause = f"`{formula.text}` uses `{name}`, which is not {kind}"
        raise ConfigError(cause, hint=nearest(name, sorted(known)))


def _joining_order(
    parameters: Mapping[str, _Parameter], constraints: Sequence[_Formula]
) -> list[_Parameter]:
    """Each time, the parameters that the cheapest open constraint still lacks."""
    order: dict[str, _Parameter] = {}

    def needed_by(constraint: _Formula) -> list[_Parameter]:
        wanted = set(constraint.names)
        for name in reversed(list(parameters)):
            if name in wanted:
                wanted |= parameters[name].needs
        return [one for name, one in parameters.items() if name in wanted]

    def growth(group: list[_Parameter]) -> int:
        return prod(len(one.fixed) + _TYPICAL_RANGE * len(one.dependent) for one in group)

    needs = [needed_by(constraint) for constraint in constraints]
    while needs := [
        group for it in needs if (group := [one for one in it if one.name not in order])
    ]:
        order |= {one.name: one for one in min(needs, key=growth)}
    return list((order | dict(parameters)).values())


def _join(
    columns: Columns, parameter: _Parameter, due: Sequence[_Formula], scalars: Mapping[str, Number]
) -> Columns:
    used = {name for constraint in due for name in constraint.names} & columns.keys()
    kept: list[tuple[Column, Column]] = []
    most = min(MAX_POINTS, MAX_CELLS // (len(columns) + 1))
    furthest, count, tested = -1, 0, 0  # `furthest` is the last constraint that any point reached
    for rows, values in _extensions(columns, parameter, scalars):
        tested += len(rows)
        chunk = {name: columns[name][rows] for name in used} | {parameter.name: values}
        for index, constraint in enumerate(due):
            if not len(rows):
                break
            furthest = max(furthest, index)
            holds = np.broadcast_to(_holds(constraint, {**scalars, **chunk}), rows.shape)
            rows, chunk = rows[holds], {name: column[holds] for name, column in chunk.items()}
        kept.append((rows.astype(np.int32), _narrowed(chunk[parameter.name])))
        if (count := count + len(rows)) > most or tested > MAX_TESTED:
            raise _too_large(parameter)
    if not tested:
        raise ConfigError(f"the space is empty: parameter `{parameter.name}` has no value")
    if not count:
        raise _emptied_by(due[furthest])
    rows, values = (np.concatenate(parts) for parts in zip(*kept, strict=True))
    return {name: column[rows] for name, column in columns.items()} | {parameter.name: values}


def _extensions(
    columns: Columns, parameter: _Parameter, scalars: Mapping[str, Number]
) -> Iterator[tuple[Column, Column]]:
    """Chunks of (a row so far, a value of the new parameter)."""
    size, fixed = len(next(iter(columns.values()), [0])), parameter.fixed
    if size * len(fixed) > MAX_TESTED:
        raise _too_large(parameter)
    step = max(_CHUNK // max(len(fixed), 1), 1)
    step = min(step, _DEPENDENT_ROWS) if parameter.dependent else step
    first = 0
    while first < size:
        count = min(step, size - first)
        rows, values = np.repeat(np.arange(count), len(fixed)), np.tile(fixed, count)
        if parameter.dependent:
            needed = parameter.needs & columns.keys()
            known = {**scalars, **{name: columns[name][first : first + count] for name in needed}}
            if (parts := _dependent_values(parameter, known, count)) is None:
                step = count // 2
                continue
            parts.insert(0 if parameter.starts_fixed else len(parts), (rows, values))
            rows, values = _distinct(*(np.concatenate(part) for part in zip(*parts, strict=True)))
        yield rows + first, values
        first += count


def _dependent_values(
    parameter: _Parameter, known: Mapping[str, object], count: int
) -> list[tuple[Column, Column]] | None:
    """None if they are too many to hold at once for so many rows."""
    parts, room = [], MAX_LISTED
    for formula in parameter.dependent:
        if (part := _values(formula, known, count, room)) is None:
            if count == 1:
                raise _too_many_values(parameter.name)
            return None
        parts.append(part)
        room -= len(part[0])
    return parts


def _values(
    formula: _Formula, known: Mapping[str, object], count: int, room: int
) -> tuple[Column, Column] | None:
    """The (row, value) pairs that a formula gives for `count` rows; None if more than `room`."""
    found = [evaluate_columns(node, formula.text, known) for node in formula.nodes]
    if not all(defined.all() for _, defined in found):
        raise ConfigError(f"`{formula.text}` divides by zero, or shifts out of range")
    results = [np.broadcast_to(values, count) for values, _ in found]
    if len(results) == 1:
        return (np.arange(count), results[0]) if count <= room else None
    if any(((bound % 1 != 0) | (abs(bound) > 2**61)).any() for bound in results):
        raise ConfigError(f"`{formula.text}` needs whole numbers below 2^61")
    start, end, step = (bound.astype(np.int64) for bound in results)
    if not step.all():
        raise ConfigError(f"`{formula.text}` has a step of 0")
    lengths = np.maximum(-((start - end) // step), 0)
    if lengths.max() > MAX_VALUES:
        raise ConfigError(f"`{formula.text}` has too many values: the limit is {MAX_VALUES:,}")
    if lengths.sum() > room:
        return None
    rows = np.repeat(np.arange(count), lengths)
    place = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    return rows, start[rows] + place * step[rows]


def _distinct(rows: Column, values: Column) -> tuple[Column, Column]:
    """By row, and within a row in the order given."""
    order = np.lexsort((values, rows))
    rows, values = rows[order], values[order]
    fresh = np.ones(len(rows), dtype=bool)
    fresh[1:] = (rows[1:] != rows[:-1]) | (values[1:] != values[:-1])
    kept = np.flatnonzero(fresh)
    kept = kept[np.lexsort((order[kept], rows[kept]))]
    return rows[kept], values[kept]


def _holds(constraint: _Formula, known: Mapping[str, object]) -> Column:
    found = (evaluate_columns(node, constraint.text, known) for node in constraint.nodes)
    readings: list[Column] = [(values != 0) & defined for values, defined in found]
    if any((other != readings[0]).any() for other in readings[1:]):
        raise ConfigError(
            f"`{constraint.text}` means one thing in C and another in Python",
            hint="Beside a comparison, `&`, `|` and `^` need brackets, as in `(A & 1) == 0`.",
        )
    return readings[0]


def _narrowed(values: Column) -> Column:
    if values.dtype.kind not in "bi":
        return values
    largest = max(int(values.max(initial=0)), -1 - int(values.min(initial=0)))
    return values.astype(np.min_scalar_type(-1 - largest))


def _emptied_by(constraint: _Formula) -> ConfigError:
    cause = f"the space is empty: no point that is left meets the constraint `{constraint.text}`"
    return ConfigError(cause)


def _too_many_values(name: str) -> ConfigError:
    cause = f"with `{name}`, the parameters list more values than the limit of {MAX_LISTED:,}"
    return ConfigError(cause, hint="Give fewer values, or larger steps.")


def _too_large(parameter: _Parameter) -> ConfigError:
    limits = f"the limits are {MAX_POINTS:,} points kept and {MAX_TESTED:,} tested"
    limits += f", and {MAX_CELLS:,} values in all"
    cause = f"the space is too large once `{parameter.name}` joins it: {limits}"
    return ConfigError(cause, hint="Give fewer values, or more constraints.")
