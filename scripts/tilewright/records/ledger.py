"""Which files of a folder we wrote. No other is ever replaced or deleted.

A table says in its own metadata that it is ours. Every other public file is listed in a ledger,
with a fingerprint that tells one that was cut short, which is ours to make again, from one that
was edited, which is now the user's.
"""

import hashlib
import json
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from tilewright.records.adoption import recognised_files
from tilewright.records.files import InTheWay, remove_scratch_of, replacing, write_text

LEDGER = ".tilewright-files.json"
_NEXT = ".tilewright-files.next.json"  # exists while files are renamed into place

State = Literal["absent", "whole", "damaged", "foreign"]
Fingerprint = dict[str, Any]


class Ledger:
    """Names are relative to `folder`, with `/`. One job at a time writes through a ledger."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        listed = _read(folder / LEDGER)
        self._is_saved = listed is not None and not self.is_torn
        self._is_damaged = listed is None and (folder / LEDGER).exists()
        if listed is None:
            recognised = recognised_files(folder, had_ledger=self._is_damaged)
            listed = {name: _fingerprint((folder / name).read_bytes()) for name in recognised}
        self._listed = listed
        for name, fingerprint in (_read(folder / _NEXT) or {}).items():
            if _state(folder / name, fingerprint) == "whole":
                self._listed[name] = fingerprint

    @property
    def names(self) -> list[str]:
        return list(self._listed)

    @property
    def is_torn(self) -> bool:
        """Whether a writer was killed among its renames, so that old and new files may be mixed."""
        return (self.folder / _NEXT).exists()

    def state(self, name: str) -> State:
        return _state(self.folder / name, self._listed.get(name))

    def is_spoilt(self) -> bool:
        """Whether a file of ours is gone or damaged, or may be."""
        states = set(map(self.state, self._listed))
        return self._is_damaged or self.is_torn or bool({"absent", "damaged"} & states)

    def write(self, files: Mapping[str, bytes], drop: Collection[str] = ()) -> None:
        """Writes all of `files` or none, and deletes those of `drop` that are still ours."""
        for name, content in files.items():
            if self.state(name) == "foreign" and not _holds(self.folder / name, content):
                raise InTheWay(self.folder / name)
        dropped = [name for name in drop if name in self._listed and name not in files]
        if not (files or dropped):
            return
        written = {
            name: content for name, content in files.items() if self.state(name) != "foreign"
        }
        after = {name: listed for name, listed in self._listed.items() if name not in dropped}
        after |= {name: _fingerprint(content) for name, content in written.items()}
        for name in (*written, *dropped, LEDGER, _NEXT):
            remove_scratch_of(self.folder / name)
        with ExitStack() as renames:  # They come last, so a full disk replaces nothing.
            for name, content in written.items():
                renames.enter_context(replacing(self.folder / name)).write_bytes(content)
            if not self._is_saved:
                write_text(self.folder / LEDGER, _text(self._listed))
            write_text(self.folder / _NEXT, _text(after))
        for name in dropped:
            self._delete(name)
        (self.folder / _NEXT).replace(self.folder / LEDGER)
        self._listed, self._is_saved, self._is_damaged = after, True, False

    def update(self, texts: Mapping[str, str | bytes], drop: Collection[str] = ()) -> None:
        """As `write`, but leaves a file alone, with its time stamp, if it says this already."""
        files = {
            name: text.encode(errors="surrogateescape") if isinstance(text, str) else text
            for name, text in texts.items()
        }
        self.write({n: new for n, new in files.items() if not _holds(self.folder / n, new)}, drop)

    def clear(self) -> None:
        """Deletes all that is ours, and the folder too if nothing else is left in it."""
        self.write({}, drop=self.names)
        (self.folder / LEDGER).unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def _delete(self, name: str) -> None:
        if self.state(name) in ("whole", "damaged"):
            (self.folder / name).unlink()
            with suppress(OSError):  # Its folder goes too, unless that holds anything else.
                for parent in PurePosixPath(name).parents[:-1]:
                    (self.folder / parent).rmdir()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _state(path: Path, fingerprint: Fingerprint | None) -> State:
    if path.is_symlink():
        return "foreign"
    if not path.exists():
        return "absent"
    if fingerprint is None or not path.is_file() or path.stat().st_size > fingerprint["bytes"]:
        return "foreign"
    content = path.read_bytes()
    if _digest(content) == fingerprint["digest"]:
        return "whole"
    start = content.rstrip(b"\0")  # A crash can leave a file's last blocks empty.
    is_cut = len(start) < fingerprint["bytes"] and fingerprint["starts"].startswith(_starts(start))
    return "damaged" if is_cut else "foreign"


def _fingerprint(content: bytes) -> Fingerprint:
    return {"bytes": len(content), "digest": _digest(content), "starts": _starts(content)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _starts(content: bytes) -> str:
    """Checksums of ever longer starts of the content. A cut-short file has the first few."""
    return "".join(f"{checksum % 256:02x}" for checksum in _running_checksums(content))


def _running_checksums(content: bytes) -> Iterator[int]:
    checksum, start, end = 0, 0, 1
    while end <= len(content):
        yield (checksum := zlib.crc32(content[start:end], checksum))
        start, end = end, end + end // 32 + 1


def _text(listed: Mapping[str, Fingerprint]) -> str:
    return json.dumps(listed, indent=1, sort_keys=True)


def _read(path: Path) -> dict[str, Fingerprint] | None:
    """None if it is absent or damaged. A name that leads out of the folder is never ours."""
    try:
        return {
            name: {key: fingerprint[key] for key in ("bytes", "digest", "starts")}
            for name, fingerprint in json.loads(path.read_bytes()).items()
            if not name.startswith("/") and ".." not in name.split("/")
        }
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return None
