"""Finds the host code that builds a source at run time, as OpenCL's and NVRTC's users do."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tilewright.drafting.flags.build import Build
from tilewright.drafting.flags.host_options import PASSES_A_MACRO, HostCode
from tilewright.drafting.flags.options import Offer
from tilewright.drafting.flags.project import entries_of, upwards
from tilewright.drafting.inspecting.source_files import Texts
from tilewright.preprocessor.sources import language_of

_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hpp")
_FOLDERS = ("", "src", "host", "source", "support")


class Hosts:
    def __init__(self, named: Sequence[Path], build: Build, texts: Texts) -> None:
        """`named` are the folders that the user asked about."""
        self._named, self._build, self._texts = [it.resolve() for it in named], build, texts
        self._in, self._offer_of = cache(self._passing_macros), cache(self._read)

    def offer(self, source: Path) -> Offer:
        return Offer.joined([self._offer_of(host) for host in self._hosts_of(source.resolve())])

    def _hosts_of(self, source: Path) -> list[Path]:
        """Those nearby that name the file, or else all those of an OpenCL kernel's own program."""
        chain = upwards(source.parent)
        own = [chain[0], *(it for it in chain if any(map(it.is_relative_to, self._named)))]
        near = dict.fromkeys(host for folder in (*own, *chain[:2]) for host in self._in(folder))
        near = dict.fromkeys(it for it in near if source not in (it, *self._texts.included_by(it)))
        for name in (f'{source.name}"', f'{source.stem}"'):
            if naming := [host for host in near if name in self._texts.raw(host)]:
                return naming
        if language_of(source) != "opencl":
            return []
        return list(dict.fromkeys(host for folder in own for host in self._in(folder)))

    def _passing_macros(self, folder: Path) -> list[Path]:
        files = (Path(entry.path) for name in _FOLDERS for entry in entries_of(folder / name))
        hosts = (file.resolve() for file in files if file.suffix in _SUFFIXES)
        return [host for host in hosts if PASSES_A_MACRO.search(self._texts.raw(host))]

    def _read(self, host: Path) -> Offer:
        texts = [self._texts.raw(file) for file in self._texts.reached_from(host)]
        return HostCode(host, texts, self._build.offer(host).usual.define).offer()
