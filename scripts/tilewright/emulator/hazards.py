"""Judges what a watched launch could not judge on its own data, by launching again.

| Hazard                                  | Harmless, as in      | A fault if                     |
|-----------------------------------------|----------------------|--------------------------------|
| Two stores in no order agree            | `*flag = 1`          | they differ on other data      |
| A plain read lies beside atomics        | a CAS loop's start   | the order changes an output    |
| Memory that nothing has written         | a tile's spare cells | other garbage changes an output|

A kernel without hazards runs once. Other data on which a kernel fails in another way prove nothing.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tilewright.emulator.abi import Report
from tilewright.emulator.faults import UNEQUAL_STORES, Kind, element_name
from tilewright.emulator.launches import ANY_WORK, Mark, Request, Result
from tilewright.emulator.memory import Array, allocate_copy, is_float, is_isolated, pattern_of
from tilewright.emulator.other_data import is_uniform, varied

_GARBAGE = (0xFF, 0x00, 0x7B, 0xFB)  # in any type: NaN or -1, zero, huge, and hugely negative
_UNDEFINED = (Kind.UNWRITTEN_SHARED, Kind.UNDEFINED_AT_SITE, Kind.UNWRITTEN_ALLOCATION)
_LEAST_WORK = 1_000_000
_WORK_PER_SECOND = 10_000_000  # far below what any machine does
_MOST_SITES_TRIED = 16
_ROUNDING = {2: 0.25, 4: 1e-2, 8: 1e-6}  # by a float's bytes: more than a sum's order can change


def confirm(request: Request, first: Result) -> None:
    """Raises `Fault`. `request` made `first`, but holds the arrays as they were before."""
    if request.build.is_program and first.outcome.work > request.schedule.work_limit:
        return  # It was stopped, so its results say nothing.
    if hazards := first.hazards(_UNDEFINED):  # These may be why `first` failed, if it did.
        _require_garbage_dropped(request, first, hazards)
    if first.outcome.fault:
        return
    if hazards := first.hazards(UNEQUAL_STORES):
        _require_equal_stores(_until(hazards, request), first, hazards)
    if hazards := first.hazards([Kind.READ_BESIDE_ATOMICS]):
        _require_any_order(_until(hazards, request), first, hazards[0])


def _require_equal_stores(request: Request, first: Result, hazards: list[Report]) -> None:
    sites = {hazard.code_offset for hazard in hazards}
    names = _variable(request, first)
    for wild in (False, True):
        for chosen in _choices(request, names):
            result = _again(_on_other_data(request, first, chosen, wild))
            if result.outcome.fault in UNEQUAL_STORES and result.outcome.code_offset in sites:
                raise request.fault(result.outcome, "; the values agree only on some data")
            met = {hazard.code_offset for hazard in result.hazards(UNEQUAL_STORES)}
            if chosen == names and not result.outcome.fault and met >= sites:
                break


def _require_any_order(request: Request, first: Result, hazard: Report) -> None:
    def compared(forward: Request) -> bool:
        one = _again(forward)
        if one.outcome.fault:
            return False
        ran = _blocks(forward, one)[::-1].copy()
        other = _again(_with(forward, ran, backward=not forward.schedule.backward))
        if other.outcome.fault and forward is request:
            raise request.fault(other.outcome, " when its threads run in reverse")
        if not other.outcome.fault and (place := _first_difference(one, other)):
            suffix = f", and `{place}` has another value when its threads run in reverse"
            raise request.fault(hazard, suffix)
        return not other.outcome.fault

    compared(request)
    # What atomics start from, such as the mark of an empty slot, is part of the algorithm.
    updated = {name for name, marks in first.all_marks.items() if Mark.ATOMIC in marks}
    names = [name for name in _variable(request, first) if name not in updated]
    for chosen in _choices(request, names):
        if compared(_on_other_data(request, first, chosen, wild=False)) and chosen == names:
            break


def _require_garbage_dropped(request: Request, first: Result, hazards: list[Report]) -> None:
    blocks = _blocks(request, first)
    # Only through atomics can one block change what another does.
    if not any(Mark.ATOMIC in marks for marks in first.all_marks.values()):
        blocks = blocks[first.saw_garbage]
    request = _with(request, blocks)

    def effect(site: int) -> str:
        results = (_again(replace(request, garbage=each, garbage_site=site)) for each in _GARBAGE)
        usual = next(results)
        return next(filter(None, (_change(request, usual, result) for result in results)), "")

    if of_all := effect(0):
        for hazard in hazards[:_MOST_SITES_TRIED] if len(hazards) > 1 else ():
            if of_one := effect(hazard.code_offset):
                raise request.fault(hazard, of_one)
        raise request.fault(hazards[0], of_all)


def _change(request: Request, one: Result, other: Result) -> str:
    """What other garbage has changed, as the end of a sentence."""
    ends = one.outcome, other.outcome
    if len({(end.fault, end.code_offset, end.detail) for end in ends}) > 1:
        fault = request.fault(next(end for end in ends if end.fault))
        return f", and with some values there it {fault}"
    changed = [name for name, digest in one.digests.items() if digest != other.digests[name]]
    return f", and the value reaches `{changed[0]}`" if changed else ""


def _again(request: Request) -> Result:
    def fresh(name: str, array: Array) -> Array:
        stays = name in request.read_only or pattern_of(array) is not None
        return array if stays and is_isolated(array) else allocate_copy(array)

    arrays = {name: fresh(name, array) for name, array in request.arrays.items()}
    schedule = replace(request.schedule, counted=False)
    return Result(replace(request, arguments={**request.arguments, **arrays}, schedule=schedule))


def _blocks(request: Request, result: Result) -> Array:
    """Those that ran, in their order."""
    if request.schedule.blocks is not None:
        return request.schedule.blocks[: result.blocks_run]
    places = np.arange(result.blocks_run, dtype=np.uint64)
    return np.uint64(request.launch.blocks - 1) - places if request.schedule.backward else places


def _with(request: Request, blocks: Array, **changes: Any) -> Request:
    # Garbage may keep a program's loop from ending.
    limit = request.schedule.work_limit if request.build.is_program else ANY_WORK
    schedule = replace(request.schedule, blocks=blocks, work_limit=limit, **changes)
    return replace(request, schedule=schedule)


def _until(hazards: list[Report], request: Request) -> Request:
    """Stops well after each of the hazards has come up. A program must run to its end."""
    if request.build.is_program:
        return request
    work = 2 * max(hazard.work_before for hazard in hazards) + _LEAST_WORK
    schedule = replace(request.schedule, work_limit=min(work, request.schedule.work_limit))
    return replace(request, schedule=schedule)


def _variable(request: Request, first: Result) -> list[str]:
    """The arguments that could hold anything else.

    Integer scalars shape the launch. Integers that the kernel updates and that were not all alike
    are the state of an algorithm, such as the levels of a breadth-first search.
    """

    def is_variable(name: str, value: Array | np.generic) -> bool:
        marks = first.all_marks.get(name, Mark.READ_FIRST)
        if not isinstance(value, np.ndarray):
            return is_float(value)
        is_read = Mark.READ_FIRST in marks and value.size > 0
        return is_read and (is_float(value) or Mark.WRITTEN not in marks or is_uniform(value))

    return [name for name, value in request.arguments.items() if is_variable(name, value)]


def _choices(request: Request, names: list[str]) -> Iterator[list[str]]:
    """All at once, and then fewer, in case some of them steer the kernel."""
    floats = [name for name in names if is_float(request.arguments[name])]
    choices = (names, floats, *([name] for name in names))
    return map(list, dict.fromkeys(tuple(chosen) for chosen in choices if chosen))


def _on_other_data(request: Request, first: Result, names: list[str], wild: bool) -> Request:
    random = np.random.default_rng(wild)
    other = {name: varied(request.arguments[name], random, wild=wild) for name in names}
    seconds = 0.5 + first.outcome.work / first.blocks_run / _WORK_PER_SECOND
    schedule = request.schedule
    schedule = replace(schedule, timeout_seconds=min(seconds, schedule.timeout_seconds))
    return replace(request, arguments={**request.arguments, **other}, schedule=schedule)


def _first_difference(one: Result, other: Result) -> str:
    written = one.all_marks
    for name, marks in other.all_marks.items():
        array = one.arrays[name]
        is_result = name in one.results and pattern_of(array) is None
        if Mark.WRITTEN in marks | written[name] and is_result:
            alike = _alike(array.reshape(-1), other.arrays[name].reshape(-1))
            if not alike.all():
                return element_name(name, array.shape, int(alike.argmin()))
    return ""


def _alike(one: Array, other: Array) -> Array:
    alike: Array = one == other
    if is_float(one):
        alike[~alike] = _within_rounding(one[~alike], other[~alike], equal_nan=True)
    elif one.dtype.kind == "u" and not alike.all():
        # Structs of mixed types and the targets of a CAS are held as words, which may be floats.
        for size in _ROUNDING:
            if size >= one.itemsize and one.nbytes % size == 0:
                left, right = one.view(f"f{size}"), other.view(f"f{size}")
                differs = one.view(f"u{size}") != other.view(f"u{size}")
                close = differs & (np.abs(left) >= np.finfo(left.dtype).smallest_normal)
                close[close] = _within_rounding(left[close], right[close], equal_nan=False)
                alike |= close.repeat(size // one.itemsize)
    return alike


def _within_rounding(one: Array, other: Array, *, equal_nan: bool) -> Array:
    with np.errstate(all="ignore"):
        left, right = one.astype(float), other.astype(float)
        scale = np.median(np.abs(left[finite])) if (finite := np.isfinite(left)).any() else 0
        rounding = _ROUNDING[one.itemsize]
        close: Array = np.isclose(left, right, rounding, rounding * scale, equal_nan=equal_nan)
    return close
