"""Compiles one source, and tries again with what its project offers if a kernel is refused."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

from tilewright.config.spellings import MacroSpellings
from tilewright.diagnostics import KernelError
from tilewright.drafting.flags.build import Build
from tilewright.drafting.flags.database import Databases, with_forced_macros
from tilewright.drafting.flags.hosts import Hosts
from tilewright.drafting.flags.options import Flags, Located, Macro, Offer
from tilewright.drafting.flags.project import shown
from tilewright.drafting.inspecting.source_files import Texts
from tilewright.frontend.clang_errors import BrokenSource
from tilewright.frontend.inventory import Finding, find_kernels
from tilewright.frontend.parse import NoSuchInstance, Parsed
from tilewright.frontend.unseen import LeftOut
from tilewright.preprocessor.headers import search
from tilewright.preprocessor.sources import language_of

_OPTIONS_TRIED = 4

KernelKey = tuple[Path, str, int]  # a kernel's file, its name, and its number among those so named


class Stage(IntEnum):
    """How far a kernel got. Other flags or another includer may mend the first two."""

    LEFT_OUT, BROKEN, UNSUPPORTED, ACCEPTED = range(4)


@dataclass(frozen=True)
class Attempt:
    finding: Finding
    flags: Flags
    notes: tuple[str, ...] = ()  # how the program's own build may differ

    @property
    def stage(self) -> Stage:
        match self.finding.outcome:
            case Parsed():
                return Stage.ACCEPTED
            case LeftOut():
                return Stage.LEFT_OUT
            case BrokenSource() | NoSuchInstance():
                return Stage.BROKEN
        return Stage.UNSUPPORTED

    def refused(self, error: KernelError) -> "Attempt":
        return replace(self, finding=replace(self.finding, outcome=error))


def by_kernel(attempts: Iterable[Attempt]) -> dict[KernelKey, Attempt]:
    found, counts = {}, Counter[tuple[Path, str]]()
    for attempt in attempts:
        finding = attempt.finding
        named = Path(finding.position.file).resolve(), finding.name.rpartition("::")[2]
        found[*named, counts[named]] = attempt
        counts[named] += 1
    return found


class Compiler:
    def __init__(
        self,
        named: Sequence[Path],
        include: Sequence[Path],
        define: Mapping[str, str],
        database: Path | None,
    ) -> None:
        """`named` are the folders that the user asked about."""
        self._include, self._define = include, define
        self.databases = Databases(database)
        self._build = Build(named, self.databases)
        self.texts = Texts(self._build, include)
        self._hosts = Hosts(named, self._build, self.texts)

    def attempts(
        self, source: Path, wanted: Collection[Path], skip: Collection[Path]
    ) -> dict[KernelKey, Attempt]:
        """The furthest for each kernel. Raises KernelError if the file can't be read.

        `wanted` and `skip` are the resolved files whose kernels are expected, and left to others.
        """
        flags = self._given(source)
        best = _attempts(source, flags, skip)
        is_listed = self.databases.lists(source)
        missing = [it for attempt in best.values() for it in attempt.finding.missing_headers]
        folders, files = self._headers_elsewhere(source, flags, dict.fromkeys(missing))
        offer = self._macros_for(source, is_listed, self.texts.words(files))

        def is_below(stage: Stage) -> bool:
            is_any_absent = not set(wanted) <= {file for file, _, _ in best}
            return is_any_absent or any(it.stage < stage for it in best.values())

        def improves(more: Flags, on_a_tie: bool) -> bool:
            try:
                found = _attempts(source, more, skip)
            except KernelError:  # A header that was found may be too much for clang.
                return False
            gains = [it.stage - best[key].stage if key in best else 1 for key, it in found.items()]
            pairs = zip(found.items(), gains, strict=True)
            best.update(it for it, gain in pairs if gain > 0 or (on_a_tie and not gain))
            return max(gains, default=0) > 0 <= min(gains)

        usual = flags.over(folders, offer.usual)
        # A macro may change a kernel that compiles without it too.
        if usual.define != flags.define or (_differs(usual, flags) and is_below(Stage.ACCEPTED)):
            improves(usual, on_a_tie=True)
        for option in [it for it in offer.optional if _differs(usual.over(it), usual)][
            :_OPTIONS_TRIED
        ]:
            if is_below(Stage.UNSUPPORTED) and improves(usual.over(option), on_a_tie=False):
                usual = usual.over(option)
        passed = offer.usual.over(*offer.optional)
        return {
            key: _explained(_without_unread(it, flags), offer.usual, passed)
            for key, it in best.items()
        }

    def _given(self, source: Path) -> Flags:
        """The command line's, over those of a compile_commands.json."""
        define = MacroSpellings(source, None, self._include).of_all(self._define)
        listed = self.databases.flags_of(source)
        folders = tuple(replace(it, path=self._build.as_named(it.path)) for it in listed.folders)
        flags = Flags.given(self._include, define).over(replace(listed, folders=folders))
        return with_forced_macros(flags, source)

    def _macros_for(self, source: Path, is_listed: bool, words: set[str]) -> Offer:
        """Those that its text names. A build's are for the host, and don't reach OpenCL."""
        offers = [] if is_listed else [self._hosts.offer(source)]
        if not is_listed and language_of(source) == "cuda":
            offers.append(self._build.offer(source))
        offer = Offer.joined(offers)
        optional = (flags.macros_among(words) for flags in offer.optional)
        distinct = {tuple(sorted(it.define.items())) or it: it for it in optional if it.macros}
        return Offer(offer.usual.macros_among(words), tuple(distinct.values()))

    def _headers_elsewhere(
        self, source: Path, flags: Flags, missing: Iterable[str]
    ) -> tuple[Flags, list[Path]]:
        """The folders of those that aren't found, and all the files that the source then reads."""
        root, folders = source.resolve(), list[Located]()
        files, include = {root: None}, list(flags.include)
        pending = [(it, root) for it in (*self.texts.asked_by(root), *map('"{}"'.format, missing))]
        for header, includer in pending:
            path = search(header, includer, include)[0] if header else None
            if header and not path:
                places = (self._build.folder_for(header[1:-1], it) for it in (root, includer))
                if folder := next(filter(None, places), None):
                    folders.append(folder)
                    include.append(folder.path)
                    path = folder.path / header[1:-1]
            if path and (path := path.resolve()) not in files:
                files[path] = None
                pending += [(it, path) for it in self.texts.asked_by(path)]
        offered = {it.path.resolve() for it in self._build.offer(root).usual.folders}
        folders.sort(key=lambda it: it.path.resolve() not in offered)
        return Flags(tuple(folders)), list(files)


