"""A GPU's nominal roofs, with the arithmetic that the winner's machine code really has."""

from dataclasses import replace

from tilewright.backends.cuda.model.counters import SPECIAL_CYCLES, Count
from tilewright.backends.cuda.model.prediction import sampled
from tilewright.backends.cuda.model.sample.walk import NoSample
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.roofline import nominal_roofline
from tilewright.diagnostics import ToolError
from tilewright.ir import WARP_SIZE
from tilewright.records.results import Roofline
from tilewright.verify.original.reference import Reference


def gpu_roofline(winner: Binary, reference: Reference, gpu: CudaTarget) -> Roofline | None:
    per_lane = 2 * gpu.multiprocessors * gpu.clock_ghz
    peaks = per_lane * gpu.float32_lanes, per_lane * gpu.float64_lanes
    if not (roofline := nominal_roofline(reference, *peaks, gpu.memory_gb_per_s)):
        return None
    if roofline.operations and (seconds := _arithmetic_seconds(winner, reference, gpu)):
        roofline = replace(roofline, peak_gflops=roofline.operations / seconds / 1e9)
    # L2 is flushed before a launch, but keeps what is written until after it.
    kept = min(roofline.written_bytes, gpu.l2_bytes)
    return replace(roofline, bytes=roofline.bytes - kept).with_limit()


def _arithmetic_seconds(winner: Binary, reference: Reference, gpu: CudaTarget) -> float:
    """Those of the busiest unit, or 0 if the machine code can't be followed."""
    if not isinstance(winner.image, Cubin):
        return 0.0
    try:
        work = sampled(winner, reference.inputs, gpu)
    except (NoSample, ToolError):
        return 0.0
    cycles = max(
        work.total(Count.FLOAT32) * WARP_SIZE / gpu.float32_lanes,
        work.total(Count.FLOAT64) * WARP_SIZE / gpu.float64_lanes,
        work.total(Count.SPECIAL) * SPECIAL_CYCLES,
    )
    return cycles / gpu.multiprocessors / gpu.clock_ghz / 1e9
