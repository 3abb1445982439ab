"""Checks emitted CUDA where there is no GPU, by running its text on the emulator."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from math import ceil
from pathlib import Path

from tilewright.emit.emitted import Emitted
from tilewright.emulator.executor import TIMEOUT_SECONDS, HostKernel, Schedule, compile_kernel
from tilewright.emulator.faults import Fault, Kind
from tilewright.emulator.memory import Array
from tilewright.emulator.programs import compile_program
from tilewright.ir import Launch, Problem
from tilewright.transforms.errors import Illegal
from tilewright.verify.cases import Case
from tilewright.verify.check import Checker, Verdict
from tilewright.verify.inputs import Arguments, arguments_of, constant_arrays
from tilewright.verify.original.reference import MOST_WORK, Reference
from tilewright.verify.room import COPIES_IN_A_CHECK, has_room
from tilewright.verify.sampling import edges_first, finished_by, has_atomic_outputs, last_then_first
from tilewright.workers.errors import Crash, Timeout
from tilewright.workers.worker_loop import off_the_clock

Build = Callable[[Problem], Emitted]

_SAMPLE_WORK = 20_000_000
_REPEATABLE_WORK = 200_000_000
_LAUNCHES_AS_BLOCKS = 5  # A whole program may take so many times as long as a kernel's block.
_ORDERS = (Schedule(), Schedule(backward=True), Schedule(warp_seed=1), Schedule(warp_seed=2))


def check_on_host(
    reference: Reference,
    build: Build,
    seconds: float = TIMEOUT_SECONDS,
    *,
    is_finalist: bool = False,
    may_need_its_size: bool = False,
) -> Verdict:
    """Watches the whole grid at a small size, and the text for export on a sample of blocks.

    A finalist's values are then compared at full size too, at more cost. A setting of macros
    `may_need_its_size`, to which it is pinned, as a multiple of a tile.

    Raises `CompileError`, `Crash`, or `Timeout` if a block takes more than `seconds`.
    """
    covered, traffic = [], None
    verdicts = (
        _of_program(reference, build, seconds, is_finalist)
        if reference.kernel.is_program
        else _verdicts(reference, build, seconds, is_finalist, may_need_its_size)
    )
    for verdict in verdicts:
        if not verdict.ok:
            return verdict
        covered.append(verdict.message)
        traffic = verdict.traffic or traffic
    return Verdict(True, f"checked on the host: {'; '.join(covered)}", traffic)


def check_whole_grid(
    case: Case,
    emitted: Emitted,
    cache: Path,
    seconds: float = TIMEOUT_SECONDS,
    *,
    counted: bool = False,
) -> Verdict:
    """Watches every block, and in other orders if that is cheap. Raises as `check_on_host`."""
    kernel, launch = compile_emitted(emitted, case.problem, cache)
    checker = Checker(case)
    # Where warps wait for each other by name, more orders can differ.
    orders = _ORDERS if "tw::barrier_" in emitted.source else _ORDERS[:2]
    traffic = None
    for order in orders:
        checker.prepare()
        schedule = replace(order, timeout_seconds=seconds, counted=counted and not traffic)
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


def execute_on_host(
    emitted: Emitted, cache: Path, case: Case, arguments: Arguments
) -> dict[str, Array] | None:
    """Watches about as much of the grid as the case knows. Gives what a sample finished."""
    kernel, launch = compile_emitted(emitted, case.problem, cache)
    count = max(2, ceil(2 * case.fraction * launch.blocks))
    schedule = Schedule(blocks := last_then_first(launch, count), trusted=True)
    trace = kernel.launch(launch, arguments, schedule, _only_read(case))
    return None if blocks is None else finished_by(trace)


def _of_program(
    reference: Reference, build: Build, seconds: float, is_finalist: bool
) -> Iterator[Verdict]:
    """No sample of a program can be run, so each size is run whole, and larger ones unwatched."""
    emitted, cache = build(reference.problem), reference.cache
    cases, seconds = list(reference.other_cases()), _LAUNCHES_AS_BLOCKS * seconds
    served = [case for case in cases if emitted.serves(case.problem, reference.problem)]
    if cases:
        small = cases[0]
        is_served = any(case is small for case in served)
        if own := emitted if is_served else _build_if_legal(build, small.problem):
            yield check_whole_grid(small, own, cache, seconds)
    larger = [case for case in served if case is not cases[0]]
    with off_the_clock():  # The executor stops a program that hangs.
        if is_finalist or not served:
            larger.append(reference.full_case_at_any_cost())
        for case in larger:
            yield _check_large_program(case, emitted, cache, seconds, case is larger[0])


def _check_large_program(
    case: Case, emitted: Emitted, cache: Path, seconds: float, is_watched_in_part: bool
) -> Verdict:
    """A small size may have too few steps for a deep tile, and no tile far from the edges."""
    checker, launch = Checker(case), case.problem.launch
    try:
        if is_watched_in_part:
            first = Schedule(work_limit=_SAMPLE_WORK, timeout_seconds=seconds, trusted=True)
            watched, _ = compile_emitted(emitted, case.problem, cache)
            watched.launch(launch, checker.arguments, first, _only_read(case))
        fast, whole = (
            compile_program(*emitted.for_emulator, cache),
            Schedule(timeout_seconds=seconds),
        )
        verdict = checker.check(lambda arguments: fast.launch(launch, arguments, whole))
    except Fault as fault:
        return _rejection(fault, case.size_name)
    return Verdict(True, f"all elements at {case.size_name}") if verdict.ok else verdict


def _verdicts(
    reference: Reference, build: Build, seconds: float, is_finalist: bool, may_need_its_size: bool
) -> Iterator[Verdict]:
    emitted = build(reference.problem)
    small = reference.small_case()
    small_emitted: Emitted | None = emitted
    if small and not emitted.serves(small.problem, reference.problem):
        small_emitted = _build_if_legal(build, small.problem)
    verdict = None
    if small and small_emitted:
        verdict = check_whole_grid(small, small_emitted, reference.cache, seconds)
    if not verdict or (not verdict.ok and may_need_its_size and reference.full_case()):
        # Only the full size can show a whole grid. The executor stops a block that hangs.
        with off_the_clock():
            verdicts = list(_in_place_of_a_small_size(reference, emitted, seconds))
        yield from verdicts
        return
    yield verdict
    try:
        yield from _at_full_size(reference, emitted, seconds, is_finalist)
    except Fault as fault:
        yield _rejection(fault, "full size")


def _in_place_of_a_small_size(
    reference: Reference, emitted: Emitted, seconds: float
) -> Iterator[Verdict]:
    """A grid that is too much work to watch, for the original too, is watched in part."""
    case, cache = reference.full_case_at_any_cost(), reference.cache
    if reference.full_case() or reference.runner().profile(reference.inputs).work <= MOST_WORK:
        yield check_whole_grid(case, emitted, cache, seconds, counted=True)
        return
    try:
        yield from _at_full_size(reference, emitted, seconds, is_finalist=False)
        fast, launch = compile_kernel(*emitted.for_emulator, cache), emitted.launch_at(case.problem)
        yield _check_all_values(Checker(case), fast, launch, seconds)
    except Fault as fault:
        yield _rejection(fault, "full size")


def _at_full_size(
    reference: Reference, emitted: Emitted, seconds: float, is_finalist: bool
) -> Iterator[Verdict]:
    kernel, launch = compile_emitted(emitted, reference.problem, reference.cache)
    schedule = Schedule(edges_first(launch), _SAMPLE_WORK, timeout_seconds=seconds, counted=True)
    is_atomic, full = has_atomic_outputs(reference.problem), reference.full_case()
    if full:
        checker = Checker(full)
        trace = kernel.launch(launch, checker.arguments, schedule, _only_read(full))
        is_whole = trace.blocks_run == launch.blocks
        verdict = checker.judge(None if is_whole else finished_by(trace))
        covered = f"{trace.blocks_run} of {launch.blocks} blocks at full size"
        yield Verdict(True, covered, trace.traffic) if verdict.ok else verdict
        if is_whole:
            return
        if trace.work * launch.blocks <= _REPEATABLE_WORK * trace.blocks_run:
            if is_finalist or is_atomic:
                yield _check_all_values(checker, kernel, launch, seconds)
            return
    else:
        yield _check_sample_without_values(reference, kernel, launch, schedule)
    if not is_finalist:
        return
    with off_the_clock():  # It may take minutes, and the executor stops a block that hangs.
        if full or is_atomic:
            fast = compile_kernel(*emitted.for_emulator, reference.cache)
            checker = Checker(reference.full_case_at_any_cost())
            verdict = _check_all_values(checker, fast, launch, seconds)
        else:
            verdict = _check_values_of_sample(reference, emitted)
    yield verdict


def _check_all_values(
    checker: Checker, kernel: HostKernel, launch: Launch, seconds: float
) -> Verdict:
    schedule = Schedule(timeout_seconds=seconds)
    verdict = checker.check(lambda arguments: kernel.launch(launch, arguments, schedule))
    return Verdict(True, "all elements at full size") if verdict.ok else verdict


def _check_values_of_sample(reference: Reference, emitted: Emitted) -> Verdict:
    """Compares what both the original's and the variant's first and last blocks write."""
    inputs, runner = reference.inputs, reference.runner()
    if not has_room(inputs.array_bytes, 2 * COPIES_IN_A_CHECK):
        return Verdict(True, "no values at full size, as the arrays don't fit this machine")
    launch = inputs.problem.launch
    count = max(2, launch.blocks * _SAMPLE_WORK // max(runner.profile(inputs).work, 1))
    checker = Checker(case := runner.watched_case(inputs, last_then_first(launch, count)))
    verdict = checker.judge(execute_on_host(emitted, reference.cache, case, checker.arguments))
    return Verdict(True, "the values of a sample at full size") if verdict.ok else verdict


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


def _build_if_legal(build: Build, problem: Problem) -> Emitted | None:
    try:
        return build(problem)
    except Illegal:
        return None


def compile_emitted(emitted: Emitted, problem: Problem, cache: Path) -> tuple[HostKernel, Launch]:
    built = _watched(*emitted.for_emulator, cache, problem.kernel.is_program)
    return replace(built, scratch=problem.scratch), emitted.launch_at(problem)


# A finalist runs on dozens of datasets, and finding its library takes longer.
@lru_cache(maxsize=4)
def _watched(source: str, entry: str, cache: Path, is_program: bool) -> HostKernel:
    build = compile_program if is_program else compile_kernel
    return build(source, entry, cache, watched=True, check_indices=True)


def _only_read(case: Case) -> set[str]:
    return case.inputs.keys() - case.outputs.keys() - case.problem.scratch


def _rejection(fault: Fault, size_name: str) -> Verdict:
    message = f"at {size_name}: it {fault}"
    if fault.kind is Kind.CRASH:
        raise Crash(message) from None
    if fault.kind is Kind.HANG:
        raise Timeout(message) from None
    return Verdict(False, message)
