"""Sets what a kernel asks for against what its device gives."""

from tilewright.backends.interface.target import Roofs
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.workspace import read_receipt
from tilewright.records.results import Roofline
from tilewright.verify.demand import Demand


def roofline_of(job: Job) -> Roofline | None:
    counted = read_receipt(job.reading.folder / "reference.done").facts.get("demand")
    if not (counted and job.probed.get("roofs")):
        return None
    demand, roofs = Demand(**counted), Roofs(**job.probed["roofs"])
    is_double = demand.float64_operations > demand.float32_operations
    return Roofline(
        operations=demand.float32_operations + demand.float64_operations,
        precision="float64" if is_double else "float32",
        bytes=demand.bytes,
        counted=demand.counted,
        peak_gflops=roofs.float64_gflops if is_double else roofs.float32_gflops,
        memory_gb_per_s=max(roofs.read_gb_per_s, roofs.copy_gb_per_s),
        roofs_measured=roofs.measured,
    )
