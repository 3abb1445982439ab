"""The user's own function is loaded, checked and timed, or else the user is told why not."""

import os
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from tilewright.config.against import DEFAULT_FLAGS
from tilewright.diagnostics import KernelError
from tilewright.ir import Kernel, Load, Parameter, Scalar, Store
from tilewright.ir.build import integer
from tilewright.ir.kernel import IMPLIED
from tilewright.measure.sampling import interleave
from tilewright.problem.binding import bind
from tilewright.problem.spec import ONCE, AgainstSpec, ArraySpec, KernelSpec
from tilewright.tune.against import calls
from tilewright.tune.against.function import Against, parameters_for
from tilewright.tune.against.process import AgainstProcess
from tilewright.verify.cases import Case, Output, SecondLook, everywhere
from tilewright.verify.tolerance import Allowance

F32 = Scalar.F32
PARAMETERS = (
    Parameter("x", F32, is_array=True, is_const=True),
    Parameter("bias", F32, is_array=True, is_const=True),
    Parameter("y", F32, is_array=True),
    Parameter("a", F32),
    Parameter("n", Scalar.I32),
    Parameter("blocks", Scalar.I32, origin=IMPLIED),
)
LANGUAGES = {".c": "c", ".cpp": "c++", ".py": "python"}
LOOP = "for (int i = 0; i < n; i++) y[i] += a * x[i - 1] + (bias ? 1 : 0);"
HEAD = "const float* x, const float* bias, float* y, float a, int n"
IN_PYTHON = "import numpy as np\ndef own(x, bias, y, a, n):\n    "


@pytest.fixture
def case(tmp_path):
    """Of `y[i] += a * x[i - 1]`, where `x` has an offset of 1 and `bias` is absent."""
    update = Store("y", integer(0), Load("y", integer(0), F32))
    spec = KernelSpec(
        name="axpy",
        source=tmp_path,
        scalars={"a": 0.5, "n": 300, "blocks": 1},
        launch=ONCE,
        arrays={
            "x": ArraySpec(("n + 1",), offset="1"),
            "bias": ArraySpec(("0",), absent=True),
            "y": ArraySpec(("3", "n / 3")),
        },
    )
    problem = bind(Kernel("axpy", "cuda", PARAMETERS, (), (update,)), spec)
    x, y = np.arange(301, dtype=np.float32), np.ones((3, 100), np.float32)
    want = Output(y + x[:300].reshape(y.shape) / 2, everywhere(y), Allowance(0, 1e-4, 0))
    return Case(problem, {"x": x, "bias": x[:0], "y": y}, {"y": want}, {})


def against_in(folder, name, text, entry="own", flags=DEFAULT_FLAGS):
    (source := folder / name).write_text(text)
    spec = AgainstSpec(source, entry, LANGUAGES[source.suffix], flags, folder)
    return Against(spec, (folder / "headers",), {"ONE": "1"}, folder / "cache", 2, 60, 1 << 30)


