"""A kernel's cases, made once and kept on disk."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from tilewright.diagnostics import ConfigError
from tilewright.emulator.executor import TIMEOUT_SECONDS, Mark
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Kernel, Problem
from tilewright.problem.spec import KernelSpec, to_json
from tilewright.verify.cases import Case, load_case
from tilewright.verify.check import Run
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.outline import Outline
from tilewright.verify.original.runner import OriginalRunner
from tilewright.verify.original.small_sizes import sizing_files, small_case
from tilewright.verify.original.store import ensure_stored
from tilewright.verify.stress.flow import Flow
from tilewright.verify.stress.races import require_no_hidden_race

# A full size past either limit is only sampled. The work is about half a minute's.
MOST_WORK = 6_000_000_000
MOST_BYTES = 200 << 20
_SAMPLE_WORK = 100_000_000
_SMALL_TIMEOUT_SECONDS = 5.0


@dataclass(frozen=True)
class Reference:
    """Cheap to make and to send to a worker. A faulty original is a `KernelError`."""

    original: Original
    kernel: Kernel
    spec: KernelSpec
    seed: int
    cache: Path
    draw: int = 0  # counts the calls of `fresh`
    runs_on_host: ClassVar[bool] = True

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.kernel, self.spec, (self.seed % 2**64, self.draw), {})

    @property
    def problem(self) -> Problem:
        return self.inputs.problem

    @cached_property
    def key(self) -> str:
        """Changes with anything that the cases depend on."""
        original, parameters = self.original, self.kernel.parameters
        facts = (original.text(), original.entry, original.architecture, to_json(self.spec))
        defaults = [parameter.default for parameter in parameters]
        digest = hashlib.sha256(repr((*facts, self.seed, parameters, defaults)).encode())
        for name, array in self.spec.arrays.items():
            digest.update(_file_digest(array.file, name) if array.file else b"")
        for file in _own_code():
            digest.update(file.read_bytes())
        return digest.hexdigest()[:32]

    @property
    def folder(self) -> Path:
        root = self.cache / "references" / self.spec.name / str(self.original.architecture)
        return root / self.key

    def fresh(self) -> "Reference":
        """The same kernel on other inputs, placed so that reading past their end shows."""
        return replace(self, draw=self.draw + 1)

    def validate(self) -> None:
        """Makes both cases, and so finds the original's own faults before any tuning."""
        self.full_case()
        self.small_case()

    def small_case(self) -> Case | None:
        """None if no smaller size suits the original."""
        return self._small_case("small", sizing_files(self.spec))

    def case_for_harder_data(self) -> Case | None:
        """Files may be cut short for it, as what is unfair on them counts against no variant."""
        kept = sizing_files(self.spec, Flow(self.kernel).indexed_by_data())
        if kept == sizing_files(self.spec) or not self.runs_on_host:
            return self.small_case()
        return self.small_case() or self._small_case("cut", kept)

    def _small_case(self, name: str, kept: Set[str]) -> Case | None:
        runner = self.runner(_SMALL_TIMEOUT_SECONDS)
        return self._stored(name, lambda: small_case(runner, self.inputs, kept))

    def other_cases(self) -> Iterator[Case]:
        """On which each variant is checked after the full size."""
        yield from filter(None, [self.small_case()])

    def full_case(self) -> Case | None:
        """None if it is too large to watch. The original then runs on a sample of blocks."""
        return self._stored("full", self._watch_full_size)

    def full_case_from(self, run: Run) -> Case:
        """`run` executes the original, on a GPU say. The case is not stored."""
        return self.runner().unwatched_case(self.inputs, run)

    def full_case_at_any_cost(self) -> Case:
        def unwatched() -> Case:
            return self.full_case_from(self.runner().fast_run(self.problem))

        case = self.full_case() or self._stored("unwatched", unwatched)
        assert case
        return case

    def outline(self, scalars: Mapping[str, int]) -> Outline:
        """`scalars` stand in for the configured ones. A sample of the original's blocks is run."""
        inputs = replace(self.inputs, scalars=scalars)
        marks = self.runner().profile(inputs).marks
        written = frozenset(name for name in marks if Mark.WRITTEN in marks[name])
        return Outline(inputs, written, frozenset(n for n in written if marks[n] == Mark.WRITTEN))

    def seconds_at_other_sizes(self) -> float:
        """What a block of the original may take there, before that size is given up."""
        return TIMEOUT_SECONDS

    def runner(self, timeout_seconds: float | None = None) -> OriginalRunner:
        return OriginalRunner(self.original, self.cache, timeout_seconds or TIMEOUT_SECONDS)

    def _watch_full_size(self) -> Case | None:
        runner = self.runner()
        if self.inputs.bytes > MOST_BYTES or runner.profile(self.inputs).work > MOST_WORK:
            runner.profile(self.inputs, _SAMPLE_WORK)
            case = None
        else:
            case = runner.watched_case(self.inputs)
        require_no_hidden_race(self.runner(_SMALL_TIMEOUT_SECONDS), self.inputs)
        return case

    def _stored(self, name: str, make: Callable[[], Case | None]) -> Case | None:
        folder = self.folder / f"{name}-{self.draw}"
        if not ensure_stored(folder, make):
            return None
        return replace(load_case(folder, self.kernel, self.spec), flush=self.draw > 0)


def _file_digest(file: Path, array: str) -> bytes:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError as error:
        raise ConfigError(f"arrays.{array}.file: {file}: {error.strerror}") from None


def _own_code() -> list[Path]:
    package = Path(__file__).parents[2]
    files = [*package.glob("verify/**/*"), *package.glob("emulator/**/*")]
    return sorted(file for file in files if file.suffix in (".py", ".h", ".cpp"))
