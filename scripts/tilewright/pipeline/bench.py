"""The bench on which a job tries its kernel's variants."""

from collections.abc import Iterator, Sequence

from tilewright.backends import CpuTarget
from tilewright.backends.cpu.processor import granted_cores, processor_model
from tilewright.backends.probe import toolchain_identity
from tilewright.pipeline.job import Job, WrongNode
from tilewright.pipeline.stored import reference_of, variants_named
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.candidates import Candidate
from tilewright.workers.devices import Device, granted_devices, visible_gpus

_READ_AT_ONCE = 2000  # variants


def bench_of(job: Job) -> Bench:
    devices, reference = _devices_as_probed(job), reference_of(job)
    # A finished run removes its cases. Made again in a worker, they would eat a variant's time.
    reference.examine()
    return Bench(reference, job.machine, job.cores, devices)


def _devices_as_probed(job: Job) -> list[Device]:
    """Times from another model, compiler or number of cores could not be ranked with the rest."""
    target, cores = job.machine, min(job.cores, granted_cores())
    if isinstance(target, CpuTarget):
        if processor_model() != target.device:
            raise WrongNode(processor_model(), target.device)
        if cores < target.cores:
            raise WrongNode(f"{cores} core(s) for this job", str(target.cores))
        if toolchain_identity(target) != job.probed["toolchain"]:
            raise WrongNode("another compiler or instruction set", "those of the probed node")
    if devices := granted_devices(target, cores):
        return devices
    models = sorted({model for _, model in visible_gpus()})
    raise WrongNode(", ".join(models) or "no GPU", target.device)


def candidates_named(job: Job, bench: Bench, names: Sequence[str]) -> Iterator[Candidate]:
    """In the order of `names`, read only as they are needed."""
    for start in range(0, len(names), _READ_AT_ONCE):
        places = {name: n for n, name in enumerate(names[start : start + _READ_AT_ONCE])}
        variants = variants_named(job, set(places))
        yield from bench.candidates(sorted(variants, key=lambda variant: places[variant.name]))


def anchor_of(job: Job, bench: Bench) -> Candidate:
    baselines = candidates_named(job, bench, [GENERAL_VARIANT])
    return next(candidate for candidate in baselines if candidate.name == bench.baseline)
