"""The global memory that each program's winner and its original move, from a results folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.backends.emitting import emit_recipe
from tilewright.emulator.executor import Schedule
from tilewright.emulator.programs import compile_program
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import reference_of, variants_named
from tilewright.pipeline.workspace import Workspace
from tilewright.records.layout import summary_path
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT, Measurement
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_table
from tilewright.verify.check import Checker
from tilewright.verify.inputs import constant_arrays
from tilewright.verify.original.reference import Reference

_SECONDS = 600


@dataclass(frozen=True)
class Moved:
    program: str
    status: str
    original_sectors: int | None = None  # compulsory, from samples at the configured size
    winner_sectors: int | None = None
    original_ms: float | None = None  # predicted
    winner_ms: float | None = None
    whole_size: str | None = None  # at which both were run and counted in full
    whole_share: float | None = None


def moved(results: Path, target: str, only: Sequence[str], whole: bool) -> Iterator[Moved]:
    workspace = Workspace(results.resolve())
    for row in read_table(summary_path(results), SummaryRow):
        if row.target != target or (only and row.kernel not in only):
            continue
        if not row.variant:
            yield Moved(row.kernel, row.status)
            continue
        job = Job(workspace, row.kernel, target)
        rows = {it.variant: it for it in read_table(job.files.measurements, Measurement)}
        own, best = rows[ORIGINAL_VARIANT], rows[row.variant]
        sectors = own.compulsory_sectors, best.compulsory_sectors
        found = Moved(row.kernel, row.status, *sectors, own.predicted_ms, best.predicted_ms)
        yield _with_whole_runs(found, job, row.variant) if whole else found


def _with_whole_runs(found: Moved, job: Job, variant: str) -> Moved:
    """The user's own text and the winner, watched throughout at the larger ragged size."""
    reference: Reference = reference_of(job)
    (winner,) = variants_named(job, {GENERAL_VARIANT if variant == ORIGINAL_VARIANT else variant})
    *_, case = reference.other_cases()
    emitted = emit_recipe(reference.problem, winner.recipe, job.machine)
    if not emitted.serves(case.problem, reference.problem):
        emitted = emit_recipe(case.problem, winner.recipe, job.machine)
    own = reference.original.text(), reference.original.kernel_expression
    checker, problem, sectors = Checker(case), case.problem, []
    for text, entry in (own, emitted.for_emulator):
        checker.prepare()
        program = compile_program(text, entry, reference.cache, watched=True)
        schedule = Schedule(timeout_seconds=_SECONDS, counted=True)
        trace = program.run(checker.arguments, schedule, constant_arrays(problem), problem.scratch)
        if not (verdict := checker.judge()).ok:
            return replace(found, status=f"wrong {verdict.message}")
        assert trace.traffic
        sectors.append(trace.traffic.compulsory_sectors)
    return replace(found, whole_size=case.size_name, whole_share=sectors[1] / sectors[0])
