"""Compiles a workload's leading variants, ranks them, and counts what the first would do."""

from dataclasses import dataclass
from pathlib import Path

from tilewright.backends.cuda.model.prediction import predicted_ms, sampled
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.backends.cuda.toolkit.sass import main_loop
from tilewright.backends.interface.compiler import Binary
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.parse import parse_kernel
from tilewright.problem.spec import KernelSpec
from tilewright.tune.evaluate.candidates import Candidate, candidates_of, compile_emitted
from tilewright.tune.evaluate.counts import traffic_of
from tilewright.verify.emitted_cuda import check_on_host
from tilewright.verify.original.reference import Reference


@dataclass(frozen=True)
class Counted:
    kernel: str
    variant: str
    shape: str
    checked: bool  # for values, races and bounds, on the host
    message: str
    registers: int
    spill_bytes: int
    stack_bytes: int
    ffma_fraction: float  # of the main loop's instructions
    shared_loads: int  # in the main loop
    wide_shared_loads: int  # of 16 bytes
    bank_conflicts: float  # as a fraction of all wavefronts
    fewer_sectors: float  # times, than the original
    over_compulsory: float  # sectors
    coalescing: float
    sectors: float
    instructions: int  # of the main loop
    undone: bool  # the kernel's own schedule


def count(spec: KernelSpec, target: CudaTarget, budget: int, cache: Path) -> Counted:
    parsed = parse_kernel(spec.source, spec.entry, spec.include, spec.define)
    assert parsed.kernel.language != "generated"
    original = Original(spec.source, parsed.entry, parsed.kernel.language)
    reference = Reference(original, parsed.kernel, spec, 0, cache)
    problem = reference.problem
    plans = target.scheduler.plans(problem)
    variants = target.scheduler.variants(problem, plans)[: budget + 1]
    users, _, *tuned = candidates_of(variants, reference, target)

    def built(candidate: Candidate) -> Binary:
        emitted = candidate.emit(problem)
        return compile_emitted(emitted, problem, target, cache)

    binaries = [built(candidate) for candidate in tuned]
    ranks = [_rank(binary, reference, target) for binary in binaries]
    first = ranks.index(min(ranks))
    binary, plan = binaries[first], plans[variants[first + 1].plan or 0]
    assert isinstance(binary.image, Cubin)
    verdict = check_on_host(reference, tuned[first].emit)
    mix, traffic = main_loop(binary.image), traffic_of(reference, binary, False)
    return Counted(
        spec.name,
        tuned[first].name,
        ", ".join(f"{name} {value}" for name, value in plan.shape.items()),
        verdict.ok,
        verdict.message,
        binary.image.registers,
        binary.image.spill_bytes,
        binary.image.stack_bytes,
        mix.count("FFMA") / mix.instructions,
        mix.count("LDS"),
        mix.count("LDS", suffix="128"),
        traffic.bank_conflicts / max(traffic.shared_wavefronts, 1),
        traffic_of(reference, built(users), True).sectors / traffic.sectors,
        traffic.sectors / traffic.compulsory_sectors,
        traffic.ideal_sectors / traffic.sectors,
        traffic.sectors,
        mix.instructions,
        plan.undone,
    )


def _rank(binary: Binary, reference: Reference, target: CudaTarget) -> float:
    """As a run with no GPU ranks it."""
    return predicted_ms(sampled(binary, reference.inputs, target), target)
