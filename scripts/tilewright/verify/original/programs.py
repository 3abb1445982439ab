"""A program's cases. Small ones are watched throughout, and large ones run unwatched."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from tilewright.diagnostics import ConfigError
from tilewright.emulator.executor import HostKernel, Mark, Schedule
from tilewright.emulator.faults import UNEQUAL_STORES, Kind
from tilewright.emulator.memory import Array
from tilewright.emulator.programs import compile_program
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Load, Problem
from tilewright.ir.walk import expressions
from tilewright.verify.cases import Case, SecondLook, size_name
from tilewright.verify.check import Run, check
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.program_sizes import ProgramSizes, Sizes
from tilewright.verify.original.reference import Reference
from tilewright.verify.original.rounding import nudged, widened
from tilewright.verify.original.runner import OriginalRunner, Profile, TooMuchWork, Unsound
from tilewright.verify.room import NoRoom
from tilewright.verify.stress.flow import Flow
from tilewright.workers.seals import kept
from tilewright.workers.worker_loop import off_the_clock

SMALL_WORK, SMALL_BYTES = 40_000_000, 8 << 20
_MOST_WATCHED_WORK = 1_000_000_000
_WORK_PER_SECOND = 10_000_000  # far below what any machine does
_SECONDS, _SECONDS_AT_OTHER_SIZES = 1200.0, 30.0  # of processor time, for a whole run
_TRIALS_IF_SMALL, _TRIALS = 8, 2
_AT_ANY_SIZE = (
    *(Kind.RACE_IN_BLOCK, Kind.RACE_BETWEEN_BLOCKS, *UNEQUAL_STORES, Kind.READ_BESIDE_ATOMICS),
    *(Kind.UNWRITTEN_SHARED, Kind.UNWRITTEN_ALLOCATION),
)


class ProgramRunner(OriginalRunner):
    """No sample of a program can be run, so a `small` case and its `marks` stand for one."""

    def __init__(
        self,
        original: Original,
        cache: Path,
        seconds: float,
        marks: Mapping[str, Mark] = {},
        small: Case | None = None,
    ) -> None:
        super().__init__(original, cache, seconds)
        self._marks, self._small = marks, small

    def profile(self, inputs: Inputs, work_limit: int = 0) -> Profile:
        return Profile(0, self._marks)

    def marks_at(self, inputs: Inputs) -> dict[str, Mark]:
        trace = self._launch(self._watched, inputs.problem, inputs.arrays(), Schedule(trusted=True))
        return dict(trace.all_marks)

    def case_within(self, inputs: Inputs, most_work: int) -> Case:
        """Raises `TooMuchWork` too."""
        seconds = 1 + most_work / _WORK_PER_SECOND  # At another size, a host's loop may never end.
        return self.watched_case(inputs, None, seconds, most_work)

    def require_sound(self, inputs: Inputs, most_work: int) -> None:
        """As far as `most_work` goes."""
        with suppress(TooMuchWork):
            self.case_within(inputs, most_work)

    def rounded_otherwise(self, case: Case, trials: int) -> Iterator[dict[str, Array]]:
        for trial in range(trials):
            with suppress(Unsound):
                program = self._unwatched(1 if trial % 2 else -1, self._may_be_rough)
                arrays, seconds = nudged(case, trial), _seconds_at(case.scalars)
                self._launch(program, case.problem, arrays, Schedule(), seconds)
                yield arrays

    def _build(self, text: str, entry: str, *, watched: bool) -> HostKernel:
        if watched:
            return compile_program(text, entry, self._cache, watched=True)
        return self._unwatched(0, self._may_be_rough)

    def _unwatched(self, rounding: int, rough_lockstep: bool) -> HostKernel:
        asked = self._original.text(), self._original.kernel_expression, self._cache
        return compile_program(*asked, rounding=rounding, rough_lockstep=rough_lockstep)

    @cached_property
    def _may_be_rough(self) -> bool:
        """Whether lanes in rough lockstep give the results of the watched run."""
        with suppress(Unsound):
            if small := self._small:
                run = self._run(self._unwatched(0, True), small.problem, Schedule())
                return check(replace(small, second_look=None), run).ok
        return False

    def _require_any_order(self, case: Case) -> None:
        super()._require_any_order(replace(case, second_look=partial(self.second_look, case)))

    def second_look(self, case: Case) -> SecondLook:
        """Other data than the config's are unfair if rounding changes the results too much."""
        is_small = sum(array.nbytes for array in case.inputs.values()) <= SMALL_BYTES
        with off_the_clock():
            trials = self.rounded_otherwise(case, _TRIALS_IF_SMALL if is_small else _TRIALS)
            allowances, is_stable = widened(
                case, trials, counts_may_differ=_converges(case.problem)
            )
        return SecondLook(allowances, is_stable, is_stable or not (case.data or case.scalars))


