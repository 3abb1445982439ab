"""A checksum at the end of a cached file, so that one that is cut short or damaged is made again.

Shared libraries and pickles are both read without regard to what follows them.
"""

import hashlib
from pathlib import Path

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
