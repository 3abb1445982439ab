"""What is said of a recipe, beside what can be read off each kernel's text."""

import pytest
from originals import program_reference, reference_for
from project import ROOT
from tilewright.schedule.changes import TELLERS, changes_in
from tilewright.schedule.recipe import _known_steps, to_json
from tilewright.schedule.steps.common import (
    Bind,
    Jam,
    Peel,
    Prefetch,
    Reorder,
    ShareLoads,
    Specialise,
    Split,
    Unroll,
    Vectorise,
)
from tilewright.schedule.steps.lanes import Spread
from tilewright.schedule.steps.overlap import OverlapTiles
from tilewright.schedule.steps.programs import TuneLaunch

BLOCKS = Split("i", 64, "block"), Bind(("block",), "blocks")
VECTORS = *BLOCKS, Split("i", 8, "copy"), Peel("block", ("block",)), Vectorise("i", 8), Jam("copy")


def example(name):
    return (ROOT / "examples" / name).read_text()


def said(problem, *recipe):
    return "\n".join(f"{told.text} {told.count}" for told in changes_in(problem, recipe))


def over_i(statement, count=256):
    text = f"""__global__ void k(const float* in, const float* w, float* out, int N) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= N) return;
        {statement}
    }}"""
    arrays = {name: {"shape": ["8 * N"]} for name in ("in", "w", "out")}
    launch = {"threads": ["N"], "block": [32]}
    return reference_for(text, scalars={"N": count}, launch=launch, arrays=arrays).problem


@pytest.mark.parametrize(
    ("statement", "reused"),
    [
        ("out[i] = in[i];", None),
        ("out[i] = in[2 * i] + in[2 * i + 1];", None),
        ("out[i] = in[i] + in[i + N];", None),
        ("out[i] = in[i]; if (i == 0) out[N] = w[0];", None),
        ("out[i] = in[i] * w[0];", "w"),
        ("out[i] = in[i] + in[i + 1] + w[i];", "in"),
        ("for (int t = 0; t < 5; t++) out[i] += in[i + t] * w[5 * i + t];", "in"),
    ],
)
def test_reuse_is_claimed_only_of_an_array_that_has_it(statement, reused):
    text = said(over_i(statement), Specialise(), *BLOCKS)
    assert "64 work-items along `i`" in text
    assert text.count("reus") == bool(reused)
    assert not reused or f"block, `{reused}` (line 4) is reused along `i`" in text


def test_steps_that_change_nothing_are_left_out():
    recipe = Specialise(), *VECTORS, Unroll("t", 4), ShareLoads()
    whole, ragged = (said(over_i("out[i] = in[i];", count), *recipe) for count in (256, 250))
    assert "edge" in ragged
    assert [word for word in ("edge", "unroll", "Loaded", "loads") if word in whole] == []
    assert "Prefetch" not in said(over_i("out[i] = 1;"), Specialise(), *VECTORS, Prefetch(4))


def test_a_register_tile_counts_the_loads_that_it_saves():
    arrays = {name: {"shape": [48, 48]} for name in "ABC"}
    launch = {"threads": ["N", "M"], "block": [16, 16]}
    scalars = dict.fromkeys("MNK", 48)
    matmul = reference_for(example("matmul.cu"), scalars=scalars, launch=launch, arrays=arrays)
    tiles = Split("row", 3, "rows"), Split("col", 16, "cols"), Split("col", 8, "copy")
    nest = Reorder(("rows", "cols", "copy", "row", "col")), Bind(("rows", "cols"), "blocks")
    registers = Vectorise("col", 8), Jam("row"), Jam("copy"), ShareLoads()
    text = said(matmul.problem, Specialise(), *tiles, *nest, *registers)
    assert "`B` (line 8) is reused along `row`, and `A` (line 8) is reused along `col`" in text
    assert f"the loop over `k` (line 7) has {3 + 2} loads in place of {2 * 3 * 2}." in text


def test_an_undone_schedule_is_told_in_the_lines_that_the_user_wrote():
    arrays = {name: {"shape": ["N"]} for name in ("a", "b", "partial")}
    launch = {"threads": ["N"], "block": [256]}
    dot = reference_for(example("blockdot.cu"), scalars={"N": 1024}, launch=launch, arrays=arrays)
    text = said(dot.problem, Specialise(undone=True), Spread("t", 8))
    assert "(lines 7 and 10): made a plain loop of its reduction and dropped `part`" in text
    assert "the loop (line 6) that reads `a` and `b`" in text


def test_a_program_names_its_kernels_and_counts_its_launches():
    scalars = {"damping": 0.9, "rows": 64, "cols": 64, "steps": 12}
    arrays = {name: {"shape": ["rows", "cols"]} for name in ("height", "speed")}
    ripples = program_reference({"r.cu": example("ripples.cu")}, "ripples", scalars, arrays).problem
    first = Specialise(open=("rows", "cols", "steps"))
    text = said(ripples, first, OverlapTiles(("pull", "move"), 2, (32, 32), 4))
    assert "2 time steps of `pull` (line 21) and `move` (line 22)" in text
    assert f"{12 // 2} in place of {12 * 2}" in text
    own = to_json((Specialise(open=("rows", "cols")), Split("y", 4, "b"), Bind(("b",), "blocks")))
    pull, move = said(ripples, first, TuneLaunch("pull", own), TuneLaunch("move", own)).split("\n")
    assert "`height` (lines 7 and 8) is reused along `y`" in pull
    assert move.startswith("In `move` (line 22)")
    assert "reused" not in move


def test_every_step_is_told_unless_it_only_serves_others():
    ours = {n: it for n, it in _known_steps().items() if it.__module__.startswith("tilewright.")}
    untold = {n for n, step in ours.items() if not (step.change or step in TELLERS)}
    macros = {"SetMacros", "AsText"}  # The select stage tells them, as it has the config.
    assert untold - macros == {"SplitAtBarriers", "Cooperate", "Enclose", "Dissolve"}
