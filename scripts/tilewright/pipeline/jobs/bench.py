"""The bench on which a job tries its kernel's variants."""

from collections.abc import Iterator, Sequence

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import reference_of, variants_named
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.candidates import Candidate
from tilewright.workers.cores import granted_cores
from tilewright.workers.devices import Device, WrongNode

_READ_AT_ONCE = 2000  # variants


def bench_of(job: Job) -> Bench:
    devices, reference = _devices_as_probed(job), reference_of(job)
    # A finished run removes its cases. Made again in a worker, they would eat a variant's time.
    reference.validate()
    return Bench(reference, job.machine, job.cores, devices, job.journal_key, job.against)


def _devices_as_probed(job: Job) -> list[Device]:
    """Times from another model, compiler or number of cores could not be ranked with the rest."""
    target, cores = job.machine, min(job.cores, granted_cores())
    devices = target.devices(cores)
    if target.host_cores and job.probed and target.toolchain() != job.probed.toolchain:
        raise WrongNode("another compiler or instruction set", "those of the probed node")
    return devices


def candidates_named(job: Job, bench: Bench, names: Sequence[str]) -> Iterator[Candidate]:
    """In the order of `names`, read only as they are needed."""
    for start in range(0, len(names), _READ_AT_ONCE):
        places = {name: n for n, name in enumerate(names[start : start + _READ_AT_ONCE])}
        variants = variants_named(job, set(places))
        yield from bench.candidates(sorted(variants, key=lambda variant: places[variant.name]))


def anchor_of(job: Job, bench: Bench) -> Candidate:
    baselines = candidates_named(job, bench, [GENERAL_VARIANT])
    return next(candidate for candidate in baselines if candidate.name == bench.baseline)
