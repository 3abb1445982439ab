"""Solves the integer program, and stores its best plans."""

from tilewright.config.binding import bind
from tilewright.pipeline.job import Job
from tilewright.pipeline.stored import kernel_of
from tilewright.plan.planner import best_plans
from tilewright.records.results import PlanRow
from tilewright.records.rows import from_plain, to_plain
from tilewright.records.tables import write_table


def run(job: Job) -> None:
    plans = best_plans(bind(kernel_of(job), job.spec), job.machine)
    rows = [from_plain(PlanRow, to_plain(plan)) for plan in plans]
    write_table(job.files.plans, PlanRow, rows, job.provenance)
