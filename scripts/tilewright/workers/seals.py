"""A checksum at the end of a cached file, so that one that is cut short or damaged is made again.

Shared libraries and pickles are both read without regard to what follows them.
"""

import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from tilewright.records.files import replacing

Kept = TypeVar("Kept")

_SEAL_BYTES = hashlib.sha256().digest_size


def seal(path: Path) -> None:
    checksum = hashlib.sha256(path.read_bytes()).digest()
    with path.open("ab") as file:
        file.write(checksum)


def if_whole(path: Path) -> bytes | None:
    """The contents of a sealed file. None if it is missing or damaged."""
    try:
        sealed = path.read_bytes()
    except FileNotFoundError:
        return None
    contents = sealed[:-_SEAL_BYTES]
    return contents if hashlib.sha256(contents).digest() == sealed[-_SEAL_BYTES:] else None


def kept(path: Path, make: Callable[[], Kept]) -> Kept:
    """What a sealed pickle holds. If it is missing or damaged, that is made and stored."""
    found: Kept
    if content := if_whole(path):
        found = pickle.loads(content)
        return found
    found = make()
    with replacing(path) as scratch:
        scratch.write_bytes(pickle.dumps(found))
        seal(scratch)
    return found
