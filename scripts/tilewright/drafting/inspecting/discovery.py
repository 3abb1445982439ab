"""Finds the kernels under some paths, and compiles each through the file that the build would.

Each file that holds kernels has a list of sources to try: its includers, and itself. A round
compiles each source once, for all the files whose turn it is.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Generic, TypeVar

from tilewright.diagnostics import ConfigError, KernelError, UserError, internal_error
from tilewright.drafting.flags.options import Flags
from tilewright.drafting.flags.project import files_under
from tilewright.drafting.inspecting.attempts import Attempt, Compiler, KernelKey, Stage, by_kernel
from tilewright.drafting.inspecting.buildable import checked
from tilewright.drafting.inspecting.source_files import SourceFiles, is_source, sources_beside
from tilewright.drafting.programs.finding import programs_around
from tilewright.frontend.clang_errors import BrokenSource
from tilewright.frontend.inventory import Finding
from tilewright.frontend.parse import NoSuchInstance
from tilewright.frontend.programs.inventory import Program
from tilewright.frontend.unseen import written_kernels
from tilewright.workers.cores import granted_cores

T = TypeVar("T")

_INCLUDERS_TRIED = 3


@dataclass(frozen=True)
class _Task:
    source: Path
    wanted: frozenset[Path]
    skip: frozenset[Path]


@dataclass(frozen=True)
class Listed(Generic[T]):
    stage: Stage
    is_included: bool  # which is how its program compiles it
    lacks_launch: bool  # a template's, which its file alone can't have if an includer doesn't
    description: T
    programs: tuple[T, ...] = ()  # the descriptions of those that launch it


def kernels_of(
    file: Path, include: Sequence[Path], define: Mapping[str, str], database: Path | None = None
) -> list[Attempt]:
    """Raises KernelError if the file can't be read."""
    search = Search([file], include, define, database, lambda attempt: attempt)
    return [kernel.description for kernel in search.kernels(cores=0)]


