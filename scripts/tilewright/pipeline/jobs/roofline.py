"""Sets what a winner does against what its device gives."""

from dataclasses import asdict

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.receipts import ReferenceFacts
from tilewright.records.results import Roofline
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.finals import Outcome


def roofline_of(job: Job, bench: Bench, final: Outcome) -> Roofline | None:
    """Sets what the kernel asks for against what its device gives."""
    work, roofs = job.ir_folder.read(ReferenceFacts).work, job.probed and job.probed.roofs
    if not (work and roofs):
        return None
    return Roofline(
        **asdict(work),
        peak_gflops=roofs.float64_gflops if work.precision == "float64" else roofs.float32_gflops,
        memory_gb_per_s=max(roofs.read_gb_per_s, roofs.copy_gb_per_s),
        roofs_measured=roofs.measured,
    )
