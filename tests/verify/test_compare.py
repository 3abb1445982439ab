import ml_dtypes
import numpy as np
import pytest
from tilewright.problem.spec import Tolerance
from tilewright.verify.cases import Output, bits, everywhere, poison
from tilewright.verify.compare import wrong_output
from tilewright.verify.tolerance import allowance_for


def complaint(got, want, dtype="float32", tolerance=None, is_sample=False):
    got, want = np.asarray(got, dtype), np.asarray(want, dtype)
    before = np.empty_like(want)
    bits(before)[...] = poison(want)
    written = everywhere(want)
    output = Output(want, written, allowance_for(tolerance, want, written))
    return wrong_output("a", got, before, output, only=None, is_sample=is_sample)


@pytest.mark.parametrize(
    ("dtype", "want", "near", "far"),
    [
        ("float32", 1, 1 + 1e-4, 1 + 4e-4),
        ("float64", 1, 1 + 5e-11, 1 + 2e-10),
        ("float16", 1, 1 + 2**-9, 1 + 2**-7),
        ("float16", 60000, 60032, -60000),
        (ml_dtypes.bfloat16, 1, 1 + 2**-6, 1 + 2**-4),
        (ml_dtypes.bfloat16, np.nan, -np.nan, 0),
        ("int64", 2**62, 2**62, 2**62 + 1),
        ("int8", -128, -128, 127),
        ("bool", True, True, False),
        ("float32", np.inf, np.inf, 3e38),
        ("float32", np.inf, np.inf, -np.inf),
        ("float32", np.nan, -np.nan, 0),
        ("float32", 0, -0.0, 1e-30),
    ],
)
def test_the_default_follows_the_type(dtype, want, near, far):
    assert complaint([near], [want], dtype) is None
    assert "`a[0]`" in complaint([far], [want], dtype)


@pytest.mark.parametrize("dtype", ["float16", ml_dtypes.bfloat16, "float32", "float64"])
def test_nan_never_equals_a_number(dtype):
    anything = Tolerance(absolute=1e300, outliers=0.5)
    assert "`a[0]` is nan" in complaint([np.nan, 1], [1, 1], dtype, anything)
    assert "gives nan" in complaint([1, 1], [np.nan, 1], dtype, anything)


def test_poison_is_not_the_nan_that_the_original_wrote():
    got = np.ones(2, np.float32)
    bits(got)[1] = poison(got)
    assert complaint(got, [1, np.nan]) == "`a[1]` was left unwritten"


def test_a_reordered_sum_of_thousands_of_terms_passes():
    terms = np.random.default_rng(0).uniform(-1, 1, (8192, 500)).astype(np.float32)
    in_order, backward = terms.cumsum(0)[-1], terms[::-1].cumsum(0)[-1]
    assert (in_order != backward).any()
    assert complaint(backward, in_order) is None
    assert complaint(terms[1:].cumsum(0)[-1], in_order)


@pytest.mark.parametrize("huge", [[3e38] * 50, [1e12]])
def test_huge_values_excuse_no_error_in_the_others(huge):
    assert complaint([1.01, 1, 1, *huge], [1, 1, 1, *huge])


def test_a_given_tolerance_replaces_the_default():
    tolerance = Tolerance(relative=0.1, absolute=1)
    assert complaint([111], [100], "int32", tolerance) is None
    assert complaint([112], [100], "int32", tolerance)
    assert complaint([1 + 1e-6], [1], tolerance=Tolerance(absolute=0))


def test_a_sample_may_have_an_outlier_where_the_fraction_rounds_to_none():
    want, rare = np.zeros(300), Tolerance(outliers=1e-4)
    assert complaint(np.arange(300) < 1, want, "int32", rare)
    assert complaint(np.arange(300) < 1, want, "int32", rare, is_sample=True) is None
    assert complaint(np.arange(300) < 2, want, "int32", rare, is_sample=True)


def test_an_element_beyond_the_first_chunk_is_named():
    got = np.ones((300, 1000))
    got[299, 7] = 2
    assert complaint(got, np.ones_like(got)).startswith("`a[299, 7]` is 2.0")


def in_place(got, want, before, tolerance=None):
    output = Output(want, everywhere(want), allowance_for(tolerance, want, everywhere(want)))
    return wrong_output("a", got, before, output, only=None, is_sample=False)


@pytest.mark.parametrize(("dtype", "size"), [("float32", 1e-5), ("float64", 1e-13)])
@pytest.mark.parametrize("tolerance", [None, Tolerance(absolute=0.01)])
@pytest.mark.parametrize("where", [slice(None), slice(None, None, 3), slice(-1, None)])
def test_a_tiny_update_must_be_made_exactly_once(dtype, size, tolerance, where):
    before, step = np.random.default_rng(0).uniform(0.5, 1, (2, 500)).astype(dtype)
    want = before + size * step

    def with_steps(count):
        got = np.nextafter(want, 2)
        got[where] = (before + count * size * step)[where]
        return in_place(got, want, before, tolerance)

    assert with_steps(1) is None
    assert "left unwritten" in with_steps(0)
    assert "its update is wrong" in with_steps(2)
    assert "its update is wrong" in with_steps(-1)


def test_an_element_that_keeps_its_value_may_not_drift():
    before = np.ones(50, np.float32)
    want = np.where(np.arange(50) % 2, before, 3)
    assert "`a[1]`" in in_place(np.where(want == 1, np.float32(1.00001), want), want, before)


@pytest.mark.parametrize("size", [1, 1e-4, 1e-7, 1e-8])
def test_updates_that_cancel_or_drown_in_rounding_are_no_fault(size):
    random = np.random.default_rng(1)
    before = random.uniform(-1, 1, 4000).astype(np.float32)
    terms = (size * random.uniform(-1, 1, (400, 4000))).astype(np.float32)
    terms[200:, :40] = -terms[:200, :40]
    one_by_one = np.vstack([before, terms]).cumsum(0)[-1]
    assert in_place(before + terms.sum(0), one_by_one, before) is None


def test_a_tolerance_on_counts_does_not_excuse_leaving_them_all():
    before, loose = np.arange(100), Tolerance(absolute=1)
    assert in_place(before + (before > 2), before + 1, before, loose) is None
    assert "left unwritten" in in_place(before + (before < 9), before + 1, before, loose)
