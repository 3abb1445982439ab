from dataclasses import replace

import pytest
from agreement import assert_code_agrees
from originals import at_sizes, reference_for
from tilewright.backends.cpu.target import probe_cpu
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.steps.common import Bind, Reorder, Specialise, Split

TEXT = """__global__ void k(const float* x, float* y, int H, int W) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < H && j < W) { %s }
}"""
RECIPE = (
    Specialise(open=("H", "W")),
    Split("i", 3, "rows"),
    Split("j", 5, "columns"),
    Reorder(("rows", "columns", "i", "j")),
    Bind(("rows", "columns"), "blocks"),
)


def emitted_for(body):
    launch, array = {"threads": ["W", "H"], "block": [8, 8]}, {"shape": ["H", "W"]}
    given = {"scalars": {"H": 31, "W": 43}, "launch": launch, "arrays": {"x": array, "y": array}}
    reference, cpu = reference_for(TEXT % body, **given), replace(probe_cpu(2), cores=2)
    return emit_recipe(reference.problem, RECIPE, cpu), cpu, reference


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (7, 23), (101, 103), (601, 607)])
def test_each_block_runs_once_in_a_call_of_any_length(rows, columns):
    emitted, cpu, reference = emitted_for("y[i * W + j] += x[i * W + j];")
    assert "tw::in_parts" in emitted.source
    assert_code_agrees(emitted, cpu, at_sizes(reference, {"H": rows, "W": columns}))


@pytest.mark.parametrize(
    "body",
    [
        "for (int k = 0; k < W; k++) y[i * W + j] += x[i * W + k];",
        "while (y[i * W + j] < 9) y[i * W + j] += 1;",
    ],
)
def test_blocks_of_unknown_length_are_always_shared(body):
    assert "tw::in_parts" not in emitted_for(body)[0].source
