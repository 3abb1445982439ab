"""Solves the integer program, and stores its best plans."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tilewright.diagnostics import KernelError
from tilewright.ir import Problem
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import kernel_of
from tilewright.plan.planner import best_plans
from tilewright.problem.binding import bind
from tilewright.problem.macros import Setting, other_settings
from tilewright.records.results import PlanRow
from tilewright.schedule.macros import problem_at, spread
from tilewright.schedule.plans import Plan
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise

PLANNED_SETTINGS = 8  # of the kernel's own macros, besides the baseline's
PLANS_FOR_A_SETTING = 8


def run(job: Job) -> None:
    rows = [replace(plan, rank=n, macros=setting) for n, (setting, plan) in enumerate(_plans(job))]
    job.publish(job.files.plans, PlanRow, rows)


def _plans(job: Job) -> Iterator[tuple[Setting, Plan]]:
    spec, machine = job.spec, job.machine
    if refusal := job.parsed.notes.refusal:
        if not (machine.runs_original and machine.has_device):
            hint = "Its parameters can still be tuned, but only on `cuda` with a GPU."
            raise KernelError(refusal, hint=hint)
        return
    baseline = machine.native(bind(kernel_of(job), spec))
    if spec.macros and not spec.macros.transforms:
        return
    for plan in machine.scheduler.plans(baseline, spec.planner):
        yield {}, plan
    for setting, problem in _unlike_problems(job, baseline) if spec.macros else ():
        for plan in best_plans(
            problem, machine.scheduler, PLANS_FOR_A_SETTING, planner=spec.planner
        ):
            yield setting, plan


def _unlike_problems(job: Job, baseline: Problem) -> Iterator[tuple[Setting, Problem]]:
    """A setting that only changes the block of a free kernel leaves the same problem."""
    seen = [specialise(baseline).body]
    for setting in spread(other_settings(job.spec), PLANNED_SETTINGS):
        with suppress(Illegal):  # Its variant as written will say why.
            problem = job.machine.native(problem_at(setting, job.spec, baseline))
            if (kernel := specialise(problem).body) not in seen:
                seen.append(kernel)
                yield setting, problem
