"""The quick check of a first pick. All of this runs inside a worker process.

The pick runs whole at the call's own size, between guard zones, and is compared with a sample of
the original's blocks. It is then compared whole at a few small sizes, where its edges lie.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner
from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Emitted
from tilewright.tune.evaluate.stressing import Build, program_test
from tilewright.verify.cases import Case
from tilewright.verify.check import PASSED, Verdict
from tilewright.verify.inputs import Arguments
from tilewright.verify.original.programs import ProgramReference
from tilewright.verify.original.reference import Reference
from tilewright.verify.original.runner import Unsound
from tilewright.verify.sampling import last_then_first
from tilewright.verify.stress.datasets import USUAL, Dataset, datasets_for
from tilewright.verify.stress.harness import StressTest
from tilewright.verify.stress.programs import ProgramStressTest, program_datasets
from tilewright.verify.stress.sizes import other_sizes

_SAMPLE_WORK, _SAMPLE_THREADS = 2_000_000, 1 << 16
_OTHER_SIZES = 5
_RESIZED_SECONDS = 3.0
_STEPS = 5

_runner: Runner
_trials: list[tuple[StressTest | ProgramStressTest, Dataset]]


class SampledReference(Reference):
    def full_case_at_any_cost(self) -> Case:
        runner, launch = self.runner(), self.problem.launch
        by_work = launch.blocks * _SAMPLE_WORK // max(runner.profile(self.inputs).work, 1)
        blocks = max(2, min(by_work, _SAMPLE_THREADS // launch.threads_per_block))
        return runner.watched_case(self.inputs, last_then_first(launch, blocks))

    def other_cases(self) -> Iterator[Case]:
        yield from ()

    def seconds_at_other_sizes(self) -> float:
        """Data that is cut to another size, such as a linked list, can make the original hang."""
        return _RESIZED_SECONDS


class ShortenedReference(ProgramReference):
    """No sample of a program can be run, so it is compared after a few steps."""

    def full_case_at_any_cost(self) -> Case:
        inputs, runner = replace(self.inputs, scalars=self.sizes.with_steps(_STEPS)), self.runner()
        case = runner.unwatched_case(inputs, runner.fast_run(inputs.problem))
        return replace(case, second_look=partial(runner.second_look, case))

    def other_cases(self) -> Iterator[Case]:
        yield from filter(None, [self.small_case()])


def set_up(reference: Reference, target: Target) -> None:
    """Raises `Unsound` if the original is."""
    global _runner
    if target.is_emulated and not reference.kernel.is_program:
        reference.runner().profile(reference.inputs)  # A GPU would not show its faults.
    _runner = target.runner(reference)


def prepare(emitted: Emitted) -> None:
    """Runs the original for the trials of this code, which is meanwhile compiled."""
    global _trials
    reference = _runner.reference
    if isinstance(reference, ProgramReference):
        edges = (it for it in reference.sizes.edges() if _serves(emitted, reference, it))
        sizes, others = list(edges)[::2], program_datasets(reference.inputs)
    else:
        sizes, others = other_sizes(reference.inputs, emitted), datasets_for(reference.inputs)
    tests = [
        program_test(reference, Build(one, emitted, None)) or _runner.stress_test(one)
        for one in sizes[:_OTHER_SIZES]
    ]
    _trials = [(test, USUAL) for test in tests]
    # The call's own data may be all zeros.
    _trials += [(test, dataset) for test in tests[:1] for dataset in others[:1]]
    for test, dataset in _trials:
        test.has_case(dataset)


def _serves(emitted: Emitted, reference: ProgramReference, sizes: dict[str, int]) -> bool:
    is_possible = reference.sizes.bytes_at(sizes) < float("inf")
    problem = is_possible and replace(reference.inputs, scalars=sizes).problem
    return bool(problem and emitted.serves(problem, reference.problem))


def check(binary: Binary) -> Verdict:
    """After `prepare`. Raises `Unsound` if a difference turns out to be the original's doing."""

    def execute(case: Case, arguments: Arguments) -> None:
        _runner.execute(binary.at(case.problem), arguments)

    case = _runner.checker.case
    if case.scalars and not binary.emitted.serves(case.problem, _runner.problem):
        return Verdict(False, f"it can't be checked at {case.size_name}")
    with _runner.watching():
        verdict = _runner.check(binary)
        if not verdict.ok and not case.problem.kernel.is_program:
            test = _runner.stress_test({})  # which can tell whether rounding explains it
            verdict = test.verdict(USUAL, execute)
            if not test.has_case(USUAL):
                require_sound(_runner.reference)
                raise Unsound(
                    f"rounding can make the original `{_runner.reference.spec.entry}` fail"
                )
        verdicts = (test.verdict(dataset, execute) for test, dataset in _trials)
        return next((it for it in verdicts if not it.ok), PASSED) if verdict.ok else verdict


def require_sound(reference: Reference) -> None:
    """Watches as much of the original as a tuning would."""
    reference.full_case()
