"""Gives a macro the value that YAML's own words stand for.

To `#if`, `True` or `yes` is an unknown name, and so 0.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tilewright.diagnostics import ConfigError
from tilewright.preprocessor.directives import directives_in, read_bytewise
from tilewright.preprocessor.headers import with_all_headers

_TRUTHS = {
    spelt: value
    for words, value in (("true yes on", "1"), ("false no off", "0"))
    for word in words.split()
    for spelt in (word, word.title(), word.upper())
    if spelt not in ("true", "false")  # which are C's too
}
_CONSTANT = r"\benum\b[^{{;]{{,200}}\{{[^}}]{{,5000}}?\b{0}\b|\bconst[\w\s]{{,50}}?\b{0}\s*=\s*-?\d"
_GROUPED = re.compile(r"[-+]?\d+(_\d+)+(\.\d*)?")


@dataclass(frozen=True)
class MacroSpellings:
    source: Path
    text: str | None  # in place of the file's
    include: Sequence[Path]

    def in_c(self, value: str) -> str:
        """For a value that has no quotes around it."""
        if _GROUPED.fullmatch(value):
            return value.replace("_", "")
        if value not in _TRUTHS:
            return value
        own = {
            it.text
            for it in directives_in(self._whole)
            if it.kind == "define" and it.macro == value
        }
        agrees = all(it.removeprefix(value).strip("() \t") == _TRUTHS[value] for it in own)
        if not agrees or re.search(_CONSTANT.format(value), self._whole):
            raise ConfigError(
                f"`{value}` is {_TRUTHS[value]} in YAML, but the source has a name like that",
                hint=f'Write {_TRUTHS[value]} for the number, or "{value}" for the name.',
            )
        return _TRUTHS[value]

    def of_all(self, define: Mapping[str, str]) -> dict[str, str]:
        return {name: self.in_c(value) for name, value in define.items()}

    @cached_property
    def _whole(self) -> str:
        try:
            text = self.text or read_bytewise(self.source)
            return "\n".join(with_all_headers(text, self.source, self.include))
        except OSError:
            return ""  # what reads the source for its kernel will say why it can't
