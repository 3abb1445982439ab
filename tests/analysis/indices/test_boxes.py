"""Boxes against the indices that the loops really make."""

import random
from itertools import product

import pytest
from tilewright.analysis.dependence import is_one_to_one
from tilewright.analysis.indices.boxes import box_of
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir import Scalar, Var

X, Y, K = (Var(name, Scalar.I32) for name in "xyk")


def at(form, point):
    return form.constant + sum(c * point[counter] for counter, c in form.terms.items())


def points(trips):
    return [dict(zip(trips, row, strict=True)) for row in product(*map(range, trips.values()))]


def elements(box):
    steps = (range(0, d.stride * d.extent, d.stride) for d in box.dimensions)
    return sorted(box.corner + sum(row) for row in product(*steps))


def test_every_index_has_a_place_in_the_box_that_holds_its_element():
    for seed in range(400):
        rng = random.Random(seed)
        trips = {counter: rng.randint(1, 5) for counter in (X, Y, K)}
        strides = [1, 1, -1, 2, 3, 4, 5, 20, -20, 64]
        indices = [
            Polynomial(
                {c: rng.choice(strides) for c in rng.sample([X, Y, K], rng.randint(0, 3))},
                rng.choice([0, 1, -1, 3, 20, -21, 130]),
            )
            for _ in range(rng.randint(1, 3))
        ]
        box = box_of(indices, trips)
        for (index, own), point in product(
            zip(indices, box.coordinates, strict=True), points(trips)
        ):
            place = [(at(form, point), d) for form, d in zip(own, box.dimensions, strict=True)]
            assert all(0 <= digit < d.extent for digit, d in place), seed
            assert box.corner + sum(digit * d.stride for digit, d in place) == at(index, point)


@pytest.mark.parametrize(
    "indices",
    [
        [Polynomial({Y: 100, X: 1}, 7)],
        [Polynomial({Y: 100, X: 1, K: 1})],
        [Polynomial({Y: -100, X: -1}, 999)],
        [Polynomial({X: 4}, component) for component in range(3)],
        [Polynomial({Y: 100, X: 1}, 100 * dy + dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)],
    ],
    ids=["tile", "window", "backwards", "components", "stencil"],
)
def test_the_box_of_a_regular_pattern_holds_nothing_else(indices):
    trips = {X: 8, Y: 4, K: 3}
    touched = {at(index, point) for index in indices for point in points(trips)}
    assert elements(box_of(indices, trips)) == sorted(touched)


def test_digits_that_are_called_one_to_one_never_give_a_sum_twice():
    rng, accepted = random.Random(0), 0
    for _ in range(500):
        digits = [(rng.randint(-12, 12), rng.randint(1, 4)) for _ in range(3)]
        if is_one_to_one(digits):
            sums = [sum(row) for row in product(*([s * d for d in range(n)] for s, n in digits))]
            assert len(set(sums)) == len(sums), digits
            accepted += 1
    assert accepted > 100