@pytest.fixture
def judged(tmp_path, case, monkeypatch):
    """In this process, which is quicker."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    monkeypatch.setenv("OMP_PROC_BIND", "false")

    def judge(*file, **options):
        calls.load(against_in(tmp_path, *file, **options), PARAMETERS)
        return calls.disagreement(case, None)

    return judge


@contextmanager
def process_of(against):
    with AgainstProcess(against, PARAMETERS, sorted(os.sched_getaffinity(0))) as process:
        yield process


def test_a_constant_table_is_passed_only_if_the_config_overwrites_it(tmp_path):
    tables = (Parameter(name, F32, True, origin=f"::{name}", default=(1.0,)) for name in "uv")
    kernel = Kernel("k", "cuda", (PARAMETERS[2], *tables), (), ())
    spec = KernelSpec(
        name="k", source=tmp_path, scalars={}, launch=ONCE, arrays={"v": ArraySpec(("1",))}
    )
    assert [parameter.name for parameter in parameters_for(kernel, spec)] == ["y", "v"]


def test_c_is_compiled_as_c_and_its_scalars_are_converted(judged, tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers" / "real.h").write_text("typedef float real;")
    text = """
    #include <math.h>
    #include <stddef.h>
    #include "real.h"
    void step(void) {}  // The C library has a `step` too.
    static void own(void* in, real* bias, real y[restrict][100], double a, size_t n) {
        real *x = in, new[n];
        step();
        for (size_t i = 0; i < n; i++) new[i] = ONE * a * cbrt(pow(x[i - 1], 3)) + (bias != NULL);
        for (size_t i = 0; i < n; i++) y[i / 100][i % 100] += new[i];
    }
    """
    assert judged("plain.c", text) is None


def test_cxx_needs_no_c_linkage_and_flags_replace_ours(judged):
    text = f"""
    #if defined _OPENMP || !defined MINE
    #error
    #endif
    namespace my {{
    template <class T> void own(const T* x, T* bias, T* y, const T& a, long n) {{ {LOOP} }}
    }}
    """
    assert judged("plain.cpp", text, entry="my::own<float>", flags=("-DMINE",)) is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (", int n", ", int n, int more", r"takes 6 argument\(s\), not 5\n.*float a, int n\)"),
        ("float* y", "double* y", r"`double \*` as argument 3, where the kernel has `float\* y`"),
        ("float a", "int a", "`int` as argument 4"),
        ("int n", "unsigned char n", "can't hold 300"),
        ("own", "other", "`own` in plain.c was not found"),
        ("}", "", "does not compile"),
        ("+=", "+= nonsense +", r"does not compile:\n.*plain.c:1:\d+: error.*nonsense"),
        ("for", "void elsewhere(); elsewhere(); for", "can't be loaded: .*elsewhere"),
    ],
)
def test_c_that_does_not_fit_is_refused(judged, old, new, cause):
    with pytest.raises(KernelError, match=cause):
        judged("plain.c", f"void own({HEAD}) {{ {LOOP} }}".replace(old, new), flags=())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (IN_PYTHON + "y[7] = 0", r"raised IndexError: .*\nplain.py:3: y\[7\] = 0"),
        (IN_PYTHON + "raise SystemExit(3)", "raised SystemExit"),
        ("import not_installed", "can't be imported.*not_installed"),
        ("def own(x, y): pass", r"can't take the arguments \(x, bias, y, a, n\)"),
        ("own = 1", "was not found"),
    ],
)
def test_python_that_fails_is_told_by_its_line(judged, text, cause):
    with pytest.raises(KernelError, match=cause):
        judged("plain.py", text)


def test_python_that_returns_its_result_is_told_to_write_it(judged):
    _, hint = judged("plain.py", IN_PYTHON + "return y + 1")
    assert "returns its result" in hint
    assert judged("plain.py", IN_PYTHON + "return np.add(y, 1, out=y)")[1] == ""


def test_numpy_gets_shapes_threads_its_own_modules_and_the_same_inputs_each_time(tmp_path, case):
    (tmp_path / "beside.py").write_text("def ramp(x, y): return (x - 1).reshape(y.shape)")
    body = """import beside, os
    assert bias is None and type(n) is int and y[0, 1] == 1
    assert os.environ["OPENBLAS_NUM_THREADS"] == "2" and os.environ["OMP_PROC_BIND"] == "false"
    y += a * beside.ramp(x, y)
    """
    with process_of(against_in(tmp_path, "numpy_version.py", IN_PYTHON + body)) as process:
        process.check(case)
        (times,) = interleave([process.sampler(case.problem, case.inputs)], budget_ms=0)
    assert len(times) == 6
    assert not (tmp_path / "__pycache__").exists()


def test_a_disagreement_names_the_element_unless_a_second_look_allows_it(tmp_path, case):
    text = f"void own({HEAD}) {{ {LOOP} y[107] += 1; }}"
    look = SecondLook({"y": Allowance(0, 2, 0)}, is_stable=True, is_fair=True)
    cause = r"`own` in plain.c disagrees .* `y\[1, 7\]` is 55.5, but the original gives 54.5"
    with process_of(against_in(tmp_path, "plain.c", text)) as process:
        process.check(replace(case, second_look=lambda: look))
        with pytest.raises(KernelError, match=cause):
            process.check(case)


@pytest.mark.parametrize(
    ("body", "cause"),
    [("import os; os.abort()", "crashed: killed by signal 6"), ("while True: pass", "not finish")],
)
def test_a_crash_or_a_hang_is_the_functions_own(tmp_path, case, body, cause):
    with process_of(against_in(tmp_path, "plain.py", IN_PYTHON + body)) as process:
        process.start()
        process.against = replace(process.against, seconds=0.5)
        with pytest.raises(KernelError, match=rf"`own` in plain.py .*{cause}"):
            process.check(case)