def _attempts(source: Path, flags: Flags, skip: Collection[Path]) -> dict[KernelKey, Attempt]:
    findings = find_kernels(source, flags.include, flags.define, skip)
    return by_kernel(Attempt(finding, flags) for finding in findings)


def _differs(first: Flags, second: Flags) -> bool:
    return (first.include, first.define) != (second.include, second.define)


def _without_unread(attempt: Attempt, given: Flags) -> Attempt:
    """Less the folders that were found for an `#include` in a branch that was not taken."""
    if not isinstance(parsed := attempt.finding.outcome, Parsed):
        return attempt
    read = {folder for header in parsed.dependencies[1:] for folder in header.parents}
    folders = (it for it in attempt.flags.folders if it.path in read or it in given.folders)
    return replace(attempt, flags=replace(attempt.flags, folders=tuple(folders)))


def _explained(attempt: Attempt, usual: Flags, passed: Flags) -> Attempt:
    """With what the program's build passes and this attempt lacked."""
    error, given = (
        attempt.finding.outcome,
        {it.name for it in attempt.flags.macros if it.value is not None},
    )
    forced = [
        f"the build includes {shown(it.path)} first (`-include`)" for it in attempt.flags.forced
    ]
    if isinstance(error, Parsed):
        notes = [f"{it}, and only its macros were taken" for it in forced]
        notes += [_not_applied(macro) for macro in usual.macros if macro.name not in given]
        return replace(attempt, notes=tuple(notes))
    if attempt.stage > Stage.BROKEN:
        return attempt
    cause, hints = error.cause, [error.hint]
    unknown = [it for it in passed.macros if it.value is None and it.name not in given]
    words = set(re.findall(r"\w+", cause))
    if named := next((it for it in unknown if it.name in words), None):
        cause = (
            f"`{named.name}` is passed with `-D` at {named.origin}, which doesn't tell its value"
        )
        hints = [f"Give it under `define` (`-D {named.name}=VALUE`)."]
    if others := [f"`{it.name}` ({it.origin})" for it in unknown if it is not named]:
        listed = ", ".join(others)
        hints.append(f"The program also passes {listed}. Give the values under `define` (`-D`).")
    hints += [f"As {it}, put an `#include` of it in the source." for it in forced]
    hint = " ".join(filter(None, hints))
    return attempt.refused(
        type(error)(cause, error.position, source_line=error.source_line, hint=hint)
    )


def _not_applied(macro: Macro) -> str:
    passed = (
        f"a value for `{macro.name}`" if macro.value is None else f"`-D {macro.head}={macro.value}`"
    )
    return f"{macro.origin} passes {passed}, and this was compiled without it"
