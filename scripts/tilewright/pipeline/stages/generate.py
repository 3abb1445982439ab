"""Turns the plans into variants."""

from typing import Any

from tilewright.config.binding import bind
from tilewright.pipeline.job import Job
from tilewright.pipeline.stored import kernel_of, plans_of
from tilewright.recipes.obstacles import obstacles
from tilewright.recipes.recipe import describe, to_json
from tilewright.recipes.variants import Variant, variants_of
from tilewright.records.results import VariantRow
from tilewright.records.tables import write_table


def run(job: Job) -> dict[str, Any]:
    problem, plans = bind(kernel_of(job), job.spec), plans_of(job)
    variants = variants_of(problem, plans, job.machine)
    write_table(job.files.variants, VariantRow, map(_row, variants), job.provenance)
    job.say(f"{len(variants)} variant(s) from {len(plans)} plan(s)")
    return {"variants": len(variants), "obstacles": obstacles(problem)}


def _row(variant: Variant) -> VariantRow:
    return VariantRow(
        variant=variant.name,
        plan=variant.plan,
        recipe=to_json(variant.recipe),
        steps=tuple(describe(variant.recipe)),
        choices=variant.choices,
        predicted_ms=variant.predicted_ms,
    )
