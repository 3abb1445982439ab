"""Errors that a user can mend. Any other exception is a fault of ours."""

from dataclasses import dataclass

_LONGEST_LINE_SHOWN = 200


@dataclass(frozen=True)
class Position:
    """A place in a user's file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class UserError(Exception):
    """Shown as its message, never as a traceback."""

    def __init__(
        self, cause: str, position: Position | None = None, *, source_line: str = "", hint: str = ""
    ) -> None:
        self.cause, self.position = cause, position
        self.source_line, self.hint = source_line, hint
        lines = [f"{position}: {cause}" if position else cause]
        if shown := _printable(source_line).strip()[:_LONGEST_LINE_SHOWN]:
            lines.append(f"    {shown}")
        if hint:
            lines.append(hint)
        super().__init__("\n".join(lines))

    def __reduce__(self) -> tuple[object, ...]:
        """It comes from a worker as it is, whatever its class's constructor takes."""
        return type(self).__new__, (type(self), *self.args), vars(self)


def _printable(text: str) -> str:
    """A user's file may hold codes that would steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


class ConfigError(UserError):
    """A wrong config or call: nothing can start."""


class KernelError(UserError):
    """One kernel can't be parsed, run or trusted. The others go on."""


class CallError(KernelError, ValueError):
    """The kernel would go wrong with the launch and the arrays of one call in Python."""


class ToolError(UserError):
    """A compiler, package or device that the job needs is missing."""


def internal_error(error: Exception, position: Position | None) -> KernelError:
    """A fault of ours as one kernel's refusal, so that a listing goes on to the others."""
    cause = f"Tilewright failed here with an internal error ({type(error).__name__}: {error})"
    hint = "This is a fault of Tilewright's, not of the kernel. Please report it with this file."
    return KernelError(cause.partition("\n")[0], position, hint=hint)
