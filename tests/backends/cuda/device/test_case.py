"""Cases that are made and judged on the GPU. The host's own checks are the independent answer."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tilewright.backends.cuda.device.case import DeviceCase
from tilewright.backends.cuda.device.routines import Routines
from tilewright.diagnostics import KernelError
from tilewright.ir import Kernel, Member, Parameter, Scalar
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec, Tolerance
from tilewright.verify.cases import Output, bits, everywhere, poison
from tilewright.verify.check import wrong_array
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.outline import KnownAnswers, Outline
from tilewright.verify.tolerance import allowance_for

N = 1000
PAIR = (Member("weight", Scalar.F32, 0), Member("label", Scalar.I32, 4))


def array(name, type=Scalar.F32, **rest):
    return Parameter(name, type, is_array=True, **rest)


def outline_of(arrays, poisoned="y", size=N):
    """`arrays` has the config of each parameter. The original writes `y`."""
    specs = {p.name: ArraySpec((str(size),), **given) for p, given in arrays if not p.default}
    launch = LaunchSpec(("1",), grid=("1",))
    spec = KernelSpec(name="k", source=Path(), launch=launch, arrays=specs)
    kernel = Kernel("k", "cuda", tuple(parameter for parameter, _ in arrays), (), ())
    return Outline(Inputs(kernel, spec, (0, 0), {}), frozenset("y"), frozenset(poisoned))


def changing(change):
    """A kernel that is Python: `change` writes to the host's copies of the arrays."""

    def run(arguments):
        copies = [argument.get() for argument in arguments]
        with np.errstate(all="ignore"):
            change(*copies)
        for argument, copy in zip(arguments, copies, strict=True):
            argument.set(copy)

    return run


def double(x, y):
    y[:] = 2 * x


def test_inputs_are_as_the_config_gives_them(gpu, tmp_path):
    np.save(tmp_path / "ramp.npy", np.arange(N, dtype=np.int16))
    outline = outline_of(
        [
            (array("y"), {}),
            (array("usual"), {}),
            (array("narrow"), {"range": ("1", "1.0000003")}),
            (array("wide", Scalar.F64), {"range": ("10", "20")}),
            (array("signed", Scalar.I8), {"range": ("-3", "4")}),
            (array("far", Scalar.I64), {"range": ("-5000000000", "5000000000")}),
            (array("flags", Scalar.BOOL), {"range": ("0", "2")}),
            (array("filled"), {"fill": "-0.25"}),
            (array("half", Scalar.F16), {"range": ("2", "3")}),
            (array("stored", Scalar.I16), {"file": tmp_path / "ramp.npy"}),
            (array("table", default=(1.5, 2.5)), {}),
            (array("pairs", Scalar.U32, components=2, members=PAIR), {"range": ("5", "9")}),
        ]
    )

    def made(outline):
        case = DeviceCase(routines, outline, changing(lambda y, usual, *_: double(usual, y)))
        return {name: values.get() for name, values in case.arrays.items()}

    routines = Routines(gpu)
    got, fresh = made(outline), made(outline.fresh())
    assert (bits(got["y"]) == poison(got["y"])).all()
    for name, low, high in ("usual", -1, 1), ("wide", 10, 20), ("far", -5e9, 5e9), ("half", 2, 3):
        counts, _ = np.histogram(got[name].astype(float), 5, (low, high))
        assert counts.sum() == N and counts.min() > 150 and got[name].max() < high, name
        assert np.count_nonzero(got[name] == fresh[name]) < 10
    assert abs(np.corrcoef(got["usual"], got["wide"])[0, 1]) < 0.1
    assert 1 == got["narrow"].min() < got["narrow"].max() < np.float32(1.0000003)
    assert set(got["signed"].tolist()) == set(range(-3, 4))
    assert set(got["flags"].view(np.uint8).tolist()) == {0, 1}
    assert set(got["filled"].tolist()) == {-0.25}
    assert (got["stored"].tolist(), got["table"].tolist()) == (list(range(N)), [1.5, 2.5])
    assert set(got["pairs"][1::2].tolist()) == {5, 6, 7, 8}


def test_planted_faults_are_named(gpu):
    def all_but_the_last(x, y):
        y[:-1] = 2 * x[:-1]

    def complaint(change):
        case = DeviceCase(routines, outline, changing(all_but_the_last))
        return case.check(changing(lambda x, y: change(x, y, all_but_the_last))).message

    def then(name, place, value):
        def change(x, y, right):
            right(x, y)
            {"x": x, "y": y}[name][place] = value

        return complaint(change)

    routines, outline = Routines(gpu), outline_of([(array("x"), {}), (array("y"), {})])
    assert complaint(lambda x, y, right: right(x, y)) == ""
    assert complaint(lambda *_: None) == "at full size: `y[0]` was left unwritten"
    assert "`y[998]` is 3.0, but the original gives" in then("y", 998, 3)
    assert "`y[5]` is nan" in then("y", 5, np.nan)
    assert "`y[999]` was changed, but the original leaves it alone" in then("y", 999, 0)
    assert "`x[7]` was changed, but the original never writes `x`" in then("x", 7, 2)


