"""The host's C compiler gives the independent answer."""

import ctypes
import subprocess
from itertools import product

import numpy as np
import pytest
from tilewright.ir import Binary, Call, Cast, Const, Load, Scalar, Select, Unary, Var
from tilewright.ir.evaluate import evaluate, is_static

OPERATORS = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", "<=", ">", ">=", "==", "!="]


@pytest.mark.parametrize("type", [Scalar.I32, Scalar.U32, Scalar.I64, Scalar.U64])
def test_integer_operators_give_what_c_gives(type, tmp_path):
    a, b = Var("a", type), Var("b", type)
    cases = {f"a {op} b": Binary(op, a, b) for op in OPERATORS}
    cases |= {"-a": Unary("-", a), "~a": Unary("~", a), "(short)a": Cast(a, Scalar.I16)}
    cases["a < b ? a : b"] = Select(Binary("<", a, b), a, b)
    T = type.c_name
    functions = (f"{T} f{n}({T} a, {T} b) {{ return {text}; }}" for n, text in enumerate(cases))
    (tmp_path / "f.c").write_text("\n".join(functions))
    subprocess.run(["cc", "-fwrapv", "-shared", "-fPIC", "f.c", "-of.so"], cwd=tmp_path, check=True)
    library, word = ctypes.CDLL(str(tmp_path / "f.so")), np.ctypeslib.as_ctypes_type(type.value)
    lefts = [*type.limits, *map(type.wrap, (-7, -1, 0, 7, 40_000))]
    pairs = list(product(lefts, (1, 2, 7, 31)))
    columns = dict(zip("ab", np.array(pairs, type.value).T, strict=True))
    for n, (text, expr) in enumerate(cases.items()):
        function = library[f"f{n}"]
        function.restype, function.argtypes = word, [word, word]
        found = evaluate(Cast(expr, type), columns, {})
        assert found.tolist() == [function(*pair) for pair in pairs], text


def test_a_side_that_is_not_taken_may_be_undefined():
    k, zero = Var("k", Scalar.I32), Const(0, Scalar.I32)
    entry = Load("table", Binary("/", Const(2, Scalar.I32), k), Scalar.I32)
    expr = Select(Binary(">", k, zero), entry, zero)
    assert evaluate(expr, {"k": [-1, 0, 1, 2]}, {"table": np.array([5, 6, 7])}).tolist() == [
        0,
        0,
        7,
        6,
    ]


def test_a_function_that_targets_round_differently_is_not_static():
    x = Var("x", Scalar.F32)
    assert is_static(Binary("*", x, x), {"x"}, {})
    assert not is_static(Call("exp", (x,), Scalar.F32), {"x"}, {})
