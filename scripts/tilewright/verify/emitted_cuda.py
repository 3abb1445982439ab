"""Checks emitted CUDA where there is no GPU, by running its text on the host executor."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from tilewright.emit.program import Program
from tilewright.ir import Launch, Problem
from tilewright.runtime.errors import Crash, Timeout
from tilewright.runtime.host.executor import (
    PATIENCE_SECONDS,
    HostKernel,
    Mark,
    Schedule,
    compile_kernel,
)
from tilewright.runtime.host.faults import Fault, Kind
from tilewright.transforms.errors import Illegal
from tilewright.verify.cases import Case
from tilewright.verify.check import Checker, Verdict
from tilewright.verify.inputs import arguments_of, constant_arrays
from tilewright.verify.reference import Reference
from tilewright.verify.sampling import edges_first

Build = Callable[[Problem], Program]

_SAMPLE_WORK = 20_000_000
_REPEATABLE_WORK = 200_000_000
_ORDERS = (Schedule(), Schedule(backward=True), Schedule(warp_seed=1), Schedule(warp_seed=2))


def check_on_host(reference: Reference, build: Build, seconds: float = PATIENCE_SECONDS) -> Verdict:
    """Watches the whole grid at a small size, and the text for export on a sample of blocks.

    Raises `CompileError`, `Crash`, or `Timeout` if a block takes more than `seconds`.
    """
    covered = []
    for verdict in _verdicts(reference, build, seconds):
        if not verdict.ok:
            return verdict
        covered.append(verdict.message)
    return Verdict(True, f"checked on the host: {'; '.join(covered)}", verdict.traffic)


def check_whole_grid(
    case: Case,
    program: Program,
    cache: Path,
    seconds: float = PATIENCE_SECONDS,
    *,
    counted: bool = False,
) -> Verdict:
    """Watches every block, and in other orders if that is cheap. Raises as `check_on_host`."""
    kernel, launch = compile_emitted(program, case.problem, cache)
    checker = Checker(case)
    # Where warps wait for each other by name, more orders can differ.
    orders = _ORDERS if "tw::barrier_" in program.source else _ORDERS[:2]
    traffic = None
    for order in orders:
        checker.prepare()
        schedule = replace(order, patience_seconds=seconds, counted=counted and not traffic)
        try:
            trace = kernel.launch(launch, checker.arguments, schedule, _only_read(case))
        except Fault as fault:
            return _rejection(fault, case.size_name)
        if not (verdict := checker.judge()).ok:
            return verdict
        traffic = traffic or trace.traffic
        if trace.work > _REPEATABLE_WORK:
            return Verdict(True, f"all blocks at {case.size_name}", traffic)
    times = "two" if len(orders) == 2 else "four"
    return Verdict(True, f"all blocks at {case.size_name}, in {times} orders", traffic)


def _verdicts(reference: Reference, build: Build, seconds: float) -> Iterator[Verdict]:
    program = build(reference.problem)
    small = reference.small_case()
    small_program = small and _build_if_legal(build, small.problem)
    if not small or not small_program:  # only the full size can show a whole grid
        full_case = reference.full_case_at_any_cost()
        yield check_whole_grid(full_case, program, reference.cache, seconds, counted=True)
        return
    yield check_whole_grid(small, small_program, reference.cache, seconds)
    kernel, launch = compile_emitted(program, reference.problem, reference.cache)
    schedule = Schedule(edges_first(launch), _SAMPLE_WORK, patience_seconds=seconds, counted=True)
    try:
        if full := reference.full_case():
            yield _check_sample(full, kernel, launch, schedule)
        else:
            yield _check_sample_without_values(reference, kernel, launch, schedule)
    except Fault as fault:
        yield _rejection(fault, "full size")


def _check_sample(case: Case, kernel: HostKernel, launch: Launch, schedule: Schedule) -> Verdict:
    checker = Checker(case)
    trace = kernel.launch(launch, checker.arguments, schedule, _only_read(case))
    # An element that atomics update lacks the share of the blocks that didn't run.
    finished = {
        name: marks & (Mark.WRITTEN | Mark.ATOMIC).value == Mark.WRITTEN.value
        for name, marks in trace.marks.items()
    }
    verdict = checker.judge(None if trace.blocks_run == launch.blocks else finished)
    covered = f"{trace.blocks_run} of {launch.blocks} blocks at full size"
    return Verdict(True, covered, trace.traffic) if verdict.ok else verdict


def _check_sample_without_values(
    reference: Reference, kernel: HostKernel, launch: Launch, schedule: Schedule
) -> Verdict:
    problem = reference.problem
    arguments = arguments_of(problem, reference.inputs.arrays(repeating=True))
    trace = kernel.launch(launch, arguments, schedule, constant_arrays(problem))
    return Verdict(
        True,
        f"{trace.blocks_run} of {launch.blocks} blocks at full size, for bounds and races only, "
        "as the host can't afford a reference of that size",
        trace.traffic,
    )


def _build_if_legal(build: Build, problem: Problem) -> Program | None:
    try:
        return build(problem)
    except Illegal:
        return None


def compile_emitted(program: Program, problem: Problem, cache: Path) -> tuple[HostKernel, Launch]:
    kernel = compile_kernel(program.source, program.entry, cache, watched=True, check_indices=True)
    return kernel, program.launch or problem.launch


def _only_read(case: Case) -> set[str]:
    return case.inputs.keys() - case.outputs.keys()


def _rejection(fault: Fault, size_name: str) -> Verdict:
    message = f"at {size_name}: it {fault}"
    if fault.kind is Kind.CRASH:
        raise Crash(message) from None
    if fault.kind is Kind.HANG:
        raise Timeout(message) from None
    return Verdict(False, message)
