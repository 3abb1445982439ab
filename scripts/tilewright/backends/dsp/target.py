"""Reads the description of a `dsp` machine."""

import tomllib
from pathlib import Path
from typing import Any

from tilewright.backends.machines import DspTarget
from tilewright.diagnostics import ConfigError

DEFAULT_DESCRIPTION = Path(__file__).with_name("dsp.toml")
MAX_NUMBER = 1 << 26
MAX_FILE_BYTES = 1 << 16


def describe_dsp(description: Path | None = None) -> DspTarget:
    """Keys that `description` leaves out have their default, and `device` is the file's name."""
    fields = _read(DEFAULT_DESCRIPTION)
    if description is None:
        return DspTarget(**fields)
    given: dict[str, Any] = {"device": description.stem} | _read(description)
    for key, value in given.items():
        if key not in fields:
            hint = f"Known: {', '.join(fields)}."
            raise ConfigError(f"{description}: unknown key `{key}`", hint=hint)
        if key == "device":
            if not isinstance(value, str) or not value.strip() or not value.isprintable():
                raise ConfigError(f"{description}: `device` must be a name on one line")
        elif type(value) is not int or not 1 <= value <= MAX_NUMBER:
            raise ConfigError(
                f"{description}: `{key}` is {value!r}, "
                f"but must be a whole number from 1 to {MAX_NUMBER}"
            )
    return DspTarget(**fields | given)


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES} bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path} can't be read as a dsp description: {error}") from None
