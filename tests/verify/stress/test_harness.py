"""The finalists are NumPy functions: sound ones that round differently, and sly wrong ones."""

from functools import reduce

import numpy as np
import pytest
from originals import reference_for
from tilewright.diagnostics import KernelError
from tilewright.verify.check import check
from tilewright.verify.stress.datasets import ChangedInputs, datasets_for
from tilewright.verify.stress.harness import StressTest

N = 600
F = np.float32


def reference(body, x=(), key=(), y=(), before=""):
    text = f"""{before}
    __global__ void k(const float* x, const int* key, float* y, float gain, int N) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < N) {{ {body} }}
    }}"""
    given = {"x": x, "key": key or {"range": [0, 4]}, "y": y}
    arrays = {name: {"shape": ["N"], **dict(more)} for name, more in given.items()}
    launch = {"threads": ["N"], "block": [64]}
    return reference_for(text, scalars={"N": N, "gain": 0.5}, launch=launch, arrays=arrays)


def complaints(subject, *finalists):
    """Of each finalist, all of which pass on the configured data."""
    stress_test, found = StressTest(subject, {}), []
    for finalist in finalists:

        def execute(_, given, finalist=finalist):
            with np.errstate(all="ignore"):
                given["y"][...] = finalist(**{k: v for k, v in given.items() if k != "N"})

        assert check(subject.full_case(), lambda given: execute(None, given)).ok
        verdicts = (
            stress_test.verdict(dataset, execute) for dataset in datasets_for(subject.inputs)
        )
        found.append(next((verdict.message for verdict in verdicts if not verdict.ok), ""))
    return found


def test_each_kind_of_data_finds_its_kind_of_mistake():
    subject = reference("y[i] = x[i] > 0 ? gain * x[i] : 1 - x[i];", x={"fill": 0.75})

    def right(x, gain, **_):
        return np.where(x > 0, gain * x, 1 - x)

    found = complaints(
        subject,
        right,
        lambda x, gain, **_: right(x[::-1], gain),
        lambda x, gain, **_: np.where(x > 0, gain * x, 1 + x),
        lambda x, gain, **_: np.where(x >= 0, gain * x, 1 - x),
        lambda x, gain, **_: np.where(x > 0, gain * np.sqrt(x * x), 1 - x),
        lambda x, gain, **_: np.where(x > F(1e-12), gain * x, 1 - x),
        lambda x, gain, **_: right(x, abs(gain)),
    )
    wanted = ["", "random data", "random data", "zeros", "scaled by 2^100", "scaled by 2^-46"]
    for message, data in zip(found, [*wanted, "gain=-0.5"], strict=True):
        assert data in message if data else not message


def test_both_sides_of_narrow_branches_are_taken():
    subject = reference("""
        float v = fabsf(x[i] * 4 - 150.0f);
        y[i] = x[i] != x[i] ? 1 : v < 0.01f ? 2 : (key[i] >> 4) == 54321 ? 3 : 4;""")

    def leaving_out(branch):
        def finalist(x, key, **_):
            tests = [np.isnan(x), abs(x * 4 - 150) < F(0.01), key >> 4 == 54321]
            return np.select([t & (n != branch) for n, t in enumerate(tests)], [1, 2, 3], 4)

        return finalist

    right, *wrong = complaints(subject, *map(leaving_out, (None, 0, 1, 2)))
    assert not right
    assert all("near the values that it is compared with" in message for message in wrong)


def test_ties_must_be_broken_as_the_original_does():
    subject = reference("y[i] = x[i] * x[i] >= x[N - 1 - i] * x[N - 1 - i] ? 1 : 2;")
    same, other = complaints(
        subject,
        lambda x, **_: 2 - (x * x >= (x * x)[::-1]),
        lambda x, **_: 2 - ((x * x > (x * x)[::-1]) | (x * x < 0.1) & (x * x == (x * x)[::-1])),
    )
    assert not same
    assert "few distinct values" in other


def test_an_update_below_the_last_place_shows_on_zeros():
    subject = reference("y[i] += 1e-9f * x[i];", y={"range": [1, 2]})
    made, skipped = complaints(subject, lambda x, y, **_: y + F(1e-9) * x, lambda y, **_: y)
    assert not made
    assert "left unwritten" in skipped


def wide(x):
    return x.astype(np.float64)


@pytest.mark.parametrize(
    ("body", "finalist"),
    [
        (  # cancels on equal values and overflows on large ones, unless it is fused
            "float a = x[i] / 3, b = x[N - 1 - i] / 3; y[i] = sqrtf(fabsf(a * a - b * b));",
            lambda x, **_: np.sqrt(abs(F(wide(x / 3) ** 2 - (x / 3 * (x / 3))[::-1]))),
        ),
        (  # a branch that rounding flips, at the very values that are sought out
            "y[i] = x[i] * 0.7f - 700.3f > 0 ? 1 : 2;",
            lambda x, **_: 2 - (wide(x) * F(0.7) - F(700.3) > 0),
        ),
        (
            "float s = 0; for (int j = 0; j < N; j++) s += x[j] * x[i]; y[i] = s;",
            lambda x, **_: np.outer(x, x)[::-1].cumsum(0)[-1],
        ),
        (  # On huge data the original's sum is NaN, and a fused one is infinite.
            "float s = 0; for (int j = 0; j < N; j++) s += x[j] * x[i]; y[i] = fmaxf(s, 0);",
            lambda x, **_: np.fmax(reduce(lambda s, v: F(s + wide(x) * v), x, 0 * x), 0),
        ),
    ],
    ids=["cancellation", "branch", "order", "overflow"],
)
def test_rounding_is_not_held_against_a_finalist(body, finalist):
    assert complaints(reference(body), finalist) == [""]


