"""Short hashes that change when a file, a value or our own code does."""

import hashlib
import json
from pathlib import Path
from typing import Any

from tilewright.records.files import ABSENT, content_digest

PACKAGE = Path(__file__).parents[1]

_LARGEST_READ = 32 << 20
_NO_BEARING_ON_TUNING = ("cli", "report")


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """A large file is known by its size and time, so that a run with nothing to do stays quick."""
    try:
        status = path.stat()
        if status.st_size > _LARGEST_READ:
            return digest(status.st_size, status.st_mtime_ns)
    except OSError:
        return ABSENT
    return content_digest(path)


def tuning_code_digest() -> str:
    return _code_digest(
        [part for part in PACKAGE.iterdir() if part.name not in _NO_BEARING_ON_TUNING]
    )


def report_code_digest() -> str:
    return _code_digest([PACKAGE / "report"])


def _code_digest(parts: list[Path]) -> str:
    files = (path for part in parts for path in (part, *part.rglob("*")) if path.is_file())
    code = (path for path in files if path.parent.name != "__pycache__" and path.name[0] != ".")
    return digest({str(path.relative_to(PACKAGE)): file_digest(path) for path in code})
