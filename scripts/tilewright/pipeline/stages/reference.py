"""Runs the user's own text, to find its faults and the answers that variants must match."""

import json
from dataclasses import asdict
from typing import Any

from tilewright.config.binding import bind
from tilewright.config.spec import to_json
from tilewright.pipeline.job import Job
from tilewright.pipeline.stored import reference_of
from tilewright.pipeline.workspace import RESULTS
from tilewright.records.files import write_text
from tilewright.records.layout import original_path
from tilewright.verify.demand import count_demand


def run(job: Job) -> dict[str, Any]:
    reference = reference_of(job)
    original = reference.original
    bind(reference.kernel, job.spec)
    job.say("running the original")
    reference.examine()
    # With this, the variants can be checked on a machine that lacks the sources.
    portable = {"spec": to_json(job.spec), "seed": job.seed}
    portable |= {"entry": original.kernel_expression, "text": original.text()}
    write_text(original_path(RESULTS, job.kernel), json.dumps(portable, indent=1))
    demand = count_demand(reference)
    return {"demand": demand and asdict(demand)}
