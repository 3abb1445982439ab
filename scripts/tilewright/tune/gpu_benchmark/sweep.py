"""One kernel of the GPU benchmark: as many variants as its time allows, and then the finals."""

import time
from dataclasses import dataclass
from pathlib import Path

from tilewright.analysis.effects import synchronises
from tilewright.backends.cuda.target import CudaTarget
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Launch, Problem, Space, Triple
from tilewright.records.gpu_benchmark import BenchmarkFiles, KernelResult, Tried
from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import GENERAL_VARIANT, Measurement
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.candidates import Candidate, original_candidate
from tilewright.tune.evaluate.finals import choose
from tilewright.tune.gpu_benchmark.carried import read_carried
from tilewright.verify.chemistry.reference import MechanismReference
from tilewright.verify.original.reference import Reference

WRITER = "rows"
_SWEEP_SHARE = 0.5  # of a kernel's time; the finals build a second reference and check six times
_LEADING = 4  # the original, the general mapping and two variants go before the block sizes
# By the number of axes in use.
_BLOCKS: dict[int, tuple[Triple, ...]] = {
    1: ((64, 1, 1), (128, 1, 1), (256, 1, 1), (1024, 1, 1)),
    2: ((32, 8, 1), (32, 32, 1), (128, 2, 1), (8, 32, 1)),
    3: ((32, 4, 2), (128, 2, 1), (32, 4, 8)),
}


@dataclass(frozen=True)
class Setting:
    target: CudaTarget
    output: BenchmarkFiles
    cache: Path
    cores: int  # for each kernel
    budget: int


def sweep_kernel(files: TargetFiles, setting: Setting, seconds: float) -> KernelResult:
    sweep_end = time.monotonic() + _SWEEP_SHARE * seconds
    job, target = read_carried(files), setting.target
    kind = MechanismReference if job.spec.mechanism else Reference
    reference = kind(job.original, job.kernel, job.spec, job.seed, setting.cache / files.kernel)
    with Bench(reference, target, setting.cores) as bench:
        candidates = bench.candidates(job.variants[: setting.budget])
        blocks = other_block_sizes(job.original, bench.problem)
        order = [*candidates[:_LEADING], *blocks, *candidates[_LEADING:]]
        rows = _sweep(bench, order, files.kernel, setting.output, sweep_end)
        outcome = choose(bench, candidates, rows.values())
    for row in outcome.rejected:
        setting.output.measurements.append(WRITER, Tried(files.kernel, row))
        rows[row.variant] = row
    other_blocks = [rows[block.name].median_ms for block in blocks if block.name in rows]
    block_times = [ms for ms in (rows[bench.baseline].median_ms, *other_blocks) if ms]
    variants = [rows[c.name] for c in candidates if c.name in rows and not c.is_original]
    return KernelResult(
        files.kernel,
        target.device,
        "measured",
        variant=outcome.variant,
        original_ms=outcome.baseline_ms,
        best_block_ms=min(block_times) if len(block_times) > 1 else None,
        best_ms=outcome.best_ms,
        speedup=outcome.speedup,
        speedup_low=outcome.speedup_low,
        speedup_high=outcome.speedup_high,
        tried=len(variants),
        rejected=sum(row.status not in ("ok", "skipped") for row in variants),
        message=outcome.message,
    )


def _sweep(
    bench: Bench, candidates: list[Candidate], kernel: str, output: BenchmarkFiles, end: float
) -> dict[str, Measurement]:
    """What an earlier run wrote to `output` is not measured again, so a second run goes further."""
    known = [tried.measurement for tried in output.measurements.read() if tried.kernel == kernel]
    rows = {}
    for row in bench.try_candidates(candidates, known):
        if row not in known:
            output.measurements.append(WRITER, Tried(kernel, row))
        rows[row.variant] = row
        if time.monotonic() > end and GENERAL_VARIANT in rows:
            break
    return rows


def other_block_sizes(original: Original, problem: Problem) -> list[Candidate]:
    """What the user could gain with no compiler. If the block size matters, the check fails."""
    kernel, launch = problem.kernel, problem.launch
    if synchronises(kernel.body) or any(b.space is Space.SHARED for b in kernel.buffers):
        return []
    x, y, z = (count * size for count, size in zip(launch.grid, launch.block, strict=True))
    candidates = []
    for block in _BLOCKS[3 if z > 1 else 2 if y > 1 else 1]:
        if block != launch.block and x % block[0] == y % block[1] == z % block[2] == 0:
            grid = x // block[0], y // block[1], z // block[2]
            name = f"original-{'x'.join(map(str, block))}"
            candidates.append(original_candidate(original, name, Launch(grid, block)))
    return candidates
