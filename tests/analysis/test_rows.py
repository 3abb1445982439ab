import pytest
from agreement import assert_agrees
from originals import reference_for
from tilewright.analysis.rows import OwnRows
from tilewright.analysis.survey import Survey
from tilewright.schedule.steps import common as steps
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols

OPEN = ("N", "M")
CONFIG = {
    "scalars": {"N": 19, "M": 11},
    "launch": {"threads": ["N"], "block": [16]},
    "arrays": {name: {"shape": ["N", "M"], "range": [1, 100]} for name in ("a", "x", "s")},
}
SWEEPS = """for (int k = 1; k < M; k++) x[k] = (x[k] + a[k] * x[k - 1]) % 97;
    for (int k = M - 2; k >= 0; k--) if (x[k] > 9) x[k + 1] -= a[k + 1] + x[k];
    s[7 * i + 1] += s[7 * i] * x[0];
    s[7 * i + 2] = s[7 * i + 5];
    s[7 * i + 4] ^= s[7 * i + 1];"""


def text(body):
    return f"""__global__ void k(const int* a, int* x, int* s, int N, int M) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= N) return;
        a += i * M, x += i * M;
        {body}
    }}"""


def rows_in(body):
    problem = reference_for(text(body), **CONFIG).problem
    candidates = Survey(problem, specialise(problem, Symbols(OPEN))).candidates
    return {c.array: it for c in candidates for it in c.sections if isinstance(it, OwnRows)}


def test_rows_and_structs_are_turned_so_that_lanes_run_across_them():
    rows = rows_in(SWEEPS)
    assert rows.keys() == {"a", "x", "s"}
    assert [(low.constant, high.constant) for low, high in rows["s"].written] == [(1, 2), (4, 4)]
    recipe = (
        steps.Specialise(OPEN),
        steps.Split("i", 8, "block"),
        steps.Split("i", 4, "tile"),
        steps.Bind(("block",), "blocks"),
        *(steps.Stage(array, ("tile", "i"), "", "shared", ("tile", "i")) for array in rows),
        steps.SplitAtBarriers(),
        steps.Vectorise("i", 4),
        steps.VectoriseCopies(4),
    )
    assert_agrees(text(SWEEPS), **CONFIG, recipe=recipe)


@pytest.mark.parametrize(
    "body",
    [
        "for (int k = 1; k < M; k++) if (a[k] > 9) x[k] += x[k - 1];",
        "for (int k = 1; k < M; k++) x[k] += x[k - 1]; if (a[0] > 9) x[0] = 1;",
        "for (int k = 1; k < M; k++) x[k] += a[k] > 9 ? x[k - 1] : 0;",
        "for (int k = 2; k < M; k += 2) x[k] += x[k - 2];",
        "for (int k = 1; k < M; k++) { if (a[k] > 90) break; x[k] += x[k - 1]; }",
    ],
)
def test_a_row_stays_in_place_unless_its_reach_and_its_stores_are_certain(body):
    assert "x" not in rows_in(body)
