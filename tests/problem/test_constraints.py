import itertools

import pytest
from tilewright.diagnostics import ConfigError
from tilewright.problem.spaces import build_space

VALUES = {"a": [-7, -2, 0, 3, 8], "b": [-3, 0, 2, 4], "n": [1, 2, 6, 16], "kind": ["x", "y"]}


def points(text, values=VALUES):
    columns = build_space(values, [text], {})
    return set(zip(*(column.tolist() for column in columns.values()), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "4 <= a * n <= 48",
        "-2 <= a < n != 6 > b",
        "a == b == 0",
        "(a < b) == (b < n)",
        "not a == 3 and kind == 'x' or not not b > 2",
        "not a + 2 or not b in [0]",
        "b != 0 and a // b == -1",
        "a // 2.5 == -1 or n * 3 // 4 * 2 == 8",
        "n in (2, 16,) or a not in [-7, b - 1] and kind in {'y'} or a in []",
        "2**n % 3 == 1 and -b**2 < -4 or 2**b**2 == 16 or n * 2.0**-1 == 3",
        "a >= 0 and 2**a == 8",
        "(a or b) + (n and a) > 2",
        "(a if kind != 'y' else -b if b else 9) > min(n, 2, max(a, b))",
        "(a > 0) == True and True != False",
        "(n & (n - 1)) == 0",
        f"a in {list(range(0, 1500, 3))}",
    ],
    ids=lambda text: text[:24],
)
def test_python_has_its_own_meaning(text):
    product = itertools.product(*VALUES.values())
    assert points(text) == {p for p in product if eval(text, dict(zip(VALUES, p, strict=True)))}


def test_division_stays_that_of_c_beside_python():
    assert points("a / 2 == -3 and a % 2 == -1 && a // 2 == -4", {"a": [-7, -6, 7]}) == {(-7,)}


def test_true_and_false_as_values_are_truths_and_text():
    values = {"on": ["true", "false"]}
    for text in ("on", "on == True", "on != 0", "on == 'true'"):
        assert points(text, values) == {("true",)}
    assert points("not on", values) == {("false",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n & (n - 1) == 0", "one thing in C and another in Python"),
        ("2**a > 0", "negative power"),
        ("n**n**2 > 0", "overflows"),
        ("n in range(4)", "`range` is unexpected"),
        ("n in [1 2]", "`2` is unexpected"),
        ("n in [1, 2", "ends too early"),
        ("n in [1] == 1", "`==` is unexpected"),
        ("n not 1", "`1` is unexpected"),
        ("n if a", "ends too early"),
        ("lambda p: p['n'] > 1", "not an expression"),
        ("0 < (" * 40 + "n" + ") < 9" * 40, "too deep"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ConfigError, match=message):
        points(text)
