import pytest
from agreement import assert_agrees
from originals import reference_for
from tilewright.analysis.survey import Survey
from tilewright.backends import describe_target
from tilewright.backends.cpu.rows import fetching_loops, streaming_loops
from tilewright.backends.cpu.schedule import CpuSchedule
from tilewright.backends.cpu.shapes import blocks_of, register_tiles
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.plans import Plan
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.tiling import Knobs
from tilewright.transforms.normalise.specialise import specialise

TARGET = describe_target("cpu", cores=2)
TEXT = """__global__ void k(const float* x, float* y, int rows, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows) return;
    float mean = 0, top = 0, echo = 0;
    for (int a = 0; a < n; a++) mean += x[i * n + a];
    for (int b = 0; b < n; b++) top = fmaxf(top, x[i * n + b] * n - mean);
    for (int c = 0; c < 9; c++) echo = echo * 0.5f + x[i * n + c];
    for (int d = 0; d < n; d++) y[i * n + d] = x[i * n + d] * top + echo;
}"""
CONFIG = {
    "scalars": {"rows": 7, "n": 211},
    "launch": {"threads": ["rows"], "block": [4]},
    "arrays": {name: {"shape": ["rows", "n"]} for name in "xy"},
}


def spread_shapes(text=TEXT, relaxed=True):
    problem = reference_for(text, **CONFIG, relaxed=relaxed).problem
    survey = Survey(problem, specialise(problem))
    tiles = (tile for tile in register_tiles(survey, TARGET) if tile.spread)
    return survey, [shape for tile in tiles for shape in blocks_of(survey, tile)]


@pytest.mark.parametrize(("relaxed", "loops"), [(True, "abd"), (False, "bd")])
def test_each_loop_that_may_be_is_spread(relaxed, loops):
    assert {shape.spread for shape in spread_shapes(relaxed=relaxed)[1]} == {tuple(loops)}


def test_loops_down_columns_are_left_to_lanes_along_the_grid():
    assert not spread_shapes(TEXT.replace("i * n +", "i + rows *"))[1]


@pytest.mark.parametrize(
    ("term", "across"), [("x[i * n + c]", False), ("own[c - 1] * x[i * n + c]", True)]
)
def test_work_items_with_large_arrays_are_lanes_only_for_a_recurrence(term, across):
    text = (
        TEXT[: TEXT.index("float mean")]
        + f"""float own[200]; own[0] = 1;
        for (int c = 1; c < 200; c++) own[c] = expf({term});
        for (int d = 0; d < 200; d++) y[i * n + d] = own[199 - d]; }}"""
    )
    survey, _ = spread_shapes(text)
    assert any(shape.first.lanes > 1 for shape in register_tiles(survey, TARGET)) == across


def test_a_later_pass_fetches_the_next_row_and_the_last_streams_its_own():
    survey, shapes = spread_shapes()
    shape = next(it for it in shapes if it.copies == 1 and it.first.tiles > 1)
    assert fetching_loops(survey, shape) == {"x": "b"}
    assert streaming_loops(survey, shape) == {"d": "y"}
    plan = Plan(0, shape.stated(), (), 0, "", 0, 0)
    recipe = (Specialise(), *CpuSchedule(survey, plan, Knobs(streaming=True, prefetch=4)).steps())
    source = emit_recipe(survey.problem, recipe, TARGET).source
    assert "tw::prefetch(&x[" in source
    assert "tw::store_streaming(&y[" in source
    assert_agrees(TEXT, **CONFIG, recipe=recipe, target=TARGET)
