"""Writes a pack."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tilewright.diagnostics import ConfigError, UserError
from tilewright.pipeline.packing.kernels import packed_kernel
from tilewright.pipeline.packing.own_code import own_code
from tilewright.pipeline.packing.planned import Planned, require_generated
from tilewright.records.files import InTheWay
from tilewright.records.ledger import LEDGER, Ledger
from tilewright.tune.gpu_benchmark.pack import CONTENTS, Pack
from tilewright.workers.pool import WorkerPool

_NO_PROGRAMS = "a pack holds no programs. Tune it with `tilewright run` on the GPU's machine."


def require_own_folder(out: Path) -> None:
    """A pack is copied whole, so it shares its folder with nothing."""
    if out.exists() and not out.is_dir():
        raise InTheWay(out)
    is_a_pack = (out / LEDGER).exists() and CONTENTS in Ledger(out).names
    if out.exists() and any(out.iterdir()) and not is_a_pack:
        raise ConfigError(f"{out} is neither empty nor a pack", hint="Give --out another folder.")


def write_pack(sources: Sequence[Planned], out: Path, budget: int | None, cores: int) -> bool:
    """Whether all kernels are in it. One that has failed is named, and left out."""
    jobs = [job for planned in sources for job in planned.jobs]
    for program in (job.kernel for job in jobs if job.spec.is_program):
        print(f"{program} is skipped: {_NO_PROGRAMS}", file=sys.stderr)
    jobs = [job for job in jobs if not job.spec.is_program]
    names = [job.kernel for job in jobs]
    for kind, own in (("kernel", names), ("group", [g.name for p in sources for g in p.groups])):
        if twice := next((name for name in own if own.count(name) > 1), None):
            raise ConfigError(f"two sources have a {kind} `{twice}`", hint="Pack them apart.")
    kernels, files, architectures = {}, own_code(), set()
    with closing(WorkerPool(cores, memory_bytes=None)) as pool:
        for job in jobs:
            try:
                require_generated(job)
                kernels[job.kernel], data = packed_kernel(job, budget, pool)
            except UserError as error:
                print(f"{job.kernel} is left out: {error}", file=sys.stderr)
                continue
            files |= {name: path.read_bytes() for name, path in data.items()}
            architectures.add(job.machine.source_architecture[0])
            if len(architectures) > 1:
                planned_for = " and ".join(sorted(architectures))
                raise ConfigError(f"the sources are for {planned_for}", hint="Pack them apart.")
    if not kernels:
        raise ConfigError("there is no kernel to pack")
    groups = [g for planned in sources for g in planned.groups if kernels.keys() >= set(g.kernels)]
    pack = Pack(architectures.pop(), tuple(kernels.values()), tuple(groups))
    files[CONTENTS] = pack.to_bytes()
    ledger = Ledger(out)
    ledger.write(files, drop=ledger.names)
    megabytes = sum(map(len, files.values())) / 1e6
    print(f"{out} holds {len(kernels)} kernel(s) and {len(groups)} group(s) in {megabytes:.1f} MB.")
    return len(kernels) == len(jobs)
