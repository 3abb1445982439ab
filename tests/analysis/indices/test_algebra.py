"""The index algebra against plain arithmetic, on seeded draws."""

import random
from itertools import product
from math import prod

import pytest
from tilewright.analysis.indices.assumptions import (
    assume,
    assume_room,
    cached,
    condensed,
    recording,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polyhedra import distances, domain, footprint
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial
from tilewright.analysis.indices.subscripts import flattened, strides_of, subscripts
from tilewright.ir import Binary, Const, For, Scalar, Size, Var
from tilewright.problem.expressions import is_within

I32 = Scalar.I32
ROWS, COLUMNS = (Size(name, I32, (0, I32.limits[1]), 100, 10_000) for name in "HW")
ROW, COLUMN = Var("y", I32), Var("x", I32)
H, W, Y, X = map(Polynomial.of, (ROWS, COLUMNS, ROW, COLUMN))
INSIDE = Facts().inside(For(ROW, ROWS, ())).inside(For(COLUMN, COLUMNS, ()))
POINTS = [
    {ROWS: h, COLUMNS: w, ROW: y, COLUMN: x}
    for h, w in product((1, 2, 3, 9, 40), repeat=2)
    for y, x in product({0, h // 2, h - 1}, {0, w // 2, w - 1})
]


def value(form, point):
    return sum(c * prod(point[atom] for atom in atoms) for atoms, c in form.products())


def drawn(rng, terms=(ONE, H, W, Y, X, H * W, Y * W, X * H)):
    return sum((term * rng.choice([-2, -1, 1, 1, 2]) for term in rng.sample(terms, 4)), ZERO)


def test_products_and_quotients_are_exact():
    rng = random.Random(0)
    for _ in range(200):
        left, right, point = drawn(rng), drawn(rng), rng.choice(POINTS)
        assert value(left * right, point) == value(left, point) * value(right, point)
        quotient, rest = left.divided(right)
        assert quotient * right + rest == left


@pytest.mark.parametrize(
    ("index", "want"),
    [
        ((Y + 1) * W + X - 1, (Y + 1, X - 1)),
        ((Y + 1) * (W + 2) + X + 1, (Y + 1, X + 1)),
        ((Y * W + X) * 3 + 2, (Y * 3, X * 3 + 2)),
        ((Y * H + 7) * W + X * H * W, (Y + X, W * 7)),
    ],
)
def test_subscripts_are_recovered(index, want):
    strides = strides_of([index])
    assert subscripts(index, strides) == want
    assert flattened(want, strides) == index


def test_what_is_proved_holds_at_every_point():
    rng = random.Random(1)
    proved = [form for form in (drawn(rng) for _ in range(1500)) if INSIDE.holds(form)]
    assert sum(min(form.terms.values()) < 0 for form in proved) > 50
    assert all(value(form, point) >= 0 for form in proved for point in POINTS)


def test_a_flat_index_is_proved_to_end_at_its_array_s_last_element():
    assert INSIDE.holds(H * W - 1 - (Y * W + X))
    assert not INSIDE.holds(H * W - 2 - (Y * W + X))


def test_a_magnitude_bounds_its_form():
    rng = random.Random(2)
    for form in (drawn(rng) for _ in range(200)):
        bound = INSIDE.magnitude(form)
        assert all(abs(value(form, point)) <= value(bound, point) for point in POINTS)


def test_an_index_that_large_sizes_would_wrap_is_guarded():
    index = Binary("+", Binary("*", ROW, COLUMNS), COLUMN)
    facts = Facts().inside(For(ROW, ROWS, ())).inside(For(COLUMN, COLUMNS, ()))
    with recording() as assumed:
        assert facts.polynomial(index) == Y * W + X
    limits = [one.text() for one in condensed(assumed)]
    for side, is_admitted in [(46_000, True), (46_341, False)]:
        assert all(is_within(limit, {"H": side, "W": side}) for limit in limits) == is_admitted


def test_a_hash_is_not_assumed_to_fit():
    hashed = Binary("*", COLUMN, Const(1_103_515, I32))
    assert INSIDE.polynomial(hashed) == Polynomial.of(hashed)


def test_condensed_assumptions_imply_all_that_were_made():
    rng = random.Random(3)
    with recording() as assumed:
        for _ in range(20):
            assume_room(H * W + H * rng.randrange(99) + W * rng.randrange(99), I32)
            assume(W - rng.randrange(50))
    few = condensed(assumed)
    assert len(few) == 2
    for h, w in product([0, 1, 48, 49, 46_200, 46_300, 10**7, 2 * 10**7, 2**31 - 1], repeat=2):
        if all(is_within(one.text(), {"H": h, "W": w}) for one in few):
            assert all(value(one.value, {ROWS: h, COLUMNS: w}) <= one.most for one in assumed)


def test_what_fails_where_the_kernel_is_tuned_is_not_assumed():
    with recording() as assumed:
        assert not assume(W - 101)
    assert not assumed


def test_a_cached_proof_assumes_again():
    proof = cached(1)(lambda least: assume(W - least))
    for _ in range(2):
        with recording() as assumed:
            proof(8)
        assert [one.text() for one in assumed] == ["8 <= W"]


def test_footprints_and_distances_are_in_terms_of_the_sizes():
    relations = domain([X], INSIDE)
    assert footprint(X * 2 + 3, relations) == (ONE * 3, W * 2 + 1)
    assert distances(X - Y, [*relations, X - Y - 1, Y - X + 3]) == (1, 3)
    assert distances(X, [*relations, X - W]) is None
