"""A loader builds a stored winner for the device that is present, so that Python can call it."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.ir import Launch
from tilewright.launcher.manifest import Manifest, Source, Winner


class Loader(ABC):
    winner: Winner

    @abstractmethod
    def __init__(self, best: Path, manifest: Manifest) -> None: ...

    @staticmethod
    def present_architecture() -> str:
        """By which a source would know the device, if there is one."""
        return ""

    @abstractmethod
    def array(self, name: str, value: Any, written: bool) -> tuple[Any, int]:
        """`value` as an array with NumPy's attributes, never a copy, and its address."""

    @abstractmethod
    def room_before(self, array: Any) -> int | None:
        """The bytes of its allocation that lie before it. None if another library holds that."""

    @abstractmethod
    def copy_of(self, values: np.ndarray[Any, Any]) -> Any:
        """An array of the device's own."""

    def fits(self, source: Source, launch: Launch) -> bool:
        """Whether the device has room for this code."""
        return True

    @abstractmethod
    def run(self, source: Source, arguments: Sequence[Any], launch: Launch, wait: bool) -> None:
        """Starts one of the winner's sources. With `wait`, returns when it has ended.

        An array that is None is a null pointer.
        """


@contextmanager
def library_cache() -> Iterator[Path]:
    """A loaded library outlives its file, so a user with no cache to write to can still load."""
    with tempfile.TemporaryDirectory() as scratch:
        yield _user_cache() or Path(scratch)


def _user_cache() -> Path | None:
    try:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tilewright"
        cache.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # RuntimeError: there is no home folder
        return None
    return cache if os.access(cache, os.W_OK) else None
