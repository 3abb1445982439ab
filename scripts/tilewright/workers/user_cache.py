"""The folder in which a user's processes keep what they have built, and the limit on its size."""

import atexit
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from tilewright.records.files import replacing

MOST_BYTES = 1 << 30
KERNELS = "kernels"  # has a folder for each kernel that was called from Python

_IN_USE_SECONDS = 600
_OURS = re.compile(r"building-\w+|(.*-)?[0-9a-f]{24,64}(\.\w+)?")
_FOLDERS = (KERNELS, "libraries", "cubins", "references")


def user_cache() -> Path:
    """A user with no cache to write to gets one that lasts until the process ends."""
    with suppress(OSError, RuntimeError):  # RuntimeError: there is no home folder
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        (folder := home.resolve() / "tilewright").mkdir(0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return _stand_in(os.getpid())


@cache
def _stand_in(owner: int) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="tilewright-")).resolve()
    atexit.register(_remove, folder, owner)
    return folder


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a child that was forked from it
        shutil.rmtree(folder, ignore_errors=True)


def adopt_libraries(other: Path, folder: Path) -> None:
    """Copies those of a results folder's cache, so that its winner need not be built again."""
    for path in other.glob("libraries/*.*"):
        if not (own := folder / "libraries" / path.name).exists():
            with replacing(own) as scratch:
                shutil.copyfile(path, scratch)


def trim_if_due() -> None:
    """What has been added since the last time may not be deleted yet anyway."""
    stamp = user_cache() / "trimmed"
    if not stamp.exists() or abs(time.time() - stamp.stat().st_mtime) > _IN_USE_SECONDS:
        stamp.touch()
        trim(stamp.parent)


def trim(folder: Path, most_bytes: int = MOST_BYTES) -> None:
    """Deletes what was used longest ago, but nothing that a process may be using now."""
    total, now = 0, time.time()
    for used, size, path in sorted(_contents(folder), reverse=True):
        total += size
        if total > most_bytes and now - used > _IN_USE_SECONDS:
            with suppress(OSError), tempfile.TemporaryDirectory("", "building-", folder) as bin:
                path.rename(Path(bin, path.name))  # So nobody sees half of a folder.


def _contents(folder: Path) -> Iterator[tuple[float, int, Path]]:
    """Each with the time of its last use, and its bytes."""
    for parent in (folder, *(folder / name for name in _FOLDERS)):
        for path in (path for path in parent.glob("*") if _OURS.fullmatch(path.name)):
            with suppress(OSError):  # Another process may have deleted it.
                states = [each.lstat() for each in (path, *path.rglob("*"))]
                read = 0.0 if path.is_dir() else states[0].st_atime
                used = max(read, *(state.st_mtime for state in states))
                yield used, sum(state.st_size for state in states), path
