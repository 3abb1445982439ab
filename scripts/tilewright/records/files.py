"""Writing a file so that it is never seen half written, and knowing it again by a short hash."""

import glob
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tilewright.diagnostics import ToolError

ABSENT = "unreadable"  # in place of a hash


class InTheWay(ToolError):
    """A file of the user's lies where one of ours belongs."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path.absolute()} is in the way: Tilewright did not write it, or it was edited since",
            hint="It was left as it is. Move it, or give the run another results folder.",
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch_of(path: Path) -> None:
    """Clears away what killed writers of this file left. Nothing else may be writing it."""
    _remove_numbered(path.parent.glob(f".{glob.escape(path.name)}.*.partial"))


def remove_scratch_under(folder: Path) -> None:
    """The same for every file of a folder that is wholly ours."""
    _remove_numbered(folder.rglob(".*.partial"))


def _remove_numbered(paths: Iterator[Path]) -> None:
    for path in paths:
        if path.stem.rpartition(".")[2].isdigit():
            path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def content_digest(path: Path) -> str:
    try:
        if not path.is_file():  # A pipe or a device might never end.
            return ABSENT
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return ABSENT


def repr_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
