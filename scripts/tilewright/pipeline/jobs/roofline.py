"""Sets what a winner does against what its device gives."""

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import reference_of
from tilewright.records.results import Roofline
from tilewright.tune.evaluate import device_calls
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.finals import Outcome
from tilewright.workers.worker import Worker

_SECONDS = 180.0


def start_gauge(job: Job, bench: Bench, finalist: Attempt, ms: float) -> None:
    """Lets the finals measure the roofs in the same rounds as the winner."""
    if job.with_report and bench.target.host_cores:
        try:
            call = device_calls.start_gauge, bench.target, finalist.binary, ms
            bench.on_device(*call, seconds=_SECONDS)
        except Exception as error:  # No figure may cost the winner.
            job.say(f"the report will have no roofline: {error}")


def roofline_of(job: Job, bench: Bench, final: Outcome) -> Roofline | None:
    target, winner = bench.target, final.built[final.variant].binary
    try:
        if target.host_cores:
            return bench.on_device(device_calls.end_gauge, winner, seconds=_SECONDS)
        with Worker() as worker:
            return worker.call(target.nominal_roofline, winner, reference_of(job), seconds=_SECONDS)
    except Exception as error:
        job.say(f"the report will have no roofline: {error}")
        return None
