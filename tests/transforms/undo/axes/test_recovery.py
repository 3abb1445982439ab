import pytest
from agreement import assert_agrees
from originals import reference_for
from small_kernels import all_of_kind
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import has_loop
from tilewright.analysis.indices.assumptions import recording
from tilewright.ir import Binding, For, If, Kernel
from tilewright.schedule.steps import common as steps
from tilewright.transforms.loops.idle import has_idle_items
from tilewright.transforms.nests import perfect_nest
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols
from tilewright.transforms.undo.axes import recovered_axes

OPEN = ("N", "M")
CONFIG = {
    "scalars": {"N": 23, "M": 7},
    "launch": {"threads": ["N"], "block": [16]},
    "arrays": {name: {"shape": ["N", "N"], "range": [1, 100]} for name in ("a", "out")},
}
PRODUCT = "int s = 0; for (int k = 0; k < M; k++) s += a[k * N + i] * a[k * N + j];"
TRIANGLE = f"""out[i * N + i] = 1;
    for (int j = i + 1; j < N; j++) {{ {PRODUCT} out[i * N + j] = s; out[j * N + i] = -s; }}"""
CLEAR = "for (int j = 0; j < M; j++) out[j * N + i] = 0;"
MARCH = """int at = i, west = i == 0 ? at : at - 1, east = i == N - 1 ? at : at + 1;
    int q[3] = {5, a[at], a[at + N]};
    out[at] = q[1] - q[2];
    for (int j = 1; j < M; j++) {
        at += N, west += N, east += N;
        for (int k = 0; k < 2; k++) q[k] = q[k + 1];
        if (j < M - 1) q[2] = a[at + N];
        out[at] = q[0] + 3 * q[1] + 7 * q[2] + 11 * a[west] + 13 * a[east];
    }
    out[at + N] = q[0] - q[1];"""


def text(body):
    return f"""__global__ void k(const int* a, int* out, int N, int M) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= N) return;
        {body}
    }}"""


def recovered(body) -> Kernel:
    return recovered_axes(specialise(reference_for(text(body), **CONFIG).problem, Symbols(OPEN)))


def axes(kernel):
    return sorted(loop.counter.name for loop in perfect_nest(kernel.body, Binding.ITEMS)[0])


def in_tiles(lanes, other, *staging):
    return (
        steps.Specialise(OPEN, undone=True),
        steps.Split(other, 4, "rows"),
        steps.Split(other, 1, "row"),
        steps.Split(lanes, 8, "columns"),
        steps.Split(lanes, 4, "column"),
        steps.Reorder(("rows", "columns", "row", "column", other, lanes)),
        steps.Bind(("rows", "columns"), "blocks"),
        *staging,
        steps.Peel("column", ("columns", "column")),
        steps.Vectorise(lanes, 4),
        steps.Jam(other),
    )


def test_a_triangle_becomes_a_product_whose_stores_are_guarded():
    kernel = recovered(TRIANGLE)
    assert axes(kernel) == ["i", "j"]
    assert not any(has_loop(branch.then) for branch in all_of_kind(If, kernel.body))
    assert has_idle_items(kernel)
    stage = steps.Stage("a", ("column", "j"), "", "shared")
    skipping = stage, steps.SkipIdle(("row", "column")), steps.SplitAtBarriers()
    assert_agrees(text(TRIANGLE), **CONFIG, recipe=in_tiles("j", "i", *skipping))


def test_a_march_becomes_a_stencil_whose_rows_are_aligned_each_by_itself():
    kernel = recovered(MARCH)
    assert axes(kernel) == ["i", "j"]
    assert len(all_of_kind(For, kernel.body)) == 2
    assert all(access.is_affine for access in accesses(kernel.body))
    first, *tiles = in_tiles("i", "j")
    last = steps.StreamStores("out"), steps.AlignRows("out", ("rows", "row"))
    recipe = first, steps.Align("i", "out", 4), *tiles, *last
    assert_agrees(text(MARCH), **CONFIG, recipe=recipe)


@pytest.mark.parametrize(
    "body",
    [
        "for (int j = 1; j < M; j++) out[j * N + i] = out[(j - 1) * N + i] + 1;",
        "int s = 0; for (int j = 0; j < M; j++) out[j * N + i] = s += a[j * N + i];",
        "int p = 0; for (int j = 0; j < M; j++) { out[j * N + i] = p; if (a[j] > 9) p = a[i]; }",
        "int p = 0; for (int j = 0; j < M; j++) { int v = out[j*N + i]; out[j*N + i] = p; p = v; }",
        "out[i] = 1; for (int j = 0; j < M; j++) out[j * N + i] += a[j];",
        "for (int j = 0; j < M; j++) out[j * N + i] = a[j]; out[(M - 1) * N + i] = 1;",
        "int f = out[i]; for (int j = 0; j < M; j++) out[j * N + i] *= f;",
        f"{CLEAR} for (int j = 0; j < M; j++) out[j * N + i] += out[i];",
        f"{CLEAR} int s = 0; for (int j = 0; j < M; j++) out[j * N + i] += s += a[j];",
        "for (int j = 0; j < M; j++) out[j / 2 * N + i] = a[j];",
        "for (int j = 0; j < M; j++) { if (a[j] > 90) break; out[j * N + i] = 1; }",
    ],
)
def test_trips_that_need_each_other_stay_a_loop(body):
    assert axes(recovered(body)) == ["i"]


def test_loops_over_one_range_become_one_axis_unless_it_would_repeat_a_sum():
    update = "for (int j = 0; j < M; j++) out[j * N + i] += s * a[j];"
    assert len(axes(recovered(f"{CLEAR} for (int s = 0; s < N; s++) {update}"))) == 2
    total = "int s = 0; for (int k = 0; k < N; k++) s += a[k * N + i];"
    assert len(axes(recovered(f"{CLEAR} {total} {update}"))) == 1


def test_a_sum_that_starts_at_its_work_item_is_counted_from_the_common_end():
    kernel = recovered("int s = 0; for (int k = i; k < M; k++) s += a[k]; out[i] = s;")
    (load,) = (access for access in accesses(kernel.body) if access.array == "a")
    assert load.form.text() == "M - k - 1"


def test_nothing_beyond_the_diagonal_is_read_that_may_lie_outside_its_array():
    body = """for (int j = 0; j <= i; j++) {
        int s = 0;
        for (int k = 0; k < M; k++) s += a[k * N + i - j];
        out[i * N + j] = s * a[j];
    }"""
    with recording() as assumed:
        kernel = recovered(body)
    (loop,) = (loop for loop in all_of_kind(For, kernel.body) if loop.counter.name == "k")
    assert "Select" in repr(loop.body)
    assert not any("/" in one.text() for one in assumed if not one.is_room)
