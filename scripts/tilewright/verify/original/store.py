"""Keeps cases in folders that are whole or are made again."""

import fcntl
import json
import shutil
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from tilewright.verify.cases import Case, save_case
from tilewright.workers.worker_loop import off_the_clock

_MANIFEST = "seal.json"  # written last: a checksum of each other file
_BLOCK_BYTES = 1 << 20


def ensure_stored(folder: Path, make: Callable[[], Case | None]) -> bool:
    """Whether there is such a case. `folder` is ROOT/KEY/NAME, and other keys are out of date."""
    root = folder.parent.parent
    if not _is_whole(folder):
        root.mkdir(parents=True, exist_ok=True)
        with (root / "lock").open("w") as lock:
            with off_the_clock():
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_whole(folder):
                _store(make(), folder)
    return any(file.name != _MANIFEST for file in folder.iterdir())


def _store(case: Case | None, folder: Path) -> None:
    for other in folder.parent.parent.iterdir():
        if other.is_dir() and other != folder.parent:
            shutil.rmtree(other)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        if case:
            save_case(case, folder)
        (folder / _MANIFEST).write_text(json.dumps(_checksums(folder)))
    except OSError:  # Half a case must not keep a disk full.
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _is_whole(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _MANIFEST).read_bytes()) == _checksums(folder))
    except (OSError, ValueError):
        return False


def _checksums(folder: Path) -> dict[str, int]:
    states = {file: file.stat() for file in folder.iterdir() if file.name != _MANIFEST}
    return {file.name: _checksum(file, (s.st_size, s.st_ctime_ns)) for file, s in states.items()}


@lru_cache(maxsize=1024)
def _checksum(file: Path, _state: object) -> int:
    """A process reads a file only once for as long as it stays the same."""
    total = 0
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            total = zlib.crc32(block, total)
    return total