class ProgramReference(Reference):
    def validate(self) -> None:
        self.small_case()

    def small_case(self) -> Case | None:
        """Ragged, with a few steps. If the program is small as configured, that is the case."""
        return self._with_second_look("small", self._stored("small", self._small))

    def other_cases(self) -> Iterator[Case]:
        if small := self.small_case():
            yield small
            with off_the_clock():
                middle = self._stored("middle", partial(self._middle, small.scalars))
            yield from filter(None, [self._with_second_look("middle", middle)])

    def full_case(self) -> Case | None:
        return self._with_second_look("full", self._stored("full", self._watched_full))

    def full_case_at_any_cost(self) -> Case:
        """A fresh draw has new data only at the other sizes, as a whole run takes long."""
        if case := self.full_case():
            return case
        first = replace(self, draw=0)
        first.validate()  # now, as making a case holds the store's lock
        case = first._stored("unwatched", lambda: first._unwatched(first.inputs))
        case = first._with_second_look("unwatched", case)
        assert case
        return replace(case, flush=self.draw > 0)

    def full_case_from(self, run: Run) -> Case:
        runner = self.runner()
        case = runner.unwatched_case(self.inputs, run)
        return replace(case, second_look=partial(runner.second_look, case))

    def runner(self, timeout_seconds: float | None = None) -> ProgramRunner:
        """An array is taken to be only written if it is so at the small size."""
        small = self.small_case()
        marks = {p.name: Mark.READ_FIRST for p in self.inputs.parameters if not p.is_const}
        if small:
            inputs = replace(self.inputs, scalars=small.scalars)
            marks = kept(self.folder / "marks", partial(self.watcher.marks_at, inputs))
        return ProgramRunner(self.original, self.cache, timeout_seconds or _SECONDS, marks, small)

    @cached_property
    def sizes(self) -> ProgramSizes:
        return ProgramSizes(self.inputs)

    @cached_property
    def watcher(self) -> ProgramRunner:
        return ProgramRunner(self.original, self.cache, _SECONDS)

    def _small(self) -> Case | None:
        whole, failures = self._watched_full(), []
        for sizes in self.sizes.small():
            try:
                if self.sizes.bytes_at(sizes) <= SMALL_BYTES:
                    inputs = replace(self.inputs, scalars=sizes)
                    if (case := self.watcher.case_within(inputs, SMALL_WORK)).outputs:
                        return case
            except Unsound as error:
                failures.append((sizes, error))
            except (ConfigError, NoRoom, TooMuchWork):
                continue
        if not whole:
            self._require_sound_as_configured(failures)
        return whole

    def _require_sound_as_configured(self, failures: Sequence[tuple[Sizes, Unsound]]) -> None:
        """Other sizes may not suit its arrays, but are no excuse for a race or an unset value."""
        with suppress(TooMuchWork):
            self.watcher.case_within(self.inputs, _MOST_WATCHED_WORK)
            return
        for sizes, error in failures[-1:]:
            if error.fault and error.fault.kind in _AT_ANY_SIZE:
                hint = "Mend the program. If it needs a scalar as it is, list that under `fixed`."
                raise Unsound(f"{error.cause}, at {size_name(sizes)}", hint=hint)

    def _watched_full(self) -> Case | None:
        with suppress(TooMuchWork):
            if self.inputs.bytes <= SMALL_BYTES:
                return self.watcher.case_within(self.inputs, SMALL_WORK)
        return None

    def _middle(self, small: Mapping[str, int]) -> Case | None:
        sizes: Sizes = self.sizes.middle(small)
        with suppress(Unsound, ConfigError, NoRoom):
            if sizes and sizes != small:
                return self._unwatched(replace(self.inputs, scalars=sizes))
        return None

    def _unwatched(self, inputs: Inputs) -> Case:
        runner = self.runner(_seconds_at(inputs.scalars))
        return runner.unwatched_case(inputs, runner.fast_run(inputs.problem))

    def _with_second_look(self, name: str, case: Case | None) -> Case | None:
        def look(case: Case) -> SecondLook:
            if name == "middle" and not self._is_sound(case):
                return SecondLook({}, is_stable=True, is_fair=False)
            return self.runner().second_look(case)

        file = self.folder / f"{name}-{self.draw}.rounding"
        return case and replace(case, second_look=partial(kept, file, partial(look, case)))

    def _is_sound(self, case: Case) -> bool:
        with suppress(Unsound), off_the_clock():
            inputs = replace(self.inputs, scalars=case.scalars)
            self.watcher.require_sound(inputs, _MOST_WATCHED_WORK)
            return True
        return False


def _seconds_at(sizes: Mapping[str, int]) -> float:
    return _SECONDS_AT_OTHER_SIZES if sizes else _SECONDS


def _converges(problem: Problem) -> bool:
    """Whether a number that the host reads may decide how long one of its loops runs."""
    read = {it.array for it in expressions(problem.kernel.body) if isinstance(it, Load)}
    return bool(read & Flow(problem.kernel).loop_control())
