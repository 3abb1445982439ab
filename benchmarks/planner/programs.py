"""Finds each planner's first plan for a program, and times it on `cpu`.

All planners' kernels get the same recipes, so that only their plans for the program differ. A
plan's results must agree with those of the kernels in order.
"""

import statistics
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.compiler import host_library
from tilewright.backends.host.native import load_entry
from tilewright.backends.host.runner import CpuStopwatch
from tilewright.measure.sampling import interleave, median_interval
from tilewright.pipeline.stages.parse import parse_spec
from tilewright.plan.planner import PLANNERS
from tilewright.plan.programs.forms import Forms
from tilewright.plan.programs.planner import plans_among
from tilewright.plan.programs.variants import VariantWriter
from tilewright.problem.spec import KernelSpec
from tilewright.records.results import GroupRow
from tilewright.verify.inputs import Inputs, arguments_of
from tilewright.workers.worker import Worker

from planner.rows import ProgramOutcome

_SEED = (20261225,)
_FINAL_MS = 1000.0
_LIMIT_SECONDS = 300
_ROUNDING = 1e-3  # of an output's largest value, since sums may be grouped otherwise


@dataclass
class _Planned:
    inputs: Inputs
    outcomes: list[ProgramOutcome] = field(default_factory=list)
    entries: dict[str, tuple[Path, str]] = field(default_factory=dict)  # by variant


def compare_on_programs(
    specs: Mapping[str, KernelSpec], target: str, is_timed: bool, cores: int, cache: Path
) -> Iterator[ProgramOutcome]:
    plan = partial(_planned, target, is_timed, cores, cache)
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        cases = list(pool.map(plan, specs, specs.values()))
    if not is_timed:
        yield from (outcome for case in cases for outcome in case.outcomes)
        return
    with Worker(cores) as worker:
        for case in cases:
            yield from worker.call(_timed, case, seconds=_LIMIT_SECONDS)


def _planned(
    name: str, is_built: bool, cores: int, cache: Path, case: str, spec: KernelSpec
) -> _Planned:
    target = describe_target(name, cores)
    found = _Planned(Inputs(parse_spec(spec)[0].kernel, spec, _SEED, {}))
    problem, scheduler = target.native(found.inputs.problem), target.scheduler
    writer = VariantWriter(problem, scheduler.site_variants, "ilp")
    forms = Forms(problem, scheduler.group_offers)
    for planner in PLANNERS:
        plan = plans_among(forms, planner, count=2)[0]
        assert plan.program
        groups = "; ".join(_described(group) for group in plan.program.groups if group.kind)
        moved = sum(group.moved_bytes for group in plan.program.groups)
        outcome = ProgramOutcome(case, name, planner, "", groups, plan.predicted_ms, moved)
        if is_built:
            variant = writer.variant(plan, 0)
            outcome = replace(outcome, variant=variant.name)
            if variant.name not in found.entries:
                emitted = emit_recipe(problem, variant.recipe, target)
                library = host_library(target, emitted.source, problem.relaxed, cache)
                found.entries[variant.name] = library, emitted.entry
        found.outcomes.append(outcome)
    return found


def _described(group: GroupRow) -> str:
    return f"{len(group.sites)} x {group.depth} in {group.level}"


def _timed(case: _Planned) -> list[ProgramOutcome]:
    problem, given = case.inputs.problem, case.inputs.arrays()
    written = [p.name for p in case.inputs.parameters if not p.is_const]
    stopwatch = CpuStopwatch(given, written)
    arguments = list(arguments_of(problem, stopwatch.arrays).values())
    samplers, expected = {}, dict[str, np.ndarray]()
    for outcome in reversed(case.outcomes):  # The kernels in order come first.
        library, entry = case.entries[outcome.variant]
        run = load_entry(library, entry, problem.kernel.parameters).bind(arguments, problem.launch)
        samplers[outcome.variant] = stopwatch.sampler(run)
        samplers[outcome.variant]()
        for array in set(written) - problem.scratch:
            got = stopwatch.arrays[array]
            want = expected.setdefault(array, got.copy())
            if not np.allclose(got, want, 0, _ROUNDING * np.nanmax(abs(want)), equal_nan=True):
                raise AssertionError(f"{outcome.case}: `{array}` is wrong with {outcome.planner}")
    samples = dict(zip(samplers, interleave(list(samplers.values()), _FINAL_MS), strict=True))
    return [_with_times(outcome, samples[outcome.variant]) for outcome in case.outcomes]


def _with_times(outcome: ProgramOutcome, samples: list[float]) -> ProgramOutcome:
    low, high = median_interval(samples)
    return replace(outcome, ms=statistics.median(samples), low_ms=low, high_ms=high)
