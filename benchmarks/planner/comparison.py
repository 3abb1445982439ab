"""Gives each planner the same budget of variants, and finds what its best one does."""

import statistics
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from peers.workload import Workload
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.compiler import host_library
from tilewright.backends.host.native import load_entry
from tilewright.backends.host.runner import CpuStopwatch
from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Emitted
from tilewright.ir import Problem
from tilewright.measure.sampling import Sampler, interleave, median_interval, time_until_stable
from tilewright.plan.planner import PLANNERS, best_plans
from tilewright.schedule.plans import CACHE
from tilewright.schedule.variants import variants_of
from tilewright.schedule.versions import versions_of
from tilewright.transforms.errors import Illegal
from tilewright.verify.traffic import count_traffic
from tilewright.workers.worker import Worker

from planner.cases import CASES
from planner.rows import Outcome

GPU = "cuda:sm_90"
_FINAL_MS = 2000.0
_LIMIT_SECONDS = 300


@dataclass(frozen=True)
class _Candidate:
    outcome: Outcome
    emitted: Emitted


def measure_on_cpu(case: str, budget: int, cores: int, cache: Path) -> list[Outcome]:
    workload, target = CASES[case].workload("cpu"), describe_target("cpu", cores)
    problem = workload.inputs.problem
    candidates = [
        candidate
        for planner in PLANNERS
        for candidate in _candidates(
            Outcome(case, "cpu", planner, "", "", 0), problem, target, budget
        )
    ]
    all_emitted = {candidate.outcome.variant: candidate.emitted for candidate in candidates}
    with ThreadPoolExecutor(cores) as pool:
        built = pool.map(
            lambda p: host_library(target, p.source, True, cache), all_emitted.values()
        )
        libraries = dict(zip(all_emitted, built, strict=True))
    with Worker(cores) as worker:
        return worker.call(_time_winners, workload, candidates, libraries, seconds=_LIMIT_SECONDS)


def count_on_gpu(case: str, budget: int, cache: Path) -> Iterator[Outcome]:
    """With nothing to time, the winner is the first variant that can be built."""
    problem, target = CASES[case].workload(GPU).inputs.problem, describe_target(GPU, 1)
    counted = {}
    for planner in PLANNERS:
        candidate = next(
            _candidates(Outcome(case, GPU, planner, "", "", 0), problem, target, budget)
        )
        if candidate.outcome.variant not in counted:
            counted[candidate.outcome.variant] = count_traffic(problem, candidate.emitted, cache)
        traffic = counted[candidate.outcome.variant]
        yield replace(
            candidate.outcome,
            sectors=traffic.sectors,
            shared_wavefronts=traffic.shared_wavefronts,
            barriers=traffic.barriers,
        )


def _candidates(
    blank: Outcome, problem: Problem, target: Target, budget: int
) -> Iterator[_Candidate]:
    """The first variant of each of the planner's best plans."""
    symbols = versions_of(problem, target.scheduler.alignment)[0]
    plans = best_plans(problem, target.scheduler, budget, blank.planner, symbols=symbols)
    rejected = 0
    for variant in islice(variants_of(problem, plans, target.scheduler), 1, budget + 1):
        try:
            emitted = emit_recipe(problem, variant.recipe, target)
        except Illegal:
            rejected += 1
            continue
        moved = (p for p in plans[variant.plan or 0].placements if p.level != CACHE)
        staged = ", ".join(f"{p.section}: {p.level}" for p in moved)
        outcome = replace(blank, variant=variant.name, staged=staged, rejected=rejected)
        yield _Candidate(replace(outcome, predicted_ms=variant.predicted_ms), emitted)


def _time_winners(
    workload: Workload, candidates: list[_Candidate], libraries: Mapping[str, Path]
) -> list[Outcome]:
    """Checks and times every variant, and then times the planners' winners again in turn."""
    problem, expected = workload.inputs.problem, workload.expected()
    fresh, arguments = workload.arguments(), workload.arguments()
    samplers: dict[str, Sampler] = {}
    times: dict[str, float] = {}
    for name, candidate in {
        candidate.outcome.variant: candidate for candidate in candidates
    }.items():
        for output in expected:
            arguments[output][...] = fresh[output]
        kernel = load_entry(libraries[name], candidate.emitted.entry, problem.kernel.parameters)
        run = kernel.bind(list(arguments.values()), problem.launch)
        run()
        if not workload.wrong_outputs(arguments, expected):
            samplers[name] = CpuStopwatch({}, ()).sampler(run)
            times[name] = time_until_stable(samplers[name], None).median_ms
    winners = []
    for planner in PLANNERS:
        own = [
            candidate.outcome for candidate in candidates if candidate.outcome.planner == planner
        ]
        right = [outcome for outcome in own if outcome.variant in times]
        best = min(right, key=lambda outcome: times[outcome.variant])
        winners.append(replace(best, rejected=own[-1].rejected + len(own) - len(right)))
    finalists = list(dict.fromkeys(winner.variant for winner in winners))
    rounds = interleave([samplers[name] for name in finalists], _FINAL_MS)
    samples = dict(zip(finalists, rounds, strict=True))
    return [_with_times(winner, samples[winner.variant]) for winner in winners]


def _with_times(outcome: Outcome, samples: list[float]) -> Outcome:
    low, high = median_interval(samples)
    return replace(outcome, ms=statistics.median(samples), low_ms=low, high_ms=high)
