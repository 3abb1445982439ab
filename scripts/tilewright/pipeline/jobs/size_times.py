"""Times the winner at smaller and larger sizes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tilewright.export.winner import stored_versions
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.other_sizes import other_sizes, tuned_at
from tilewright.pipeline.jobs.stored import kernel_of
from tilewright.problem.binding import bind
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.records.results import SizeTime
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.finals import Outcome
from tilewright.tune.scaling.climb import Climb, Code


def size_times_of(job: Job, bench: Bench, final: Outcome) -> tuple[SizeTime, ...]:
    """None without a device."""
    can_be_watched = bench.reference.runs_on_host
    if not (bench.has_device and can_be_watched):
        return ()
    try:
        general, baseline = (_untuned(final, name) for name in (GENERAL_VARIANT, bench.baseline))
        versions = list(_versions(job, final, general))
        return Climb(bench, versions, general, baseline, job.say, final.against_ms).times()
    except Exception as error:  # The winner is checked and timed, and no figure may cost it that.
        job.say(f"the report will have no times at other sizes: {error}")
        return ()


def _untuned(final: Outcome, name: str) -> Code:
    binary = final.built[name].binary
    assert binary and final.baseline_ms
    return Code(name, binary, final.baseline_ms)


def _versions(job: Job, final: Outcome, general: Code) -> Iterator[Code]:
    """Those that the launcher picks among: the kernel's own, then those of its other `sizes`."""
    others = other_sizes(job)
    scalars = partial(tuned_at, others=others)
    for version, row in zip(final.tuned, final.versions, strict=True):
        binary = final.built[version.variant].binary if version.emitted else None
        code = Code(version.variant, binary, row.ms or general.ms) if binary else general
        yield replace(code, tuned_at=scalars(job))
    for other in others:
        for version in stored_versions(other.files.best, final.device):
            code = general
            if version.emitted:
                problem = bind(kernel_of(job), other.spec)
                binary = job.machine.compiler.compile(version.emitted, problem, job.workspace.cache)
                code = Code(version.variant, binary, final.best_ms or general.ms)
            yield replace(code, tuned_at=scalars(other))
