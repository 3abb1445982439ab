"""Takes a finalist through the datasets of `verify/stress`, on a device or on the host."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.target import Target
from tilewright.diagnostics import ConfigError
from tilewright.emit.cuda import cuda_source
from tilewright.emit.emitted import Emitted
from tilewright.ir import Problem
from tilewright.measure.locks import cpu_device, give_way
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.jumps import remove_jumps
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.candidates import Candidate, compile_emitted
from tilewright.verify.check import Verdict
from tilewright.verify.emitted_cuda import execute_on_host
from tilewright.verify.original.programs import ProgramReference
from tilewright.verify.original.reference import Reference
from tilewright.verify.stress.datasets import USUAL, Dataset, datasets_for
from tilewright.verify.stress.harness import StressTest
from tilewright.verify.stress.programs import ProgramStressTest, program_datasets
from tilewright.verify.stress.sizes import other_sizes
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.worker_loop import off_the_clock

# Up to both, the code that is exported is the one that is tried.
_MOST_BYTES, _MOST_WORK = 8 << 20, 30_000_000


@dataclass(frozen=True)
class Build:
    sizes: Mapping[str, int]  # the scalars that differ from the config's
    emitted: Emitted
    binary: Binary | None  # where a device runs it

    def admits(self, problem: Problem, dataset: Dataset) -> bool:
        assumes = self.emitted.specialisation
        return not assumes or assumes.admits({**problem.scalars, **dict(dataset.scalars)})


Judge = Callable[[Build, Dataset], Verdict]


@dataclass(frozen=True)
class StressPlan:
    datasets: list[Dataset]
    full: Build
    small: Build | None
    sizes: Sequence[Mapping[str, int]] = ()  # at which the full build runs on the usual data

    def trials(self, judge: Judge) -> list[tuple[Build, Dataset]]:
        """A setting of macros may be right only at the configured size, and is then tried there."""
        build = self.full
        with suppress(CompileError, Crash, Timeout):
            build = self.small if self.small and judge(self.small, USUAL).ok else build
        edges = [(replace(self.full, sizes=sizes), USUAL) for sizes in self.sizes]
        return [*edges, *((build, dataset) for dataset in self.datasets)]


def stressed(
    entrants: Sequence[tuple[Attempt, StressPlan | None]], judge_of: Callable[[Attempt], Judge]
) -> list[Attempt]:
    """They take turns, as a worker may have room for only the latest dataset's case."""

    def tried(trial: tuple[Build, Dataset], attempt: Attempt) -> Attempt:
        return attempt.judged(judge_of(attempt)(*trial))

    attempts = [attempt for attempt, _ in entrants]
    trials = (plan.trials(judge_of(it)) if plan and it.ok else [] for it, plan in entrants)
    # Their edges differ, but the lists end in the same datasets.
    for turn in reversed([*zip_longest(*map(reversed, trials))]):
        pairs = zip(attempts, turn, strict=True)
        attempts = [it.then(partial(tried, trial)) if trial else it for it, trial in pairs]
    return attempts


def stress_plan_for(
    reference: Reference, candidate: Candidate, full: Build, target: Target
) -> StressPlan:
    """Runs in a worker."""
    give_way(cpu_device())
    if isinstance(reference, ProgramReference):
        return _program_plan(reference, full)
    settings = []
    if candidate.setting and reference.runs_on_host:
        with suppress(Illegal):  # The front end need not be able to read the setting's text.
            settings.append(candidate.setting(reference.problem))
    inputs, is_opaque = reference.inputs, not reference.runs_on_host
    datasets = datasets_for(inputs, settings, is_opaque=is_opaque)
    small = _small_build(reference, candidate, full, target) if datasets else None
    for build in filter(None, (full, small)):
        problem = replace(inputs, scalars=build.sizes).problem
        datasets = [dataset for dataset in datasets if build.admits(problem, dataset)]
    return StressPlan(datasets, full, small, () if is_opaque else other_sizes(inputs, full.emitted))


def _program_plan(reference: ProgramReference, full: Build) -> StressPlan:
    """Its code is never built for another size, as that takes seconds."""

    def serves(sizes: Mapping[str, int]) -> bool:
        with suppress(ConfigError):
            problem = replace(reference.inputs, scalars=sizes).problem
            return full.emitted.serves(problem, reference.problem)
        return False

    with off_the_clock():
        case = reference.small_case()
    small = replace(full, sizes=case.scalars) if case and serves(case.scalars) else None
    datasets = [
        it for it in program_datasets(reference.inputs) if full.admits(reference.problem, it)
    ]
    return StressPlan(datasets, full, small, list(filter(serves, reference.sizes.edges())))


def program_test(reference: Reference, build: Build) -> ProgramStressTest | None:
    if isinstance(reference, ProgramReference):
        return ProgramStressTest(reference, build.sizes)
    return None


def _small_build(
    reference: Reference, candidate: Candidate, full: Build, target: Target
) -> Build | None:
    with off_the_clock():
        inputs = reference.inputs
        is_small = reference.runs_on_host and inputs.bytes <= _MOST_BYTES
        if is_small and reference.runner().profile(inputs).work <= _MOST_WORK:
            return None
        if not (small := reference.case_for_harder_data()):
            return None
    if full.emitted.serves(small.problem, reference.problem):
        return replace(full, sizes=small.scalars)
    try:
        emitted = candidate.emit(small.problem)
        job = emitted, small.problem, target, reference.cache
        return Build(small.scalars, emitted, compile_emitted(*job) if full.binary else None)
    except (Illegal, CompileError):
        return None


def emulated_stress_plan(
    reference: Reference, candidate: Candidate, stress: StressPlan
) -> StressPlan:
    """Runs in a worker. The same datasets for the kernel at the candidate's setting, as CUDA.

    A setting is another text, and a race or an overrun in it need not show in `cpu` code.
    """

    def as_cuda(build: Build) -> Build:
        assert candidate.setting
        problem = candidate.setting(replace(reference.inputs, scalars=build.sizes).problem)
        source = cuda_source(remove_jumps(problem.kernel), "setting", [], launch=None, alignment=1)
        return Build(build.sizes, Emitted(source, "setting", problem.launch, None), None)

    small = stress.small and as_cuda(stress.small)
    return StressPlan([USUAL, *stress.datasets], as_cuda(stress.full), small)


# A worker keeps the cases from one finalist to the next.
_stress_tests: dict[object, StressTest | ProgramStressTest] = {}


def judge_on_host(reference: Reference, build: Build, dataset: Dataset) -> Verdict:
    """Runs in a worker, for emitted CUDA."""
    give_way(cpu_device())
    key = reference.key, reference.draw, *build.sizes.items()
    if key not in _stress_tests:
        _stress_tests[key] = program_test(reference, build) or StressTest(reference, build.sizes)
    execute = partial(execute_on_host, build.emitted, reference.cache)
    return _stress_tests[key].verdict(dataset, execute)
