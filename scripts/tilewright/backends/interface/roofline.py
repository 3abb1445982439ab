"""The roofline of a device that is known by its description."""

from tilewright.records.results import Roofline
from tilewright.verify.demand import count_demand
from tilewright.verify.original.reference import Reference


def nominal_roofline(
    reference: Reference, float32_gflops: float, float64_gflops: float, gb_per_s: float
) -> Roofline | None:
    """With the counts of the user's text, if the host can run it."""
    if not (demand := count_demand(reference)):
        return None
    single, double = demand.float32_operations, demand.float64_operations
    return Roofline(
        operations=single + double,
        precision="float64" if double > single else "float32",
        bytes=demand.footprint.moved,
        counted=demand.counted,
        peak_gflops=float64_gflops if double > single else float32_gflops,
        memory_gb_per_s=gb_per_s,
        roofs_measured=False,
        working_set_bytes=demand.footprint.size,
        written_bytes=demand.footprint.written + demand.footprint.updated,
    ).with_limit()
