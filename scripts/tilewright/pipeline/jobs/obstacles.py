"""Picks, from what stood in the way of each plan, what did so for the winner's."""

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import variants_named
from tilewright.pipeline.receipts import GenerateFacts


def obstacles_of(job: Job, winner: str) -> tuple[str, ...]:
    """Those of the first plan, where the baseline was kept."""
    facts = job.folder.read(GenerateFacts)
    for variant in variants_named(job, {winner}):
        if variant.plan is not None and variant.plan < len(facts.obstacles_by_plan):
            return facts.obstacles_by_plan[variant.plan]
    return facts.obstacles
