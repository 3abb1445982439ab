import math
import random
import subprocess
from itertools import product

import numpy as np
import pytest
from tilewright.diagnostics import ConfigError
from tilewright.problem.expressions import (
    evaluate,
    evaluate_columns,
    evaluate_integer,
    names_in,
    to_c,
)
from tilewright.problem.syntax import parse


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(N + 255) / 256", 4),
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("1 << 2 + 1", 8),
        ("7 / 2.0", 3.5),
        ("1 / 1e3", 0.001),
        ("0x10 + 1_000", 1016),
        ("-inf", -math.inf),
        ("in * lambda", 6),
    ],
)
def test_follows_c(text, value):
    assert evaluate(text, {"N": 1000, "in": 2, "lambda": 3}) == value


def test_a_size_divides_as_integers_however_it_is_spelt():
    assert evaluate_integer("(1e6 + 255) / B", {"B": 256.0}) == 3907
    with pytest.raises(ConfigError, match="whole number"):
        evaluate_integer("N * 0.5", {"N": 8})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').system('true')", "not an expression"),
        ("2 ** 8", "not an expression"),
        ("(1 + 2", "ends too early"),
        ("", "ends too early"),
        ("1 / (2 - 2)", "divides by zero"),
        ("1 << 62 << 2", "overflows"),
        ("1 << 1000000000", "shifts by"),
        ("1.5 % 2", "needs integers"),
        ("010", "octal"),
        ("9" * 5000, "too many digits"),
        ("(" * 5000 + "1" + ")" * 5000, "too long"),
        ("(" * 1500 + "1" + ")" * 1500, "too deep"),
        ("1 + " * 201 + "1", "too deep"),
        ("widht", "Did you mean `width`"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ConfigError, match=cause):
        evaluate(text, {"width": 1})


def test_the_deepest_expression_allowed_evaluates():
    assert evaluate("(" * 99 + "1" + ")" * 99, {}) == 1
    assert evaluate("-" * 199 + "N", {"N": 1}) == -1


def test_names_in():
    assert names_in("(N + T - 1) / 0x1F + 1e3") == {"N", "T"}


def test_agrees_with_the_c_compiler(tmp_path):
    draw = random.Random(0)

    def operand():
        return draw.choice(["", "- ", "~"]) + draw.choice(["A", "B", str(draw.randint(1, 40))])

    texts = [
        operand() + "".join(f" {draw.choice('+-*/%&|^')} {operand()}" for _ in range(4))
        for _ in range(200)
    ]
    names = {"A": 17, "B": -5}
    checks = [
        f"static_assert(({form}) == {evaluate(text, names)}LL);"
        for text in texts
        for form in (text, to_c(text, {"A": "A", "B": "B"}, lambda op, a, b: f"({a} {op} {b})"))
    ]
    source = tmp_path / "check.cpp"
    source.write_text("\n".join(["constexpr long long A = 17, B = -5;", *checks]))
    subprocess.run(["c++", "-std=c++17", "-fsyntax-only", source], check=True)


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"])
def test_columns_agree_with_single_points(symbol):
    text, points = f"A {symbol} B", list(product([-7, 0, 100], [-2, 0, 3, 64]))
    columns = dict(zip("AB", np.array(points, np.int8).T, strict=True))
    values, defined = np.broadcast_arrays(*evaluate_columns(parse(text), text, columns))
    for (a, b), value, is_defined in zip(points, values, defined, strict=True):
        if is_defined:
            assert evaluate(text, {"A": a, "B": b}) == value
        else:
            with pytest.raises(ConfigError, match=r"divides by zero|shifts by"):
                evaluate(text, {"A": a, "B": b})
