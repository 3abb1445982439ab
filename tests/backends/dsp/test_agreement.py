"""Workloads and random kernels give on `dsp` what their original text gives."""

import os
import random
from dataclasses import replace
from pathlib import Path

import pytest
from agreement import assert_agrees, assert_code_agrees, library_verdict, reference_for
from libraries import build_dsp_library
from originals import shared_cache
from random_kernels import random_kernel
from random_recipes import admitted_calls
from small_workloads import SIZES, SUITE_OF
from tilewright.analysis.survey import Survey
from tilewright.backends.dsp.costs import is_cut_by_chunks
from tilewright.backends.dsp.scheduler import DspSchedule
from tilewright.backends.dsp.target import describe_dsp
from tilewright.backends.emitting import emit_recipe
from tilewright.config.load import load_config
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.parse import parse_kernel
from tilewright.plan.planner import best_plans
from tilewright.records.results import Placement
from tilewright.schedule.plans import Plan
from tilewright.schedule.recipe import GENERAL, from_json, to_json
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.tiling import Knobs
from tilewright.schedule.variants import variants_of
from tilewright.schedule.versions import open_version
from tilewright.transforms.normalise.specialise import specialise
from tilewright.verify.original.reference import Reference

CONFIGS = [Path(__file__).parents[3] / "benchmarks" / suite / "config.yaml" for suite in SIZES]
SPECS = [spec for config in CONFIGS for spec in load_config(config).kernels.values()]
SEEDS = range(*map(int, os.environ.get("TILEWRIGHT_TEST_SEEDS", "0:3").split(":")))
ROOMY = replace(describe_dsp(), vector_scratchpad_bytes=1 << 23, scalar_scratchpad_bytes=1 << 22)


def random_dsp_recipe(problem, rng):
    """Small blocks and mostly staged sections, so that buffers take many turns."""
    symbols = open_version(problem)
    survey = Survey(problem, specialise(problem, symbols))
    if not survey.axes:
        return GENERAL
    options = [
        o
        for o in ROOMY.scheduler.options(survey, lambda _: True)
        if min(o.capacities.values()) >= 0
    ]
    option = rng.choice([o for o in options if o.shape.first.tiles * o.shape.second.tiles <= 4])
    shape = replace(option.shape, rotating=int(rng.random() < 0.8))
    may_chunk = survey.main_loop and survey.is_free
    if may_chunk and not any(is_cut_by_chunks(survey, c) for c in survey.candidates):
        shape = shape.with_loop(survey.main_loop, chunk=rng.choice([0, 2, 4]))
    placements = []
    for section in survey.candidates:
        allocations = option.allocations[section.name]
        level = rng.choice([*allocations, *allocations[1:] * 4]).level
        placements.append(Placement(section.name, section.array, level, 0, ""))
    plan = Plan(0, shape.stated(), tuple(placements), 0, "", 0, 0).leaving_open(symbols)
    steps = DspSchedule(survey, plan, Knobs()).steps()
    return from_json(to_json((Specialise.leaving(symbols), *steps)))


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_a_workload_is_right_at_a_ragged_size(spec):
    parsed, target = parse_kernel(spec.source), describe_dsp()
    spec = replace(spec, scalars=spec.scalars | SIZES[SUITE_OF[spec.name]][spec.name])
    original = Original(spec.source, parsed.entry, parsed.kernel.language)
    reference = Reference(original, parsed.kernel, spec, 0, shared_cache())
    problem = reference.problem
    _, planned = variants_of(problem, best_plans(problem, target.scheduler, 1), target.scheduler)
    emitted = emit_recipe(problem, planned.recipe, target)
    library = build_dsp_library(emitted.source, shared_cache())
    verdict = library_verdict(reference, library, emitted.entry)
    assert verdict.ok, f"{verdict.message}\n\n{emitted.source}"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_recipe_on_a_random_kernel_agrees_with_the_original(seed):
    sample, rng = random_kernel(seed), random.Random(seed)
    tuned_for = reference_for(sample.text, **sample.config())
    emitted = emit_recipe(tuned_for.problem, random_dsp_recipe(tuned_for.problem, rng), ROOMY)
    for call in [tuned_for, *admitted_calls(emitted, tuned_for, rng, 2)]:
        assert_code_agrees(emitted, ROOMY, call)
    if seed % 4 == 0:
        assert_agrees(sample.text, **sample.config(), recipe=GENERAL, target=ROOMY)
