import itertools
import random

import pytest
from tilewright.diagnostics import ConfigError
from tilewright.problem import spaces
from tilewright.problem.spaces import build_space


def points(parameters, *constraints, **names):
    columns = build_space(parameters, constraints, names)
    assert list(columns) == list(parameters)
    return sorted(zip(*(column.tolist() for column in columns.values()), strict=True))


def c_divide(a, b):
    return int(a / b)


CONDITIONS = {
    "a * b <= 12": lambda a, b, c, d: a * b <= 12,
    "c && a / c >= 0": lambda a, b, c, d: c and c_divide(a, c) >= 0,
    "!d || b % d == -1 || b > d": lambda a, b, c, d: not d or b - c_divide(b, d) * d == -1 or b > d,
    "a % b == 0": lambda a, b, c, d: b and a % b == 0,
    "(a < 0 ? -a : c) != d": lambda a, b, c, d: (-a if a < 0 else c) != d,
    "a & 1 == 1": lambda a, b, c, d: a & 1,
    "max(a, b, d) - abs(c) < 7.5": lambda a, b, c, d: max(a, b, d) - abs(c) < 7.5,
    "a * 100 * d * 100 > -900000": lambda a, b, c, d: a * d > -90,
}


@pytest.mark.parametrize("seed", range(20))
def test_equals_a_filtered_product(seed, monkeypatch):
    monkeypatch.setattr(spaces, "_CHUNK", 16)
    draw = random.Random(seed)
    parameters = {name: draw.sample(range(-9, 14), 7) for name in "abcd"}
    chosen = draw.sample(sorted(CONDITIONS), 3)
    product = itertools.product(*parameters.values())
    expected = [point for point in product if all(CONDITIONS[text](*point) for text in chosen)]
    assert points(parameters, *chosen) == sorted(expected)


def test_ranges_depend_on_earlier_parameters_and_repeat_no_value():
    parameters = {"T": ["range(2, N, 2)"], "U": [2, "T", "range(T, 0, -3)"], "V": ["U * 100"]}
    expected = {(t, u, u * 100) for t in (2, 4, 6) for u in (2, t, *range(t, 0, -3))}
    assert points(parameters, "V > 100", N=7) == sorted(p for p in expected if p[2] > 100)


def test_text_and_reals_stay_as_they_are():
    parameters = {"TYPE": ["float", "unsigned int", "1.0f"], "X": [0.5, "1.5"]}
    assert points(parameters, 'TYPE == "float" || X > 1') == [
        ("1.0f", 1.5),
        ("float", 0.5),
        ("float", 1.5),
        ("unsigned int", 1.5),
    ]


def test_the_first_point_has_the_first_values():
    columns = build_space({"A": [4, 2], "B": ["A", 1], "C": [9, 3]}, ["C > B"], {})
    assert [column[0] for column in columns.values()] == [4, 4, 9]


@pytest.mark.parametrize(
    ("parameters", "constraints", "message"),
    [
        ({"A": [1, 2], "B": [1, 2]}, ["A < B", "A + B > 3", "A > 0"], "empty.*`A \\+ B > 3`"),
        ({"A": [1]}, ["N > 5"], "empty.*`N > 5`"),
        ({"A": [1], "B": ["range(A, 1)"]}, [], "empty.*`B` has no value"),
        ({"TILE": [1]}, ["TIEL > 0"], "Did you mean `TILE`"),
        ({"A": ["B + 1"], "B": [1]}, [], "not a scalar or a parameter before `A`"),
        ({"A": [1]}, ["A = 1"], "`=` is unexpected"),
        ({"A": [1]}, ["__import__('os')"], "not an expression"),
        ({"A": ["float"]}, ["A > 1"], "text as a number"),
        ({"A": [2**40]}, ["A * A > 0"], "overflows"),
        ({"A": ["range(0, 9, 0)"]}, [], "step of 0"),
        ({"A": ["range(1 << 40)"]}, [], "too many values"),
        ({"A": ["range(99999)"], "B": ["range(99999)"]}, [], "too large once `B`"),
    ],
)
def test_a_mistake_is_named(parameters, constraints, message):
    with pytest.raises(ConfigError, match=message):
        build_space(parameters, constraints, {"N": 4})
