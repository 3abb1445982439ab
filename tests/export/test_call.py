"""Calls of a loaded `cpu` winner."""

from dataclasses import replace

import numpy as np
import pytest
import tilewright
from exports import SCALE_SPEC, THIS_CPU, export, marked
from kernels import parse_text
from tilewright.problem.spec import ArraySpec, LaunchSpec

MARK = 1000


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    export(results, tuned=marked(THIS_CPU, MARK))
    return tilewright.load(results, "scale")


def ramp(count):
    return np.arange(count, dtype=np.float32)


@pytest.mark.parametrize(("a", "n"), [(2, 100), (np.float32(3), np.int32(100)), (np.array(5), 1e2)])
def test_the_configured_size_takes_the_fast_path_whatever_the_floats(scale, a, n):
    y = ramp(100)
    scale(ramp(100), y, a, n)
    assert scale.last_path == "tuned"
    assert (y == a * ramp(100) + MARK).all()


@pytest.mark.parametrize("n", [0, 1, 31, 97, 101, 5003])
def test_other_sizes_take_the_general_path(scale, n):
    y = np.full(n + 40, -1, np.float32)
    scale(ramp(n), y[:n], 2, n)
    assert scale.last_path == "general"
    assert (y[:n] == 2 * ramp(n)).all() and (y[n:] == -1).all()


def test_a_misaligned_array_takes_the_general_path(scale):
    y = ramp(100)
    scale(ramp(101)[1:], y, 2, 100)
    assert scale.last_path == "general"
    assert (y == 2 * ramp(101)[1:]).all()


@pytest.mark.parametrize(
    ("start", "path"),
    [(0, "tuned"), (2, "general"), (100, "general"), (198, "general"), (200, "tuned")],
)
def test_only_arrays_that_overlap_leave_the_fast_path(scale, start, path):
    memory = np.zeros(300, np.float32)
    scale(memory[100:200], memory[start : start + 100], 2, 100)
    assert scale.last_path == path
    assert memory[start] == (MARK if path == "tuned" else 0)


def read_only(array):
    array.flags.writeable = False
    return array


def test_an_input_may_be_read_only_or_larger_than_needed(scale):
    y = ramp(100).reshape(10, 10)
    scale(read_only(ramp(200)), y, 1, 100)
    assert (y.ravel() == ramp(100) + MARK).all()


@pytest.mark.parametrize(
    ("name", "value", "error", "words"),
    [
        ("x", np.zeros(100), TypeError, "float32, not float64"),
        ("x", np.zeros(100, ">f4"), TypeError, "float32, not >f4"),
        ("x", [0.0] * 100, TypeError, "CPU tensor, not list"),
        ("x", ramp(200)[::2], ValueError, "contiguous"),
        ("x", ramp(200).reshape(10, 20)[:, :10], ValueError, "contiguous"),
        ("x", ramp(100)[::-1], ValueError, "contiguous"),
        ("x", np.broadcast_to(np.float32(1), 100), ValueError, "contiguous"),
        ("x", np.zeros(401, np.uint8)[1:].view(np.float32), ValueError, "aligned"),
        ("x", ramp(99), ValueError, "99 elements.*need 100"),
        ("y", ramp(100).reshape(10, 10).T, ValueError, "contiguous"),
        ("y", read_only(ramp(100)), ValueError, "read-only"),
        ("a", 1e300, ValueError, "too large"),
        ("a", 10**400, ValueError, "too large"),
        ("a", "2", TypeError, "number, not str"),
        ("a", ramp(1), TypeError, "number, not ndarray"),
        ("N", 2**31, ValueError, "2147483647"),
        ("N", 2.5, ValueError, "can't be 2.5"),
        ("N", float("nan"), ValueError, "can't be nan"),
        ("N", -1, ValueError, "negative"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_argument_is_refused_by_name_and_nothing_runs(scale, name, value, error, words):
    arguments = {"x": ramp(100), "y": ramp(100), "a": 2, "N": 100} | {name: value}
    before = arguments["y"].copy()
    with pytest.raises(error, match=f"`{name}`.*{words}"):
        scale(*arguments.values())
    assert (arguments["y"] == before).all()


def test_a_wrong_number_of_arguments_shows_the_signature(scale):
    with pytest.raises(TypeError, match=r"scale\(x, y, a, N\) takes 4 arguments, but got 1"):
        scale(ramp(100))


def test_the_general_mapping_as_winner_still_has_a_tuned_path(tmp_path):
    export(tmp_path)
    scale, y = tilewright.load(str(tmp_path), "scale"), ramp(100)
    assert scale.last_path is None
    scale(ramp(100), y, 2, 100)
    assert scale.last_path == "tuned" and (y == 2 * ramp(100)).all()
    scale(ramp(100), y, 3, 99)
    assert scale.last_path == "tuned" and y[98] == 3 * ramp(100)[98] and y[99] == 2 * ramp(100)[99]


def test_a_float_that_gives_a_size_is_part_of_the_fast_path(tmp_path):
    spec = replace(SCALE_SPEC, arrays={"x": ArraySpec(("N * a",)), "y": ArraySpec(("N",))})
    export(tmp_path, tuned=marked(THIS_CPU, MARK), spec=spec)
    scale = tilewright.load(tmp_path, "scale")
    for a, path in [(2, "tuned"), (1, "general")]:
        scale(ramp(200), ramp(100), a, 100)
        assert scale.last_path == path


def test_scalars_arrive_in_their_types_and_a_float4_is_four_floats(tmp_path):
    text = """
    __global__ void echo(const float4* v, double* out, size_t* wide, size_t big, unsigned u,
                         short s, bool b, float f, double d) {
      out[0] = v[1].w; out[1] = u; out[2] = s; out[3] = b; out[4] = f; out[5] = d;
      wide[0] = big;
    }"""
    spec = replace(
        SCALE_SPEC,
        scalars=dict.fromkeys(["big", "u", "s", "b", "f", "d"], 1),
        launch=LaunchSpec(grid=("1",), block=("1",)),
        arrays={"v": ArraySpec(("2",)), "out": ArraySpec(("6",)), "wide": ArraySpec(("1",))},
    )
    export(tmp_path, kernel=parse_text(text), spec=spec)
    echo, out, wide = tilewright.load(tmp_path, "scale"), np.zeros(6), np.zeros(1, np.uint64)
    echo(ramp(8).reshape(2, 4), out, wide, 2**64 - 1, 2**32 - 1, -7, True, 0.1, 0.1)
    assert out.tolist() == [7, 2**32 - 1, -7, 1, float(np.float32(0.1)), 0.1]
    assert wide.tolist() == [2**64 - 1]
    with pytest.raises(ValueError, match=r"`v` is too small.*\[2, 4\]"):
        echo(ramp(7), out, wide, 1, 1, 1, 1, 1, 1)
    echo(ramp(8), out, wide, 1e10, 3e9, 1, 1, 2, 2)
    assert (wide[0], out[1], out[4]) == (10**10, 3 * 10**9, 2)
    for name, values in {"big": (-1, 2**64, 2.0**64, 0.5), "u": (-1, 2**32, 5e9, 0.5)}.items():
        for value in values:
            with pytest.raises(ValueError, match=f"`{name}`"):
                echo(ramp(8), out, wide, *({"big": 1, "u": 1} | {name: value}).values(), 1, 1, 1, 1)
