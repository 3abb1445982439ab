"""Stores how the best variant with specialised warps divides its work, for the report."""

from collections.abc import Iterable
from dataclasses import replace

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import kernel_of, variants_named
from tilewright.problem.binding import bind
from tilewright.records.measurements import Measurement
from tilewright.records.results import WarpStepRow, warps_path
from tilewright.records.tables import read_table
from tilewright.schedule.plans import Plan, specialises_warps
from tilewright.schedule.steps.warps import SpecialiseWarps
from tilewright.transforms.warps.dataflow.graph import LANES


def record_warps(job: Job, tried: Iterable[Measurement], winner: str) -> None:
    """The winner, if it is such a variant. Rows of other devices stay."""
    if not any(map(specialises_warps, read_table(job.files.plans, Plan))):
        return
    passed = {trial.variant: trial for trial in tried if trial.status == "ok"}
    divided = [
        (variant, step)
        for variant in variants_named(job, set(passed))
        if isinstance(step := (variant.recipe or [None])[-1], SpecialiseWarps)
    ]
    path, device = warps_path(job.files), job.machine.device
    rows = (
        [row for row in read_table(path, WarpStepRow) if row.device != device]
        if path.exists()
        else []
    )
    if divided:
        times = {name: t.median_ms or t.predicted_ms or float("inf") for name, t in passed.items()}
        variant, step = min(divided, key=lambda v: (v[0].name != winner, times[v[0].name]))
        problem = bind(kernel_of(job), job.spec)
        kernel = problem.kernel
        for earlier in variant.recipe[:-1]:
            kernel = earlier.apply(kernel, problem)
        for number, each in enumerate(step.layout(kernel, problem).steps):
            row = WarpStepRow(
                variant.name,
                device,
                LANES * step.copies,
                number,
                each.tasks,
                tuple(each.work.tolist()),
            )
            if sync := each.barrier:
                waiting, arriving = tuple(sorted(sync.waiting)), tuple(sorted(sync.arriving))
                row = replace(row, barrier=sync.id, waiting=waiting, arriving=arriving)
            rows.append(row)
    job.publish(path, WarpStepRow, rows)
