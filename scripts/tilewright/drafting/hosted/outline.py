"""Outlines a kernel's entry from its launch in the host code."""

from collections.abc import Collection, Iterator
from itertools import dropwhile

import numpy as np

from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.drafting.hosted.arrays import Arrays
from tilewright.drafting.hosted.formulas import Formulas
from tilewright.drafting.hosted.sizes import Sizes, rounded_up
from tilewright.drafting.indices import Indices
from tilewright.drafting.outline import Outline
from tilewright.frontend.host.terms import Term, apply, is_term, value_of
from tilewright.ir import Scalar


def outline_of(sizes: Sizes, indices: Indices, declared: Collection[str]) -> Outline:
    """The arrays in `declared` have their shapes from their declarations."""
    formulas = Formulas(sizes.arguments, sizes.examples, [p.name for p in sizes.kernel.parameters])

    def is_idle(axis: int) -> bool:
        return formulas.of(sizes.grid[axis]) == formulas.of(sizes.block[axis]) == ONE

    axes = range(next(dropwhile(is_idle, (2, 1)), 0) + 1)
    threads = [_threads(sizes, formulas, axis) for axis in axes]
    unit, counts = "threads", [formulas.spelt(it) for it in threads if it is not None]
    if None in threads:
        unit, counts = "grid", [formulas.text(_blocks(sizes, formulas, axis)) for axis in axes]
    block = [formulas.text(sizes.block[axis]) for axis in axes]
    shared_bytes = formulas.text(_shared_bytes(sizes))
    arrays = Arrays(sizes, formulas, indices, declared).outlines()
    arguments = formulas.of_arguments() | dict(_floats(sizes))
    scalars = {name: str(value) for name, value in formulas.inputs.items()} | arguments
    return Outline(unit, counts, block, arrays, scalars, shared_bytes, sizes.launch.position)


def _threads(sizes: Sizes, formulas: Formulas, axis: int) -> Polynomial | None:
    """A count that is rounded up to just the host's blocks."""
    blocks, width = formulas.of(sizes.grid[axis]), formulas.of(sizes.block[axis])
    quotient, own = formulas.compound(blocks), None
    if quotient and quotient.operator == "/" and quotient.right == width:
        count = quotient.left + width * (blocks.constant - 1) + 1
        # `n / 256` rounds down, and `threads: [n - 255]` would only puzzle.
        own = (
            count
            if blocks.constant or len(count.products()) <= len(quotient.left.products())
            else None
        )
    unit, guarded = sizes.guarded(axis)
    if unit == "threads" and guarded is not None:
        is_alike = sizes.value(rounded_up(guarded, sizes.block[axis])) == blocks.example
        if is_alike and (own is None or own.example == sizes.value(guarded)):
            return formulas.of(guarded)
    return own or (width if blocks == ONE and axis else None)


def _blocks(sizes: Sizes, formulas: Formulas, axis: int) -> Term | None:
    """The kernel's own names are preferred, as the host may pass one value for several."""
    unit, count = sizes.guarded(axis)
    guarded = rounded_up(count, sizes.block[axis]) if unit == "threads" else count
    given = sizes.grid[axis]
    is_better = unit == "blocks" or not formulas.of(given).terms
    return guarded if is_better and sizes.value(guarded) == sizes.value(given) else given


def _shared_bytes(sizes: Sizes) -> Term | None:
    given = sizes.launch.shared_bytes
    buffer = next((it for it in sizes.kernel.buffers if it.size is None), None)
    if buffer is None or (given is not None and not sizes.is_arbitrary(given)):
        return given if buffer else None
    return apply("*", sizes.whole_need(buffer.name), buffer.type.size)


def _floats(sizes: Sizes) -> Iterator[tuple[str, str]]:
    """With no more digits than the type holds."""
    for scalar in (p for p in sizes.kernel.parameters if p.type.is_float and not p.is_array):
        given = sizes.given(scalar)
        if is_term(given) and (value := value_of(given, sizes.examples)) is not None:
            with np.errstate(over="ignore"):
                held = np.float64(value) if scalar.type is Scalar.F64 else np.float32(value)
            yield scalar.name, str(held)
