"""Builds a winner for this processor, and runs it on the host's arrays."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tilewright.backends import target_class
from tilewright.backends.host.memory import HostMemory
from tilewright.backends.host.native import NativeKernel, load_entry
from tilewright.backends.interface.loader import Loader, Repeat, source_text
from tilewright.ir import Launch
from tilewright.launcher.functions import sources_of
from tilewright.launcher.manifest import Manifest, Source
from tilewright.workers.cxx import build_library
from tilewright.workers.user_cache import user_cache


class HostLoader(Loader):
    def __init__(self, best: Path, manifest: Manifest) -> None:
        self.memory = HostMemory()
        self.winner = manifest.winner_for(self.memory.model, "")
        interface, folder = manifest.interface, (best / self.winner.folder).absolute()
        target = target_class(interface.target)
        flags = target.host_flags(interface.relaxed, self.winner.vector_bytes)
        self._flags = [*flags, f"-I{_headers(folder, target.headers)}"]
        self._parameters = interface.parameters
        self._texts = {
            source.file: source_text(folder, source) for source in sources_of(self.winner)
        }
        self._built: dict[str, NativeKernel] = {}

    def build_all(self) -> None:
        with ThreadPoolExecutor() as threads:
            list(threads.map(self._kernel, sources_of(self.winner)))

    def run(self, source: Source, arguments: Sequence[Any], launch: Launch, wait: bool) -> None:
        self._kernel(source).bind(arguments, launch)()

    def repeat(
        self, source: Source, arguments: Sequence[Any], launch: Launch, changing: Sequence[int]
    ) -> Repeat:
        return self._kernel(source).repeat(arguments, launch, changing)

    def _kernel(self, source: Source) -> NativeKernel:
        if source.file not in self._built:
            cache = user_cache() / "libraries"
            library = build_library([self._texts[source.file]], self._flags, cache)
            self._built[source.file] = load_entry(library, source.entry, self._parameters)
        return self._built[source.file]


def _headers(folder: Path, ours: Path | None) -> Path:
    """This release's stand for the winner's equal copies, so that a checked library is reused."""
    own = list(folder.glob("*.h"))
    if ours and own and all(_holds_the_same(path, ours / path.name) for path in own):
        return ours
    return folder


def _holds_the_same(one: Path, other: Path) -> bool:
    return other.is_file() and one.read_bytes() == other.read_bytes()