def test_a_write_beside_an_array_is_a_fault_of_a_variant_or_of_the_original(gpu):
    def overrun(arguments):
        changing(double)(arguments)
        arguments[1].data.memset_async(0, arguments[1].nbytes + 1)

    routines, outline = Routines(gpu), outline_of([(array("x"), {}), (array("y"), {})])
    assert "beside `y`" in DeviceCase(routines, outline, changing(double)).check(overrun).message
    with pytest.raises(KernelError, match="in the original, a write went out of bounds"):
        DeviceCase(routines, outline, overrun)


@pytest.mark.parametrize(
    ("original", "cause"),
    [(lambda x, y: None, "changes no array"), (lambda x, y: y.fill(np.nan), "writes only NaN")],
)
def test_an_original_against_which_nothing_could_fail_is_refused(gpu, original, cause):
    with pytest.raises(KernelError, match=cause):
        outline = outline_of([(array("x"), {}), (array("y"), {})])
        DeviceCase(Routines(gpu), outline, changing(original))


@pytest.mark.parametrize(
    ("y", "step"),
    [
        (array("y"), None),
        (array("y"), 1e-5),
        (array("y", Scalar.F64), 1e-11),
        (array("y", Scalar.F16), None),
        (array("y", Scalar.I32), 1),
        (array("y", Scalar.U32, components=2, members=PAIR), None),
    ],
    ids=lambda value: value.type.name if isinstance(value, Parameter) else value,
)
def test_the_verdict_is_that_of_the_host(gpu, y, step):
    """With a `step`, the original updates `y` in place by that much."""

    def original(values):
        drawn = random.uniform(1, 100, values.size)
        if y.members:
            drawn = drawn.astype(np.float32).view(np.uint32)
        values[:] = values + step if step else drawn

    def spoilt():
        got, places = want.copy(), random.permutation(want.size)[: random.choice([1, 3, 9, N])]
        match random.integers(4):
            case 0:
                got[places] = before[places]
            case 1:
                bits(got)[places[:1]] = (1 << 8 * got.itemsize - 1) - 1  # a NaN
            case _:
                bits(got)[places] += 1 << int(random.integers(5 * got.itemsize - 2))
        return got

    routines, random, verdicts = Routines(gpu), np.random.default_rng(1), set()
    for tolerance in None, Tolerance(relative=1e-3, absolute=1, outliers=0.005):
        given = {"range": ("1", "100"), "tolerance": tolerance}
        case = DeviceCase(
            routines, outline_of([(y, given)], "" if step else "y"), keeping := Kept(original)
        )
        before, want = keeping.before, keeping.after
        output = Output(want, everywhere(want), allowance_for(tolerance, want, everywhere(want)))
        for _ in range(9):
            got = spoilt()
            case.arrays["y"].set(got)
            complaint = wrong_array(y, got, before, output, only=None, is_sample=False)
            assert case.judge().message == (f"at full size: {complaint}" if complaint else "")
            verdicts.add(complaint is None)
    assert verdicts == {True, False}


class Kept:
    """An original of one array, which notes that array before and after."""

    def __init__(self, change):
        self._run = changing(change)

    def __call__(self, arguments):
        self.before = arguments[0].get()
        self._run(arguments)
        self.after = arguments[0].get()


def test_a_large_array_stays_on_the_gpu_and_has_the_hosts_tolerance(gpu, monkeypatch):
    def off_by(error):
        got = want.copy()
        got[int(np.abs(want).argmin())] += error
        case.arrays["y"].set(got)
        return case.judge().ok

    size = 3 << 18
    want = np.random.default_rng(0).normal(size=size).astype(np.float32)
    limit = allowance_for(None, want, everywhere(want)).absolute
    outline = outline_of([(array("y"), {})], size=size)
    with monkeypatch.context() as patch:
        patch.setattr(DeviceCase, "_fetched", None)
        case = DeviceCase(Routines(gpu), outline, lambda arguments: arguments[0].set(want))
        assert off_by(0.999 * limit)
    assert not off_by(1.001 * limit)


def test_known_answers_stand_in_for_the_original(gpu):
    states = (
        np.random.default_rng(0).uniform(1, 2, (7, 2)).T
    )  # in Fortran's order, as Cantera's are
    answers = KnownAnswers({"x": states}, "y", 2 * states, 1e-3 * states, "the book")
    arrays = [(array(name, Scalar.F64), {}) for name in "xy"]
    case = DeviceCase(Routines(gpu), replace(outline_of(arrays), answers=answers), None)
    columns = case.arrays["x"].get().reshape(2, -1).T
    assert {tuple(column) for column in columns} == {tuple(state) for state in states.T}

    def scaled(factor):
        return case.check(changing(lambda x, y: np.multiply(x, factor, out=y))).message

    assert scaled(2.0009) == ""
    assert "but the book gives" in scaled(2.0011)
