"""Runs the user's own text, to find its faults and the answers that variants must match."""

import json
from dataclasses import asdict

from tilewright.export.origin import with_paths
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import reference_of
from tilewright.problem.binding import bind
from tilewright.records.layout import original_path
from tilewright.records.ledger import Ledger
from tilewright.records.places import Places


def run(job: Job) -> None:
    reference = reference_of(job)
    original = reference.original
    bind(reference.kernel, job.spec)
    job.say("running the original")
    reference.validate()
    # With this, results that are passed on say what was tuned, also without the sources.
    spec = with_paths(asdict(job.spec), Places(job.results, job.results).remember)
    portable = {"spec": json.dumps(spec), "seed": job.inputs.seed}
    portable |= {"entry": original.kernel_expression, "text": original.text()}
    path = original_path(job.results, job.kernel, job.target)
    Ledger(path.parent).write({path.name: json.dumps(portable, indent=1).encode()})
