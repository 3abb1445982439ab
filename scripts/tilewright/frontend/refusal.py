"""How the front end says no."""

from functools import lru_cache
from pathlib import Path

from tilewright.diagnostics import KernelError, Position
from tilewright.frontend.lowering.restarts import Requirements


class Unsupported(Exception):
    """Raised where no position is at hand. The syntax node being lowered supplies one.

    Where something new is `required`, lowering starts again instead.
    """

    def __init__(
        self, construct: str, hint: str = "", required: Requirements | None = None
    ) -> None:
        super().__init__(construct)
        self.required = required
        self.cause, self.hint = f"{construct} is not supported", hint

    def at(self, position: Position) -> KernelError:
        return refusal(self.cause, position, self.hint)


def refusal(
    cause: str, position: Position, hint: str = "", kind: type[KernelError] = KernelError
) -> KernelError:
    return kind(cause, position, source_line=_line_at(position), hint=hint)


def _line_at(position: Position) -> str:
    file = Path(position.file)
    lines = _lines_of(file, _version(file)) if file.is_file() else []
    return b"".join(lines[position.line - 1 : position.line]).decode("utf-8-sig", "replace")


def _version(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@lru_cache(maxsize=8)
def _lines_of(file: Path, _version: object) -> list[bytes]:
    """Kept, as a file may have thousands of refused kernels."""
    return file.read_bytes().splitlines()
