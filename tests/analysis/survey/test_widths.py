import pytest
from agreement import assert_agrees
from small_kernels import Small
from tilewright.backends.cpu.target import probe_cpu
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.recipe import GENERAL

STRAY = """double total = 0;
    for (int j = 0; j < pick[i]; j++) total += a[i + j] * a[j];
    if (total * 0.1 > 700.3) total = fmin(exp(1 / total), 1.00001);
    out[i] = total + sinf(a[i]);"""
MOSTLY = "double x = a[i]; for (int j = 0; j < 50; j++) x = x * 0.1 + 1 / x; out[i] = x;"


@pytest.mark.parametrize(("body", "lane_bytes"), [(STRAY, 4), (MOSTLY, 8)])
def test_lanes_are_counted_for_the_numbers_that_do_the_work(body, lane_bytes):
    cpu = probe_cpu(1)
    source = emit_recipe(Small(body, type="float").problem, GENERAL, cpu).source
    assert f"#define TW_LANES {cpu.vector_bytes // lane_bytes}\n" in source


@pytest.mark.parametrize("width", sorted({min(probe_cpu(1).vector_bytes, w) for w in (16, 32, 64)}))
def test_doubles_that_fill_two_registers_are_right(width):
    small, cpu = Small(STRAY, type="float", relaxed=True), probe_cpu(1)
    assert_agrees(small.text, **small.config(), target=cpu.with_settings({"vector_bytes": width}))
