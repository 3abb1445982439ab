"""Runs the user's own text, to find its faults and the answers that variants must match."""

import json

from tilewright.config.binding import bind
from tilewright.config.spec import to_json
from tilewright.pipeline.job import Job
from tilewright.pipeline.stored import kernel_of, original_of
from tilewright.pipeline.workspace import RESULTS
from tilewright.records.files import write_text
from tilewright.records.layout import original_path
from tilewright.verify.reference import Reference


def run(job: Job) -> None:
    kernel, original = kernel_of(job), original_of(job)
    bind(kernel, job.spec)
    job.say("running the original")
    Reference(original, kernel, job.spec, job.seed, job.cache).examine()
    # With this, the variants can be checked on a machine that lacks the sources.
    portable = {"spec": to_json(job.spec), "seed": job.seed}
    portable |= {"entry": original.kernel_expression, "text": original.text()}
    write_text(original_path(RESULTS, job.kernel), json.dumps(portable, indent=1))
