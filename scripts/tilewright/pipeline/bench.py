"""The bench on which a job tries its kernel's variants."""

from tilewright.pipeline.job import Job
from tilewright.pipeline.stored import kernel_of, original_of
from tilewright.tune.evaluate import Bench
from tilewright.verify.reference import Reference


def bench_of(job: Job) -> Bench:
    kernel, original = kernel_of(job), original_of(job)
    # A finished run removes its cases. Made again in a worker, they would eat a variant's time.
    Reference(original, kernel, job.spec, job.seed, job.cache).examine()
    return Bench(kernel, job.spec, original, job.machine, job.cache, job.seed, job.cores)
