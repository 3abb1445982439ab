"""Plain words for a full disk and for too little memory. Neither is a kernel's fault, or ours."""

import errno
import os
import shutil
import signal
import tempfile
from pathlib import Path

_NO_ROOM = {os.strerror(number): number for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)}
_NO_ROOM[str(signal.strsignal(signal.SIGXFSZ))] = errno.EFBIG
_NO_ROOM["No usable temporary directory"] = errno.ENOSPC  # `tempfile` could write in none
_TRIAL_BYTES = 1 << 16
_LEAST_ROOM_BYTES = 1 << 20


def no_room_in(text: str) -> str:
    """The message, if `text` holds the system's words for a full disk."""
    for words in _NO_ROOM:
        if words in text:
            return f"the disk is full ({words}). Make room, and the same command resumes."
    return ""


def no_room_at(folder: Path) -> str:
    """The message, if nothing more can be written there."""
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        return no_room_in(str(error))
    return ""


def require_room_to_build(log: str, folder: Path) -> None:
    """A linker that runs out of room may say anything in its `log`, so the disk is asked too."""
    causes = [number for words, number in _NO_ROOM.items() if words in log]
    if causes or shutil.disk_usage(folder).free < _LEAST_ROOM_BYTES:
        number = causes[0] if causes else errno.ENOSPC
        raise OSError(number, os.strerror(number), str(folder))


def shortage_in(error: OSError | MemoryError) -> str:
    """Empty for any other error."""
    if isinstance(error, MemoryError) or error.errno == errno.ENOMEM:
        cause = f" ({error})" if str(error) else ""
        return (
            f"there is not enough memory{cause}. Make the arrays smaller, or use a larger machine."
        )
    return no_room_in(str(error))
