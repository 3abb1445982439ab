"""Tells from their text alone which files hold kernels, and which files include those."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from tilewright.drafting.flags.build import Build
from tilewright.drafting.flags.project import entries_of, shown, upwards
from tilewright.frontend.unseen import written_kernels
from tilewright.preprocessor.directives import blank_comments, directives_in, words_in
from tilewright.preprocessor.headers import search
from tilewright.preprocessor.sources import SOURCE_BYTES, SUFFIXES

_INCLUDE = re.compile(r'(?<!//)(?<!// )#[ \t]*include\b[ \t]*(?:("[^"\n\0]+"|<[^<>\n\0]+>)|\w)')
_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"?')
_MARKS = {"cuda": ("__global__",), "opencl": ("__kernel", "kernel")}
_UNITS = (".cu", ".hip", ".cl", ".cpp", ".cc", ".cxx")  # that a build compiles, as a rule


def is_source(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def sources_beside(file: Path) -> list[Path]:
    """Where the includer of a header may be."""
    folders = [it for up in upwards(file.parent)[:2] for it in (up, up / "src")]
    files = (Path(entry.path) for folder in folders for entry in entries_of(folder))
    return [it for it in dict.fromkeys(files) if is_source(it) and it.is_file()]


class Texts:
    """Every path here is resolved."""

    def __init__(self, build: Build, include: Sequence[Path]) -> None:
        self._build, self._include = build, include
        self.raw, self.code = cache(_read), cache(self._code)
        self._words, self.included_by = cache(self._words_of), cache(self._included_by)

    def _code(self, file: Path) -> str:
        return blank_comments(self.raw(file))

    def _words_of(self, file: Path) -> set[str]:
        return words_in(self.code(file))

    def words(self, files: Iterable[Path]) -> set[str]:
        return set[str]().union(*map(self._words, files))

    def asked_by(self, file: Path) -> list[str]:
        """The headers that any branch includes, in quotes or angles; "" if a macro names one."""
        return _INCLUDE.findall(self.raw(file))

    def _included_by(self, file: Path) -> list[Path]:
        found = []
        for header in filter(None, self.asked_by(file)):
            if not (path := search(header, file, self._include)[0]):
                folder = self._build.folder_for(header[1:-1], file)
                path = folder.path / header[1:-1] if folder else None
            found += [path.resolve()] if path else []
        return found

    def reached_from(self, *files: Path) -> list[Path]:
        """They, and all that they include, the nearest first."""
        found, seen = list(files), set(files)
        for file in found:
            new = [it for it in dict.fromkeys(self.included_by(file)) if it not in seen]
            seen.update(new)
            found += new
        return found


def _read(file: Path) -> str:
    """Empty if it can't be read, which whoever compiles it will say."""
    try:
        if not os.path.isfile(file):  # noqa: PTH113, as a name may be too long
            return ""
        with file.open("rb") as stream:
            return stream.read(2 * SOURCE_BYTES).decode("latin-1")
    except OSError:
        return ""


class SourceFiles:
    """Some files, and the headers that they reach."""

    def __init__(self, files: Sequence[Path], texts: Texts) -> None:
        self._texts = texts
        self._as_given = {file.resolve(): file for file in reversed(files)}
        self._files = texts.reached_from(*reversed(self._as_given))
        self._includers = defaultdict(list)
        for file in self._files:
            for header in texts.included_by(file):
                if not self._is_opencl_in_host(header, file):
                    self._includers[header].append(file)

    def as_given(self, file: Path) -> Path:
        return self._as_given.get(file) or shown(file)

    def is_given(self, file: Path) -> bool:
        return file in self._as_given

    @staticmethod
    def _is_opencl_in_host(header: Path, includer: Path) -> bool:
        """A host includes such a file to make a string of it."""
        return header.suffix.lower() == ".cl" != includer.suffix.lower()

    def with_kernels(self) -> list[Path]:
        return [file for file in self._files if self._may_hold_a_kernel(file)]

    def _may_hold_a_kernel(self, file: Path) -> bool:
        raw, suffix = self._texts.raw(file), file.suffix.lower()
        # Where a macro names a header, only clang knows what it holds.
        if suffix in (".cu", ".hip") and "" in self._texts.asked_by(file):
            return True
        if suffix == ".cl" and not self._includers[file]:
            return True
        marks = [*_MARKS["cuda"], *_MARKS["opencl"] * (file in self._read_by_opencl)]
        if not any(word in raw for word in (*marks, *self._aliases)):
            return False
        code = _STRING.sub("", self._texts.code(file))
        code = re.sub(r"(?m)^[ \t]*#(?:\\\r?\n|.)*", "", code)
        heads = re.finditer(rf"\b(?:{'|'.join(marks)})\b[^;{{}}]*([;{{}}]?)", code)
        return any(head[1] == "{" for head in heads) or bool(self._aliases & words_in(code))

    @cached_property
    def _read_by_opencl(self) -> set[Path]:
        return set(
            self._texts.reached_from(*(it for it in self._files if it.suffix.lower() == ".cl"))
        )

    @cached_property
    def _aliases(self) -> set[str]:
        """The macros that mark a kernel, or that define a whole one."""
        marked = (it for it in self._files if "__global__" in self._texts.raw(it))
        directives = [it for file in marked for it in directives_in(self._texts.code(file))]
        found = {"__global__"}
        for _ in range(3):  # one may be made of another
            found |= {it.macro for it in directives if it.kind == "define" and it.words & found}
        return found - {"__global__"}

    def includers_of(self, file: Path) -> list[Path]:
        """The outermost files that include it. Those that name its kernels come first."""

        def unfitness(root: Path) -> tuple[bool, bool, int]:
            is_naming = any(name in self._texts.raw(root) for name in kernels)
            is_unit = root.suffix.lower() in _UNITS
            return not is_unit, not is_naming, root.suffix.lower() not in _UNITS[:3]

        roots = (it for it in self._above(file) if it in self._as_given and is_source(it))
        outermost = [it for it in roots if not set(self._includers[it]) & self._as_given.keys()]
        kernels = [name for name, _ in written_kernels(file)] if len(outermost) > 1 else []
        return sorted(outermost, key=unfitness)

    def _above(self, file: Path) -> Iterator[Path]:
        found, seen = [file], {file}
        for header in found:
            for includer in self._includers[header]:
                if includer not in seen:
                    seen.add(includer)
                    found.append(includer)
                    yield includer
