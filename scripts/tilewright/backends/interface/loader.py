"""A loader builds a stored winner for the device that is present, so that Python can call it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tilewright.backends.interface.memory import HostArray, Memory
from tilewright.ir import Launch
from tilewright.launcher.manifest import Manifest, Source, Winner

Repeat = Callable[[Sequence[Any]], None]  # takes a call's arguments, and reads a few of them


class Loader(ABC):
    """It reads the winner's sources at once, and builds each when it is first run."""

    winner: Winner
    memory: Memory

    @abstractmethod
    def __init__(self, best: Path, manifest: Manifest) -> None: ...

    @staticmethod
    def present_architecture() -> str:
        """By which a source would know the device, if there is one."""
        return ""

    @abstractmethod
    def build_all(self) -> None:
        """Raises `CompileError`."""

    def default_of(self, values: HostArray) -> Any:
        """The array that stands for a global which a call leaves out."""
        return self.memory.copy_of(values)

    def fits(self, source: Source, launch: Launch) -> bool:
        """Whether the device has room for this code."""
        return True

    @abstractmethod
    def run(self, source: Source, arguments: Sequence[Any], launch: Launch, wait: bool) -> None:
        """Starts one of the winner's sources. With `wait`, returns when it has ended.

        An array that is None is a null pointer.
        """

    def repeat(
        self, source: Source, arguments: Sequence[Any], launch: Launch, changing: Sequence[int]
    ) -> Repeat | None:
        """A quicker `run` on the same addresses, with new floats in the `changing` places."""
        return None


def source_text(folder: Path, source: Source) -> str:
    return (folder / source.file).read_bytes().decode(errors="surrogateescape")
