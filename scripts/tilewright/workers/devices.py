"""The devices that a job was granted: GPUs of the target's model, or sets of cores."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from tilewright.backends import CpuTarget, CudaTarget, Target
from tilewright.backends.cpu.processor import allowed_cores


@dataclass(frozen=True)
class Device:
    """What a worker needs in order to use one device. The default is the job's first."""

    name: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    cores: tuple[int, ...] = ()  # to pin it to

    @property
    def place(self) -> str:
        """On a cluster, the job that stores a row puts its node's name before this."""
        return self.name


def granted_devices(target: Target, cores: int) -> list[Device]:
    """Empty where the target is a GPU of a model that this job doesn't see."""
    if isinstance(target, CpuTarget):
        return _core_sets(target.cores, cores)
    if isinstance(target, CudaTarget) and target.present:
        return [gpu for gpu, model in visible_gpus() if model == target.device]
    return [Device()]


def _core_sets(size: int, granted: int) -> list[Device]:
    allowed = allowed_cores()
    count = min(granted, len(allowed)) // size
    if count < 2 or sys.platform != "linux":
        return [Device()]
    sets = [tuple(allowed[index * size : (index + 1) * size]) for index in range(count)]
    return [Device(f"cores {','.join(map(str, cores))}", cores=cores) for cores in sets]


def visible_gpus() -> list[tuple[Device, str]]:
    """Each with its model. `CUDA_VISIBLE_DEVICES` may hold numbers or UUIDs, and is obeyed."""
    import cupy

    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError:
        return []
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [name.strip() for name in listed.split(",")] if listed else map(str, range(count))
    return [
        (
            Device(f"gpu {name}", {"CUDA_VISIBLE_DEVICES": name}),
            cupy.cuda.runtime.getDeviceProperties(index)["name"].decode(),
        )
        for index, name in zip(range(count), names, strict=False)
    ]
