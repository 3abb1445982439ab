"""An adapter names the files where globals are used, and a receipt holds no absolute path."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tilewright.frontend.adapter import from_text, to_text


def with_uses(adapter: str, rename: Callable[[Path], Path | str]) -> str:
    slots = [
        replace(slot, uses=tuple((str(rename(Path(file))), byte) for file, byte in slot.uses))
        for slot in from_text(adapter)
    ]
    return to_text(slots)
