"""The part of an array that some loops touch, as a box.

Strides alone give the box its dimensions, so a flattened index needs no shape. Loops whose steps
overlap, as in `x + j`, share a dimension; constant offsets, as in a stencil, widen one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir import Expr


@dataclass(frozen=True)
class Dimension:
    stride: int  # in the array
    extent: int
    counters: tuple[Expr, ...]


@dataclass(frozen=True)
class Box:
    dimensions: tuple[Dimension, ...]  # by rising stride
    corner: int  # the index of the first element, without the outer loops' part
    coordinates: tuple[tuple[Polynomial, ...], ...]  # for each index, its place in each dimension

    @property
    def size(self) -> int:
        return prod(dimension.extent for dimension in self.dimensions)

    def rows(self) -> tuple[int, int, int]:
        """The box as runs of adjacent elements: their length, their number, and their pitch."""
        run = 1
        for dimension in self.dimensions:
            if dimension.stride > run:
                return run, max(self.size // run, 1), dimension.stride
            run = max(run, run + dimension.stride * (dimension.extent - 1))
        return run, 1, run


def box_of(
    indices: Sequence[Polynomial], trips: Mapping[Expr, int], outer: Sequence[int] = ()
) -> Box:
    """`indices` have only terms in the counters of `trips`, and a constant.

    `outer` are the strides of the loops outside, along which a stencil may reach too.
    """
    origin = sorted(index.constant for index in indices)[len(indices) // 2]
    plain = [Polynomial(index.terms) for index in indices]
    inner = _grouped(plain, [{}] * len(plain), trips, join_adjacent=True)[0]
    reach = max(abs(index.constant - origin) for index in indices)
    rows = [d.stride for d in inner] + [
        stride
        for stride in outer
        if stride <= reach and not any(d.stride <= stride <= d.stride * d.extent for d in inner)
    ]
    offsets = [_digits(index.constant - origin, rows) for index in indices]
    dimensions, places = _grouped(plain, offsets, trips, join_adjacent=False)
    lows = [min(_span(own[n], trips)[0] for own in places) for n in range(len(dimensions))]
    corner = origin + sum(low * d.stride for low, d in zip(lows, dimensions, strict=True))
    coordinates = [tuple(c - low for c, low in zip(own, lows, strict=True)) for own in places]
    return Box(tuple(dimensions), corner, tuple(coordinates))


def _digits(offset: int, strides: Sequence[int]) -> dict[int, int]:
    """`offset` as the nearest whole steps of each stride, and a remainder at stride 1."""
    digits = {}
    for stride in sorted({*strides, 1}, reverse=True):
        steps = (abs(offset) + (stride - 1) // 2) // stride * (1 if offset > 0 else -1)
        if abs(offset) < stride <= 16:
            steps = 0  # the components of one element
        if steps:
            digits[stride] = steps
        offset -= steps * stride
    return digits


def _span(form: Polynomial, trips: Mapping[Expr, int]) -> tuple[int, int]:
    ends = [c * (trips[counter] - 1) for counter, c in form.terms.items()]
    below, above = sum(e for e in ends if e < 0), sum(e for e in ends if e > 0)
    return form.constant + below, form.constant + above


def _grouped(
    indices: Sequence[Polynomial],
    offsets: Sequence[Mapping[int, int]],
    trips: Mapping[Expr, int],
    *,
    join_adjacent: bool,
) -> tuple[list[Dimension], list[list[Polynomial]]]:
    strides = {abs(c) for index in indices for c in index.terms.values()}
    dimensions: list[Dimension] = []
    places: list[list[Polynomial]] = [[] for _ in indices]
    for stride in sorted(strides.union(*offsets)):
        last = dimensions[-1] if dimensions else None
        if (
            last
            and stride % last.stride == 0
            and stride < last.stride * last.extent + join_adjacent
        ):
            unit = dimensions.pop().stride
        else:
            unit = stride
            places = [[*own, Polynomial()] for own in places]
        for own, index, offset in zip(places, indices, offsets, strict=True):
            terms = {counter: c // unit for counter, c in index.terms.items() if abs(c) == stride}
            own[-1] += Polynomial(terms, offset.get(stride, 0) * stride // unit)
        spans = [_span(own[-1], trips) for own in places]
        extent = max(high for _, high in spans) - min(low for low, _ in spans) + 1
        counters = dict.fromkeys(counter for own in places for counter in own[-1].terms)
        dimensions.append(Dimension(unit, extent, tuple(counters)))
    return dimensions, places
