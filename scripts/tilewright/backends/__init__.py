"""Descriptions of machines. A target is data: the planner knows nothing else about it."""

from tilewright.backends.machines import CpuTarget, CudaTarget, DspTarget, Target

__all__ = ["CpuTarget", "CudaTarget", "DspTarget", "Target"]
