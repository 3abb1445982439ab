"""Reads a kernel's `against`: the function that the user would otherwise run."""

import re
import shlex

from tilewright.config.entries import Entry, existing
from tilewright.config.model import AgainstSection
from tilewright.diagnostics import ConfigError
from tilewright.problem.spec import AgainstLanguage, AgainstSpec

DEFAULT_FLAGS = ("-O3", "-march=native", "-fopenmp")

_LANGUAGES: dict[str, AgainstLanguage] = {".c": "c", ".py": "python"}
_LANGUAGES |= dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".C", ".hpp"), "c++")
_CXX_NAME = r"(::)?[^\W\d]\w*(::\w+)*(<[\w\s,:<>*+-]*>)?"


def against_spec(entry: Entry, section: AgainstSection) -> AgainstSpec:
    with entry.at("against", "source"):
        source = existing(entry.document, section.source)
        if not (language := _LANGUAGES.get(source.suffix)):
            hint = f"Its name must end in one of {', '.join(_LANGUAGES)}."
            raise ConfigError(f"`{section.source}` is no file of C, C++ or Python", hint=hint)
    with entry.at("against", "entry"):
        name = section.entry
        if not (re.fullmatch(_CXX_NAME, name) if language == "c++" else name.isidentifier()):
            raise ConfigError(f"`{name}` is not the name of a function")
    with entry.at("against", "flags"):
        if language == "python" and section.flags is not None:
            raise ConfigError("a Python function is not compiled, so it has no flags")
        flags = DEFAULT_FLAGS if section.flags is None else _words(section.flags)
    return AgainstSpec(
        source, name, language, flags, entry.document.path.absolute().parent.resolve()
    )


def _words(texts: list[str]) -> tuple[str, ...]:
    try:
        return tuple(word for text in texts for word in shlex.split(text))
    except ValueError as error:
        raise ConfigError(f"the flags can't be split into words: {error}") from None
