"""The host stops at each broken rule of the machine. Every fault is planted in right code."""

import re
import subprocess
from dataclasses import replace
from functools import cache

import agreement
import pytest
from originals import reference_for
from tilewright.analysis.survey import Survey
from tilewright.backends.dsp.scheduler import DspSchedule
from tilewright.backends.dsp.target import DspTarget, describe_dsp
from tilewright.backends.emitting import emit_recipe
from tilewright.diagnostics import ConfigError
from tilewright.plan.planner import best_plans
from tilewright.records.results import Placement
from tilewright.schedule.plans import SCALAR_SCRATCHPAD, VECTOR_SCRATCHPAD, Plan
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.tiling import Knobs
from tilewright.schedule.variants import variants_of
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise
from tilewright.workers.errors import Crash

TEXT = """__global__ void k(const float* x, const float* w, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = x[i] * w[0] + x[i + 1] * w[1];
}"""
CONFIG = {
    "scalars": {"N": 203},
    "launch": {"threads": ["N"], "block": [32]},
    "arrays": {"x": {"shape": ["N + 1"]}, "w": {"shape": [2]}, "y": {"shape": ["N"]}},
}
DSP = describe_dsp()
PLAIN_SDK = """
#define TW_READ(T, place) (*(place))
#define TW_ROUTINE static inline
#define TW_WRITE TW_READ
#define TW_VECTOR_READ TW_READ
#define TW_VECTOR_WRITE TW_READ
#define TW_ALL_LANES TW_LANE_BY_LANE
static inline void tw_open(size_t a, size_t b) {}
static inline void tw_close(void) {}
static inline void* tw_allocate(tw_memory memory, size_t bytes) { return 0; }
static inline void tw_dma_wait(const void* buffer, size_t bytes) {}
static inline void tw_dma_start(void* to, const void* from, size_t size, long long a, long long b,
                                long long c, long long d, long long e, long long f) {}
"""


@cache
def problem():
    return reference_for(TEXT, **CONFIG).problem


def recipe(rotating=1):
    survey = Survey(problem(), specialise(problem()))
    placements = tuple(
        Placement(c.name, c.array, VECTOR_SCRATCHPAD if c.axes else SCALAR_SCRATCHPAD, 0, "")
        for c in survey.candidates
    )
    shape = {"axis": next(iter(survey.axes)), "lanes": 16, "tiles": 2, "rotating": rotating}
    plan = Plan(0, shape, placements, 0, "", 0, 0)
    return (Specialise(), *DspSchedule(survey, plan, Knobs()).steps())


@pytest.mark.parametrize("rotating", [0, 1])
def test_the_code_is_right_before_anything_is_planted(rotating):
    agreement.assert_agrees(TEXT, **CONFIG, recipe=recipe(rotating), target=DSP)


@pytest.mark.parametrize(
    ("pattern", "planted", "error"),
    [
        (r"tw_open\(\d+", "tw_open(256", "the vector scratchpad overflows"),
        (r"(tw_open\(\d+), \d+", r"\1, 4", "the scalar scratchpad overflows"),
        (r"(y_tile = tw_allocate\(\w+), \d+", r"\1, 40", "overflows the buffers of a scratchpad"),
        (r"tw_dma_wait\(&x_tile.*", "", "read before its wait"),
        (r"tw_dma_wait\(&w_tile.*", "", "read before its wait"),
        (r"tw_dma_wait\(&y_tile.*", "", "overwritten before its wait"),
        (r"tw_dma_wait\(&y_tile\[0\].*", "", "ends before a transfer's wait"),
        (r"(tw_v\w*load\w*\(&)x_tile", r"\1x", "a vector access is outside"),
        (r"(x_tile = tw_allocate\(TW_)VECTOR", r"\1SCALAR", "a vector access is outside"),
    ],
)
def test_a_broken_rule_is_an_error(monkeypatch, pattern, planted, error):
    def miscompile(*arguments):
        emitted = emit_recipe(*arguments)
        return replace(emitted, source=re.sub(pattern, planted, emitted.source))

    monkeypatch.setattr(agreement, "emit_recipe", miscompile)
    with pytest.raises(Crash, match=f"dsp error: .*{error}"):
        agreement.assert_agrees(TEXT, **CONFIG, recipe=recipe(), target=DSP)


def test_a_rotating_buffer_is_asked_for_a_trip_early_and_a_steady_one_once():
    source = emit_recipe(problem(), recipe(), DSP).source.partition("void k_tuned")[2]
    before, _, loop = source.partition("for (int ")
    assert "tw_dma_start(&x_tile" in before
    assert loop.index("tw_dma_start(&x_tile") < loop.index("tw_dma_wait(&x_tile")
    assert "tw_dma_start(&w_tile" in before
    assert "tw_dma_start(&w_tile" not in loop


def test_both_halves_count_against_the_scratchpad():
    small = replace(DSP, vector_scratchpad_bytes=384)
    emit_recipe(problem(), recipe(rotating=0), small)
    with pytest.raises(Illegal, match="too large for the vector scratchpad"):
        emit_recipe(problem(), recipe(rotating=1), small)


def test_every_plan_for_a_small_scratchpad_fits_it():
    small = replace(DSP, vector_scratchpad_bytes=1024, dma_start_cycles=1)
    plans = best_plans(problem(), small.scheduler, 6)
    assert any(plan.tiling().rotating for plan in plans)
    for variant in variants_of(problem(), plans, small.scheduler):
        emit_recipe(problem(), variant.recipe, small)


def test_the_code_is_standard_c_and_needs_only_the_header_of_an_sdk(tmp_path):
    (tmp_path / "sdk.h").write_text(PLAIN_SDK)
    (tmp_path / "k.c").write_text(emit_recipe(problem(), recipe(), DSP).source)
    for sdk in ([], ['-DTW_DSP_SDK="sdk.h"', "-I."]):
        command = ["cc", "-std=c11", "-pedantic-errors", f"-I{DspTarget.headers}", "-c", "k.c"]
        subprocess.run(command + sdk, cwd=tmp_path, check=True)


def test_a_description_overrides_the_default(tmp_path):
    path = tmp_path / "tiny.toml"
    path.write_bytes(b"\xef\xbb\xbfvector_scratchpad_bytes = 4_096\r\n")
    assert describe_dsp(path) == replace(DSP, device="tiny", vector_scratchpad_bytes=4096)


@pytest.mark.parametrize(
    "text", ["lanes = 8", "clock_mhz = 0", "clock_mhz = true", "device = 3", "clock_mhz =", None]
)
def test_a_bad_description_is_named(tmp_path, text):
    path = tmp_path / "mine.toml"
    if text:
        path.write_text(text)
    with pytest.raises(ConfigError, match=r"mine\.toml"):
        describe_dsp(path)