class Search(Generic[T]):
    def __init__(
        self,
        paths: Sequence[Path],
        include: Sequence[Path],
        define: Mapping[str, str],
        database: Path | None,
        describe: Callable[[Attempt], T],
        describe_program: Callable[[Program], T] | None = None,
    ) -> None:
        for path in (path for path in paths if not path.exists()):
            raise ConfigError(f"{path} does not exist")
        self._folders = [path for path in paths if path.is_dir()]
        self._files = [path for path in paths if not path.is_dir()]
        self._compiler = Compiler(self._folders, include, define, database)
        self._describe, self._describe_program = describe, describe_program
        found = (sorted(filter(is_source, files_under(it, None))) for it in self._folders)
        self._in_folders = [file for files in found for file in files]
        self._compiler.databases.look_for([*self._files, *self._in_folders])

    def kernels(self, cores: int | None = None) -> list[Listed[T]]:
        """With 0 cores, all is done in this process."""
        turns = {file: self._sources_for(file) for file in self._holders}
        kernels: dict[KernelKey, Listed[T]] = {}
        while tasks := self._next_round(turns):
            for found in self._run(tasks, granted_cores() if cores is None else cores):
                for key, new in found.items():
                    old = kernels.setdefault(key, new)
                    if (new.stage, new.is_included) > (old.stage, old.is_included):
                        kernels[key] = new
            _end_vain_turns(turns, kernels)
        order = {file: number for number, file in enumerate(self._holders)}
        return [
            kernels[key] for key in sorted(kernels, key=lambda it: order.get(it[0], len(order)))
        ]

    @cached_property
    def _tree(self) -> SourceFiles:
        return SourceFiles([*self._files, *self._in_folders], self._compiler.texts)

    @cached_property
    def _named(self) -> set[Path]:
        return {file.resolve() for file in self._files}

    @cached_property
    def _holders(self) -> dict[Path, None]:
        """A file that the user named is compiled whatever it seems to hold."""
        return dict.fromkeys([*(it.resolve() for it in self._files), *self._tree.with_kernels()])

    def _sources_for(self, file: Path) -> Iterator[Path]:
        databases, tree = self._compiler.databases, self._tree
        own = [tree.as_given(file)] if tree.is_given(file) else []
        includers = self._includers(file, tree)
        if own and databases.lists(file):
            yield from own
            return
        if includers or file not in self._named:
            yield from includers + own
            return
        if not databases.has_any:
            yield from own
        beside = SourceFiles([file, *sources_beside(file)], self._compiler.texts)
        includers = self._includers(file, beside)
        listed = [it for it in includers if databases.lists(it)]
        yield from dict.fromkeys([*listed, *own, *includers]) if databases.has_any else includers

    def _includers(self, file: Path, tree: SourceFiles) -> list[Path]:
        found = tree.includers_of(file)
        found.sort(key=lambda it: not self._compiler.databases.lists(it))
        return list(map(tree.as_given, found[:_INCLUDERS_TRIED]))

    def _next_round(self, turns: Mapping[Path, Iterator[Path]]) -> list[_Task]:
        wanted = defaultdict(set)
        for file, sources in turns.items():
            if source := next(sources, None):
                wanted[source].add(file)
        return [self._task(source, frozenset(files)) for source, files in wanted.items()]

    def _task(self, source: Path, wanted: frozenset[Path]) -> _Task:
        """The includer of a named file has kernels that nobody asked about."""
        reached = self._compiler.texts.reached_from(source.resolve())
        is_own = self._tree.is_given(source.resolve())
        others = (it for it in reached if it in self._holders or not is_own)
        return _Task(source, wanted, frozenset(others) - wanted)

    def _run(self, tasks: list[_Task], cores: int) -> Iterator[dict[KernelKey, Listed[T]]]:
        """If a process dies, the tasks that were cut short are run again, each by itself."""
        if not cores:
            yield from map(self.listed, tasks)
            return
        pool = ProcessPoolExecutor(min(cores, len(tasks)), get_context("fork"), _adopt, (self,))
        try:
            for task, job in [(task, pool.submit(_listed, task)) for task in tasks]:
                try:
                    yield job.result()
                except BrokenExecutor as error:
                    if len(tasks) > 1:
                        yield from self._run([task], 1)
                    else:
                        yield self._failed(task, internal_error(error, None))
        finally:
            pool.shutdown(cancel_futures=True)

    def listed(self, task: _Task) -> dict[KernelKey, Listed[T]]:
        try:
            found = self._compiler.attempts(task.source, task.wanted, task.skip)
        except KernelError as error:
            if task.source in self._files:
                raise
            return self._failed(task, error)
        except UserError:
            raise
        except Exception as error:
            return self._failed(task, internal_error(error, None))
        found = checked(found)
        programs = list(self._programs(found.values()))
        return {
            key: replace(
                self._described(attempt),
                programs=tuple(text for it, text in programs if attempt.finding.name in it.kernels),
            )
            for key, attempt in found.items()
        }

    def _programs(self, attempts: Iterable[Attempt]) -> Iterator[tuple[Program, T]]:
        describe = self._describe_program
        for program, _ in programs_around(attempts) if describe else ():
            assert describe
            try:
                yield program, describe(program)
            except Exception as error:
                yield (
                    program,
                    describe(replace(program, outcome=internal_error(error, program.position))),
                )

    def _failed(self, task: _Task, error: KernelError) -> dict[KernelKey, Listed[T]]:
        """Each kernel in the text is refused with the file's error."""
        attempts = []
        for file in sorted(task.wanted):
            with suppress(KernelError, OSError):
                for name, position in written_kernels(self._tree.as_given(file)):
                    outcome = BrokenSource(error.cause, error.position or position, hint=error.hint)
                    attempts.append(Attempt(Finding(task.source, name, position, outcome), Flags()))
        if not attempts:
            print(f"skipped {task.source}: {error}", file=sys.stderr)
        return {key: self._described(attempt) for key, attempt in by_kernel(attempts).items()}

    def _described(self, attempt: Attempt) -> Listed[T]:
        finding = attempt.finding
        try:
            description = self._describe(attempt)
        except Exception as error:
            attempt = attempt.refused(internal_error(error, finding.position))
            description = self._describe(attempt)
        is_included = str(finding.source) != finding.position.file
        lacks_launch = isinstance(attempt.finding.outcome, NoSuchInstance)
        return Listed(attempt.stage, is_included, lacks_launch, description)


def _end_vain_turns(
    turns: dict[Path, Iterator[Path]], kernels: Mapping[KernelKey, Listed[Any]]
) -> None:
    unsettled = defaultdict[Path, list[Listed[Any]]](list)
    for (file, _, _), kernel in kernels.items():
        unsettled[file] += [kernel] * (kernel.stage < Stage.UNSUPPORTED)
    for file in unsettled.keys() & turns.keys():
        if not unsettled[file]:
            del turns[file]
        elif all(kernel.lacks_launch for kernel in unsettled[file]):
            turns[file] = iter([source for source in turns[file] if source.resolve() != file])


_searches: list[Search[Any]] = []  # a worker's, which it inherits as it can't be pickled


def _adopt(search: Search[Any]) -> None:
    _searches.append(search)


def _listed(task: _Task) -> dict[KernelKey, Listed[Any]]:
    return _searches[-1].listed(task)