def test_an_absolute_tolerance_grows_with_the_results():
    subject = reference("y[i] = 3 * x[i];", y={"tolerance": {"absolute": 0.01}})
    near, far = complaints(subject, lambda x, **_: F(3.003) * x, lambda x, **_: 3 * x.clip(-9, 9))
    assert not near
    assert "gives" in far


def test_data_on_which_the_original_faults_or_hangs_is_dropped(monkeypatch):
    monkeypatch.setattr("tilewright.verify.stress.harness._SLOWDOWN", 4)  # Hangs end sooner.
    subject = reference(
        """float v = y[i];
        while (v < -1e20f) v -= gain * 0;
        y[i] = v + x[(int)(x[i] * N)] + 100 / (key[i] + 1);""",
        x={"range": [0, 0.5]},
    )

    def finalist(x, key, y, **_):
        return y + x[(x * N).astype(int)] + np.trunc(100 / (wide(key) + 1)).astype(F)

    right, wrong = complaints(
        subject, finalist, lambda y, **rest: finalist(y=y.clip(-9, 9), **rest)
    )
    assert not right
    assert wrong


def test_keys_keep_their_range_and_repeat():
    subject = reference("y[i] = key[i] == 77 ? x[key[i]] : 0;", key={"range": [5, 500]})
    inputs = subject.inputs
    keys = [
        ChangedInputs(inputs.kernel, inputs.spec, inputs.seed, {}, dataset).arrays()["key"]
        for dataset in datasets_for(inputs)
    ]
    assert all(key.min() >= 5 and key.max() < 500 for key in keys)
    assert any(key.min() == key.max() for key in keys)
    assert any((key == 77).mean() > 0.2 for key in keys)


def test_the_members_of_records_are_changed_too():
    text = """struct Body { float speed; int hits; };
    __global__ void k(Body* b) {
        if (b[threadIdx.x].speed > 3e4f && b[threadIdx.x].hits == 4242) b[threadIdx.x].speed = 0;
    }"""
    arrays, launch = {"b": {"shape": [512], "range": [0, 9]}}, {"threads": [512], "block": [512]}
    subject = reference_for(text, scalars={}, launch=launch, arrays=arrays)
    stress_test, datasets = StressTest(subject, {}), datasets_for(subject.inputs)

    def right(_, given):
        speed, hits = given["b"][:, 0].view(F), given["b"][:, 1]
        speed[(speed > 3e4) & (hits == 4242)] = 0

    assert all(stress_test.verdict(dataset, right).ok for dataset in datasets)
    assert not all(stress_test.verdict(dataset, lambda *_: None).ok for dataset in datasets)


@pytest.mark.parametrize("bar", ["y[i]", "500"])
def test_a_race_that_equal_values_hide_is_found(bar):
    racing = f"if (i + 1 < N && y[i + 1] > {bar}) y[i] = y[i + 1];"
    with pytest.raises(KernelError, match=r"races on `y\[.*once the values of `y` differ"):
        reference(racing, y={"fill": 2}).validate()


@pytest.mark.parametrize("body", ["if (x[i] > 0) y[0] = i;", "if (x[i] > 0 && !y[0]) y[0] = 1;"])
def test_a_flag_that_the_configured_data_never_sets_is_no_race(body):
    subject = reference(body, x={"fill": 0}, y={"fill": 0})
    subject.validate()
    assert check(subject.full_case(), lambda _: None).ok


def test_data_far_from_zero_shows_a_maximum_that_starts_too_high():
    subject = reference("""
        float most = -INFINITY;
        for (int j = 0; j < N; j++) most = fmaxf(most, x[j]);
        y[i] = most;""")
    right, wrong = complaints(subject, lambda x, **_: x.max(), lambda x, **_: x.max(initial=-1e9))
    assert not right
    assert "gives" in wrong


@pytest.mark.parametrize("type", ["__half", "__nv_bfloat16", "double", "signed char", "bool"])
def test_every_type_can_be_changed(type):
    text = f"""#include <cuda_fp16.h>
    #include <cuda_bf16.h>
    __global__ void k(const {type}* x, float* y) {{
        float v = (float)x[threadIdx.x];
        y[threadIdx.x] = v > 99 ? 0 : v;
    }}"""
    arrays = {"x": {"shape": [64], "fill": 1}, "y": {"shape": [64]}}
    inputs = reference_for(
        text, scalars={}, launch={"grid": [1], "block": [64]}, arrays=arrays
    ).inputs
    drawn = [
        ChangedInputs(inputs.kernel, inputs.spec, inputs.seed, {}, dataset).arrays()["x"]
        for dataset in datasets_for(inputs)
    ]
    values = np.concatenate(drawn).astype(np.float64)
    assert np.isfinite(values).all()
    assert {0, 1} == set(values) if type == "bool" else {0, 2, 99} < set(values)
