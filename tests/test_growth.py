"""Work must grow no faster than the input. It is counted in calls, which no load changes."""

import sys
import tracemalloc

import pytest
from kernels import parse_text
from tilewright.analysis.survey import Survey
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.drafting.extents import Extents
from tilewright.drafting.flags.options import Flags
from tilewright.drafting.inspecting.attempts import Attempt
from tilewright.drafting.inspecting.description import as_object
from tilewright.frontend.inventory import find_kernels
from tilewright.preprocessor import translation
from tilewright.problem.binding import bind
from tilewright.problem.spaces import build_space
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.simplify import propagation


def calls_of(work):
    count = 0

    def note(_frame, event, _argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def repeated(line, count):
    """`@` is the line's number, and `$` the next one."""
    return "".join(line.replace("@", str(n)).replace("$", str(n + 1)) + "\n" for n in range(count))


def kernel(body, name="k"):
    start = "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= N) return; int s = i;"
    return f"__global__ void {name}(float* x, int* y, int N) {{ {start}\n{body} y[i] = s; }}\n"


def specialised(text):
    arrays = {name: ArraySpec(("1 << 20",)) for name in "xy"}
    launch = LaunchSpec(("64",), ("N",))
    spec = KernelSpec(name="k", source="k.cu", scalars={"N": 256}, launch=launch, arrays=arrays)
    return bind(parse_text(text), spec)


@pytest.mark.parametrize(
    "line",
    [
        "s += x[i + @];",
        "s += y[s + i];",
        "s = s * s + s; x[s] = 1;",
        "if (i + @ >= N) return; x[i + @] = 1;",
        "for (int j = i; j < N; j += $) s += x[j];",
    ],
)
def test_describing_a_kernel(tmp_path, line):
    def calls(count):
        (tmp_path / "k.cu").write_text(kernel(repeated(line, count)))
        (finding,) = find_kernels(tmp_path / "k.cu", [], {})
        attempt = Attempt(finding, Flags())
        assert as_object(attempt)["accepted"]
        return calls_of(lambda: as_object(attempt))

    assert calls(80) < 3 * calls(40)


def test_a_long_filter_still_gets_its_shape():
    shapes = Extents(parse_text(kernel(repeated("s += x[i + @];", 100)))).shapes
    assert shapes == {"x": ("N + 99",), "y": ("N",)}


@pytest.mark.parametrize(
    "line", ["float a@[2]; a@[i & 1] = x[i]; s += a@[i & 1];", "int t@ = @; s = y[s] + t@;"]
)
def test_specialising(monkeypatch, line):
    monkeypatch.setattr(propagation, "MAX_KNOWN", 16)
    short, long = (specialised(kernel(repeated(line, count))) for count in (25, 75))
    assert calls_of(lambda: specialise(long)) < 4 * calls_of(lambda: specialise(short))


def test_the_sections_of_many_loop_nests():
    def accesses(count):
        problem = specialised(kernel(repeated("for (int j = 0; j < 9; j++) s += x[i + j];", count)))
        pieces = Survey(problem, specialise(problem)).pieces
        return sum(len(piece.accesses) for own in pieces.values() for piece in own)

    assert 24 * 3 < accesses(48) < 2.5 * accesses(24)


def test_the_instances_of_a_file_are_compiled_together(tmp_path, monkeypatch):
    text = repeated("template <int W> " + kernel("s = W;", "k@") + "auto use@ = k@<@>;", 12)
    (tmp_path / "k.cu").write_text(text)
    readings, in_child = [], translation.in_child
    monkeypatch.setattr(translation, "in_child", lambda it: readings.append(it) or in_child(it))
    entries = [finding.outcome.entry for finding in find_kernels(tmp_path / "k.cu", [], {})]
    assert (entries, len(readings)) == ([f"k{n}<{n}>" for n in range(12)], 2)


def test_what_doubles_at_each_level_is_refused_before_it_is_written_out():
    calls = repeated("__device__ int f$(int a) { return f@(a) + f@(a + 1); }", 25)
    text = "__device__ int f0(int a) { return a; }\n" + calls + kernel("s = f25(s);")

    def refused():
        with pytest.raises(KernelError, match="200,000 syntax nodes"):
            parse_text(text)

    assert calls_of(refused) < 1_000_000
    structs = "struct S0 { int a; };\n" + repeated("struct S$ { S@ a, b; };", 15)
    with pytest.raises(KernelError, match="more than 16,384 members"):
        parse_text(structs + "__global__ void k(S15* s) {}")


@pytest.mark.parametrize(
    "parameters",
    [
        {"A": [f"range({n}, 9 * 10000 + {n})" for n in range(500)]},
        {f"A{n}": ["range(90000)"] for n in range(100)},
        {"A": [1], "B": [f"range(A, 90000 + {n})" for n in range(500)]},
    ],
    ids=["many ranges", "many parameters", "many dependent ranges"],
)
def test_too_many_values_are_refused_before_they_are_held(parameters):
    tracemalloc.start()
    try:
        with pytest.raises(ConfigError, match="limit of 1,000,000"):
            build_space(parameters, [], {})
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


def test_dependent_ranges_are_made_a_few_rows_at_a_time():
    columns = build_space({"A": ["range(64)"], "B": ["range(A, 40000)"]}, ["B == 2 * A"], {})
    assert [column.tolist() for column in columns.values()] == [[*range(64)], [*range(0, 128, 2)]]
