"""Builds a winner for this processor, and runs it on NumPy arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.backends import target_class
from tilewright.backends.host.native import NativeKernel, load_entry
from tilewright.backends.host.processor import processor_model
from tilewright.backends.interface.loader import Loader, library_cache
from tilewright.ir import Launch
from tilewright.launcher.functions import sources_of
from tilewright.launcher.manifest import Manifest, Source
from tilewright.workers.cxx import build_library


class HostLoader(Loader):
    def __init__(self, best: Path, manifest: Manifest) -> None:
        self.winner = manifest.winner_for(processor_model(), "")
        interface, folder = manifest.interface, best / self.winner.folder
        flags = target_class(interface.target).host_flags(
            interface.relaxed, self.winner.vector_bytes
        )

        def build(source: Source, cache: Path) -> NativeKernel:
            library = build_library([folder / source.file], flags, cache)
            return load_entry(library, source.entry, interface.parameters)

        with library_cache() as cache:
            self._built = {source.file: build(source, cache) for source in sources_of(self.winner)}

    def array(self, name: str, value: Any, written: bool) -> tuple[Any, int]:
        if not isinstance(value, np.ndarray):
            raise TypeError(f"`{name}` must be a NumPy array, not {type(value).__name__}")
        if written and not value.flags.writeable:
            raise ValueError(f"`{name}` is read-only, but the kernel writes to it")
        return value, value.ctypes.data

    def room_before(self, array: Any) -> int | None:
        owner = array
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        return array.ctypes.data - owner.ctypes.data if owner.flags.owndata else None

    def copy_of(self, values: np.ndarray[Any, Any]) -> Any:
        return values.copy()

    def run(self, source: Source, arguments: Sequence[Any], launch: Launch, wait: bool) -> None:
        self._built[source.file].bind(arguments, launch)()
