"""The jobs that tuned a kernel for the entries of its `sizes`."""

from collections.abc import Sequence
from dataclasses import replace

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.requests import SizesRequest


def other_sizes(job: Job) -> list[Job]:
    return [replace(job, kernel=name) for name in job.folder.read(SizesRequest).names]


def tuned_at(site: Job, others: Sequence[Job]) -> dict[str, int | float]:
    """Its values of the scalars that any of the others varies."""
    varied = sorted({name for other in others for name in other.spec.varied})
    return {name: site.spec.scalars[name] for name in varied}
