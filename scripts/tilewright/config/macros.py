"""A kernel's own tuning macros: their settings, and the kernel's spec under each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from tilewright.config.expressions import Number, number_in
from tilewright.config.spec import KernelSpec, MacroSpec
from tilewright.diagnostics import ConfigError, Position

MAX_SETTINGS = 250_000

Setting = Mapping[str, str]

_DEFINITION = re.compile(
    r"(?P<guard>^[ \t]*#[ \t]*(?:ifndef[ \t]+|if[ \t]*![ \t]*defined[ \t(]+)(?P<tested>\w+).*\s+)?"
    r"(?P<line>^[ \t]*#[ \t]*define[ \t]+(?P<name>\w+)(?![\w(])"
    r"(?P<value>(?:\\\n|.)*))",
    re.MULTILINE,
)
_QUOTED_OR_COMMENT = re.compile(
    r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|//(?:\\\n|.)*|/\*(?s:.*?)\*/"""
)


def own_setting(spec: KernelSpec) -> Setting:
    assert spec.macros
    return {name: spec.define[name] for name, _ in spec.macros.parameters}


def other_settings(spec: KernelSpec) -> list[Setting]:
    assert spec.macros
    columns, own = _columns(spec.macros, spec.scalars), own_setting(spec)
    settings = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return [setting for setting in settings if setting != own]


def baseline_setting(macros: MacroSpec, scalars: Mapping[str, Number], given: Setting) -> Setting:
    """What is `given`, completed by the first setting that agrees with most of it."""
    columns = _columns(macros, scalars)
    agreeing = [[value == given.get(name) for value in columns[name]] for name in columns]
    scores = list(map(sum, zip(*agreeing, strict=True)))
    best = scores.index(max(scores))
    return {name: given.get(name, values[best]) for name, values in columns.items()}


def _columns(macros: MacroSpec, scalars: Mapping[str, Number]) -> dict[str, list[str]]:
    from tilewright.config.spaces import build_space  # NumPy would slow every start.

    columns = build_space(dict(macros.parameters), macros.constraints, scalars)
    if (count := len(next(iter(columns.values())))) > MAX_SETTINGS:
        raise ConfigError(
            f"the parameters have {count:,} settings, and the limit is {MAX_SETTINGS:,}",
            hint="Give fewer values, or more constraints.",
        )
    return {name: list(map(str, column.tolist())) for name, column in columns.items()}


def with_setting(spec: KernelSpec, setting: Setting) -> KernelSpec:
    assert spec.macros
    entry = spec.macros.entry
    return replace(
        spec,
        entry=entry and re.sub(r"\w+", lambda word: setting.get(word[0], word[0]), entry),
        define={**spec.define, **setting},
        scalars={**spec.scalars, **_numbers_of(setting)},
    )


def _numbers_of(setting: Setting) -> dict[str, Number]:
    found = {name: number_in(text) for name, text in setting.items()}
    return {name: number for name, number in found.items() if number is not None}


def own_values(text: str, macros: MacroSpec) -> dict[str, str]:
    """The last plain value that the text gives each parameter."""
    listed, found = dict(macros.parameters), {}
    for match in _definitions(text):
        name, value = match["name"], match["value"].replace("\\\n", "").strip()
        if name in listed and (value in listed[name] or number_in(value) is not None):
            found[name] = value if value in listed[name] else str(number_in(value))
    return found


def without_definitions(text: str, macros: MacroSpec) -> str:
    """The text with no `#define` that would override a parameter. Its lines keep their numbers."""
    for match in reversed(_overriding(text, macros)):
        start, end = match.span("line")
        text = text[:start] + "\n" * text.count("\n", start, end) + text[end:]
    return text


def names_bearing_on_settings(spec: KernelSpec) -> set[str]:
    """Those in the launch, the parameters' values, the constraints and the entry."""
    assert spec.macros
    launch, macros = spec.launch, spec.macros
    texts = [*launch.block, *(launch.threads or launch.grid or ()), launch.shared_bytes]
    texts += [value for _, values in macros.parameters for value in values]
    return set(re.findall(r"\w+", " ".join([*texts, *macros.constraints, macros.entry or ""])))


def check_files(spec: KernelSpec, files: list[Path]) -> None:
    """Refuses a parameter that would change nothing: unused, or overridden by a header."""
    assert spec.macros
    words = names_bearing_on_settings(spec)
    for file in files:
        text = read_source(file)
        words |= set(re.findall(r"\w+", text))
        for match in _overriding(text, spec.macros):
            name, line = match["name"], text.count("\n", 0, match.start("name")) + 1
            raise ConfigError(
                f"this would override every value of the parameter `{name}`",
                Position(str(file), line, 1),
                source_line=match["line"],
                hint=f"Put `#ifndef {name}` before it and `#endif` after it.",
            )
    for name, _ in spec.macros.parameters:
        if name not in words:
            raise ConfigError(f"neither the kernel nor its launch uses the parameter `{name}`")


def read_source(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _overriding(text: str, macros: MacroSpec) -> list[re.Match[str]]:
    names = dict(macros.parameters)
    return [match for match in _definitions(text) if match["tested"] != match["name"] in names]


def _definitions(text: str) -> Iterator[re.Match[str]]:
    """Comments count as spaces, as many as keep the matches' places those of `text`."""
    blanked = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)
    return _DEFINITION.finditer(blanked)
