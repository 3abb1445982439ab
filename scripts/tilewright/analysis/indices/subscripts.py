"""Recovers the subscripts of a flat index whose strides are sizes.

    (z * N + y + 1) * N + x - 1     is     [z][y + 1][x - 1], at the strides N * N, N and 1

The sum of subscripts times strides is always the index. Whether a subscript stays within its row is
another question, for whoever needs that.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from tilewright.analysis.indices.polynomial import ONE, Polynomial

Strides = tuple[Polynomial, ...]  # falling, and the last is 1


def steps_in(indices: Iterable[Polynomial]) -> list[Polynomial]:
    """How far each counter moves an index, wherever sizes alone decide that."""
    steps = (index.stride(atom) for index in indices for atom in index.moving)
    return [step for step in dict.fromkeys(steps) if not step.moving]


def strides_of(indices: Iterable[Polynomial]) -> Strides:
    """Constant factors stay in the subscripts, so that those have integer coefficients."""
    indices = [index for index in indices if index.has_sizes]
    steps = [step for step in steps_in(indices) if step.terms]
    monomials = _falling(frozenset(Polynomial.of(m) for step in steps for m in step.terms))
    if all(len(step.products()) == 1 for step in steps):
        return monomials
    if any(abs(step.leading[1]) != step.content for step in steps):
        return monomials
    # A pitch such as `W + 2` is one stride, unless it gets in the way of another.
    whole = _falling(frozenset(step // step.leading[1] for step in steps))
    found = (one for index in indices for one in subscripts(index, whole))
    return monomials if any(one.stride(a).has_sizes for one in found for a in one.moving) else whole


@lru_cache(maxsize=256)
def _falling(strides: frozenset[Polynomial]) -> Strides:
    def rank(stride: Polynomial) -> tuple[int, int, str]:
        return -stride.degree, -abs(stride.example), stride.text()

    return *sorted(strides, key=rank), ONE


def subscripts(index: Polynomial, strides: Sequence[Polynomial]) -> tuple[Polynomial, ...]:
    found = []
    for stride in strides[:-1]:
        subscript, index = index.divided(stride)
        found.append(subscript)
    return *found, index


def flattened(subscripts: Sequence[Polynomial], strides: Sequence[Polynomial]) -> Polynomial:
    return sum(
        (one * stride for one, stride in zip(subscripts, strides, strict=True)), Polynomial()
    )
