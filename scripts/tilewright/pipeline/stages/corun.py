"""Plans a group on one target, and runs the best plans and both baselines to choose among them."""

from contextlib import closing
from dataclasses import replace

from tilewright.backends.interface.divisible import Divisible
from tilewright.colocate.arrangements import arrangements_of, choose
from tilewright.colocate.session import Session, run_together
from tilewright.diagnostics import KernelError
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.provenance import SharingProvenance, metadata
from tilewright.pipeline.jobs.stored import reference_of
from tilewright.pipeline.receipts import LadderFacts
from tilewright.problem.spec import SharingSpec
from tilewright.records.sharing import (
    MemberRow,
    ShareRow,
    arrangements_path,
    ladder_path,
    problem_of,
)
from tilewright.records.tables import read_table, write_table


def run(job: Job) -> None:
    group, machine = job.workspace.folder(group=job.group).read(SharingSpec), job.machine
    assert isinstance(machine, Divisible)
    members = {kernel: replace(job, kernel=kernel) for kernel in group.kernels}
    ladders = {k: read_table(ladder_path(own.files), ShareRow) for k, own in members.items()}
    first, *others = (own.folder.read(LadderFacts) for own in members.values())
    if any(other.slots != first.slots for other in others):
        raise KernelError("its kernels were tuned on devices that divide differently")
    arrangements = arrangements_of(group, job.target, ladders, first.slots)
    if machine.has_device:
        references = {kernel: reference_of(own) for kernel, own in members.items()}
        with closing(Session(references, machine, (job.results, job.target))) as session:
            if tuple(session.sizes) != first.slots:
                raise KernelError(f"this device divides differently. {session.obstacle}".strip())
            run_ms = sum(max(row.ms or 0.0 for row in rows) for rows in ladders.values())
            arrangements = run_together(session, arrangements, run_ms * len(ladders))
    chosen = choose(group, arrangements)
    rows = [
        replace(row, chosen=one is chosen, message=row.message or first.obstacle)
        for one in arrangements
        for row in one
    ]
    problems = {kernel: problem_of(ladder_path(own.files)) for kernel, own in members.items()}
    provenance = metadata(SharingProvenance(first.slots, group.max_slowdown, problems))
    path = arrangements_path(job.results, group.name, job.target)
    write_table(path, MemberRow, job.places.scrub(rows), job.places.scrub(provenance))
    if first.obstacle:
        job.say(f"{first.obstacle}. Only the baselines were run.")
    job.say(_summary(chosen))


def _summary(chosen: list[MemberRow]) -> str:
    first = chosen[0]
    shares = ", ".join(f"{row.kernel} on {row.share}" for row in chosen)
    total = first.total or first.predicted_total
    return f"{first.arrangement} is best ({shares}): total throughput {total:.2f}, {first.status}"
