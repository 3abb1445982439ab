"""Runs the user's own text, to find its faults and the answers that variants must match."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tilewright.export.origin import with_paths
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import reference_of
from tilewright.pipeline.workspace import RESULTS
from tilewright.problem.binding import bind
from tilewright.records.layout import original_path
from tilewright.records.ledger import Ledger
from tilewright.records.places import Places
from tilewright.verify.demand import count_demand


def run(job: Job) -> dict[str, Any]:
    reference = reference_of(job)
    original = reference.original
    bind(reference.kernel, job.spec)
    job.say("running the original")
    reference.examine()
    # With this, the variants can be checked on a machine that lacks the sources.
    spec = with_paths(asdict(job.spec), Places(Path.cwd(), Path.cwd()).remember)
    portable = {"spec": json.dumps(spec), "seed": job.seed}
    portable |= {"entry": original.kernel_expression, "text": original.text()}
    path = original_path(RESULTS, job.kernel, job.target)
    Ledger(path.parent).write({path.name: json.dumps(portable, indent=1).encode()})
    demand = count_demand(reference)
    return {"demand": demand and asdict(demand)}
