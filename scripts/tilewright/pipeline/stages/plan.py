"""Solves the integer program, and stores its best plans."""

from tilewright.config.binding import bind
from tilewright.pipeline.job import Job
from tilewright.pipeline.stored import kernel_of
from tilewright.pipeline.workspace import Failure
from tilewright.plan.planner import best_plans
from tilewright.recipes.plans import Plan
from tilewright.records.results import PlacementRow, PlanRow
from tilewright.records.tables import write_table


def run(job: Job) -> None:
    plans = best_plans(bind(kernel_of(job), job.spec), job.machine)
    write_table(job.files.plans, PlanRow, map(_row, plans), job.provenance)


def give_up(job: Job, _: Failure) -> None:
    write_table(job.files.plans, PlanRow, [], job.provenance)


def _row(plan: Plan) -> PlanRow:
    placements = tuple(PlacementRow(**vars(placement)) for placement in plan.placements)
    return PlanRow(**vars(plan) | {"placements": placements})
