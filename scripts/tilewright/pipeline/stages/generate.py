"""Turns the plans, and the settings of the kernel's own macros, into variants."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from tilewright.ir import Problem
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.provenance import metadata
from tilewright.pipeline.jobs.stored import kernel_of
from tilewright.pipeline.receipts import GenerateFacts
from tilewright.problem.binding import bind
from tilewright.problem.macros import other_settings, own_setting
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.records.obstacles import Obstacle
from tilewright.records.results import VariantRow
from tilewright.records.tables import read_table, write_table
from tilewright.schedule.macros import after, placed_at, problem_at
from tilewright.schedule.obstacles import obstacles
from tilewright.schedule.plans import Plan
from tilewright.schedule.recipe import describe, to_json
from tilewright.schedule.steps.macros import AsText, SetMacros
from tilewright.schedule.variants import Variant, variants_of
from tilewright.transforms.normalise.symbols import Symbols

_FOR_A_REFUSAL = "Only its `parameters` were tuned. Without that construct it is transformed too."
_FOR_NO_ROOM = (
    "Make the arrays that the kernel declares smaller, or its block. On `dsp`, the machine's "
    "`description` gives the sizes of the scratchpads."
)


def run(job: Job) -> GenerateFacts:
    problem, plans = bind(kernel_of(job), job.spec), read_table(job.files.plans, Plan)
    blocking: list[tuple[str, ...]]
    if refusal := job.parsed.notes.refusal:
        variants, blocking = _as_text(job), [(str(Obstacle(refusal, _FOR_A_REFUSAL)),)]
    else:
        own = [plan for plan in plans if not plan.macros]
        variants = job.machine.scheduler.variants(problem, own)
        if job.spec.macros:
            variants = list(_with_settings(job, problem, plans, variants))
        blocking = _obstacles_by_plan(job, job.machine.native(problem), plans)
    rows = map(_row, variants)  # They may be a million, and name no file.
    write_table(job.files.variants, VariantRow, rows, metadata(*job.provenance))
    job.say(f"{len(variants)} variant(s) from {len(plans)} plan(s)")
    by_plan = job.places.scrub(tuple(blocking))
    return GenerateFacts(len(variants), by_plan[0] if by_plan else (), by_plan)


def _obstacles_by_plan(job: Job, problem: Problem, plans: Sequence[Plan]) -> list[tuple[str, ...]]:
    """With no plan nothing was transformed, and so nothing was blocked."""
    if problem.kernel.is_program:
        return [plan.program.obstacles if plan.program else () for plan in plans]
    if plans and all(plan.limit for plan in plans):
        return [(str(Obstacle(plans[0].limit, _FOR_NO_ROOM)),)]

    @cache
    def of_version(symbols: Symbols | None) -> tuple[str, ...]:
        return () if job.spec.mechanism else tuple(map(str, obstacles(problem, symbols)))

    return [of_version(None if plan.macros or plan.limit else plan.symbols) for plan in plans]


def _with_settings(
    job: Job, baseline: Problem, plans: Sequence[Plan], own: Sequence[Variant]
) -> Iterator[Variant]:
    """The baseline's variants, then those of each planned setting, then all as written."""
    yield from (placed_at(own_setting(job.spec), variant) for variant in own)
    for setting, rows in groupby((p for p in plans if p.macros), key=lambda plan: plan.macros):
        problem = job.machine.native(problem_at(setting, job.spec, baseline))
        _, *planned = variants_of(problem, list(rows), job.machine.scheduler)
        yield from (after(SetMacros.to(setting), variant) for variant in planned)
    yield from (after(SetMacros.to(setting), own[0]) for setting in other_settings(job.spec))


def _as_text(job: Job) -> list[Variant]:
    plain = Variant(GENERAL_VARIANT, None, (), {}, 0.0)
    general = placed_at(own_setting(job.spec), plain)
    return [general, *(after(AsText.to(setting), plain) for setting in other_settings(job.spec))]


def _row(variant: Variant) -> VariantRow:
    return VariantRow(
        variant=variant.name,
        plan=variant.plan,
        recipe=to_json(variant.recipe),
        steps=tuple(describe(variant.recipe)),
        choices=variant.choices,
        predicted_ms=variant.predicted_ms,
        any_size=variant.any_size,
    )
