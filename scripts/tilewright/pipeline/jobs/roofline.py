"""Sets what a winner does against what its device gives."""

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.target import Target
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import reference_of
from tilewright.records.results import Roofline
from tilewright.tune.evaluate import device_calls
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.finals import Outcome
from tilewright.verify.original.reference import Reference
from tilewright.workers.worker import Worker

_SECONDS = 180.0


def roofline_of(job: Job, bench: Bench, final: Outcome) -> Roofline | None:
    target, winner = bench.target, final.built[final.variant].binary
    assert winner
    try:
        if target.host_cores and final.best_ms:
            return bench.on_device(_measured, target, winner, final.best_ms, seconds=_SECONDS)
        with Worker() as worker:
            return worker.call(_nominal, target, winner, reference_of(job), seconds=_SECONDS)
    except Exception as error:  # No figure may cost the winner.
        job.say(f"the report will have no roofline: {error}")
        return None


def _measured(target: Target, winner: Binary, best_ms: float) -> Roofline | None:
    return target.measured_roofline(winner, best_ms, device_calls.runner())


def _nominal(target: Target, winner: Binary, reference: Reference) -> Roofline | None:
    return target.nominal_roofline(winner, reference)
