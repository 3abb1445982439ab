"""Finds the build files that bear on a source, and says what they pass to its compiler."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from tilewright.diagnostics import KernelError
from tilewright.drafting.flags import cmake, make
from tilewright.drafting.flags.database import Databases
from tilewright.drafting.flags.options import Flags, Located, Offer
from tilewright.drafting.flags.project import Headers, shown, upwards
from tilewright.preprocessor.headers import is_installed, search


class Build:
    def __init__(self, named: Sequence[Path], databases: Databases) -> None:
        """`named` are the folders that the user asked about."""
        self._named, self._databases, self._headers = named, databases, Headers(named)
        self._makefile, self._cmake = cache(make.Makefile), cache(cmake.CMakeLists)
        self._around, self.offer = cache(self._build_files), cache(self._offer)

    def _offer(self, source: Path) -> Offer:
        """The nearest build file that passes any macro sets the usual ones."""
        offers = [it.offer(source) for it in self._around(source.resolve().parent)]
        every = Flags().over(*(it for offer in offers for it in (offer.usual, *offer.optional)))
        first, *others = [offer.usual for offer in offers if offer.usual.macros] or [Flags()]
        optional = (*others, *(flags for offer in offers for flags in offer.optional))
        return Offer(Flags(every.folders, first.macros), optional)

    def _build_files(self, folder: Path) -> list[make.Makefile | cmake.CMakeLists]:
        folders = upwards(folder)
        found: list[make.Makefile | cmake.CMakeLists] = []
        lists = [it / cmake.NAME for it in folders if (it / cmake.NAME).is_file()]
        for up in folders:
            makefiles = [up / name for name in make.NAMES if (up / name).is_file()]
            found += map(self._makefile, makefiles[:1])
            if lists and lists[0].parent == up:
                found.append(self._cmake(tuple(reversed(lists))))
        return found

    def folder_for(self, header: str, source: Path) -> Located | None:
        """For a header that is named without its quotes."""
        if is_installed(header):
            return None
        folders = self.offer(source).usual.folders
        with suppress(KernelError):  # which compiling the source will report
            folders = self._databases.flags_of(source).folders + folders
        for folder in folders:
            if search(f"<{header}>", source, [folder.path])[0]:
                return Located(self.as_named(folder.path), folder.origin)
        path = self._headers.folder_for(header, source)
        return Located(self.as_named(path), f"a search for {header}") if path else None

    def as_named(self, path: Path) -> Path:
        """Spelt like the folder of the user's that holds it."""
        path = path.resolve()
        holders = (it for it in self._named if path.is_relative_to(it.resolve()))
        return next((it / path.relative_to(it.resolve()) for it in holders), shown(path))
