"""A kernel's own tuning macros: their settings, and the kernel's spec under each."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tilewright.diagnostics import ConfigError, Position
from tilewright.preprocessor.directives import Directive, blank_comments, directives_in
from tilewright.problem.expressions import Number, evaluate_columns, number_in
from tilewright.problem.spec import KernelSpec, MacroSpec
from tilewright.problem.syntax import names_of, parse

MAX_SETTINGS = 250_000
MAX_CELLS = 10_000_000  # settings times parameters

Setting = Mapping[str, str]

_INTEGER_SUFFIX = re.compile(r"\b(\d+|0[xX][\da-fA-F]+)[uUlL]+\b")


def own_setting(spec: KernelSpec) -> Setting:
    assert spec.macros
    values = {**spec.define, **spec.macros.template_arguments}
    return {name: values[name] for name, _ in spec.macros.parameters}


def at_architecture(spec: KernelSpec, architecture: int) -> KernelSpec:
    """The spec as it is for that `__CUDA_ARCH__`, which may change the baseline's setting."""
    spec = replace(spec, architecture=architecture)
    if not spec.macros or not spec.macros.baselines:
        return spec
    known = sorted(map(int, spec.macros.baselines))
    nearest = max((it for it in known if it <= architecture), default=known[0])
    return with_setting(spec, spec.macros.baselines[str(nearest)])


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
    from tilewright.problem.spaces import build_space  # NumPy would slow every start.

    columns = build_space(dict(macros.parameters), macros.constraints, scalars)
    most = min(MAX_SETTINGS, MAX_CELLS // len(columns))
    if (count := len(next(iter(columns.values())))) > most:
        raise ConfigError(
            f"the parameters have {count:,} settings, and the limit is {most:,}",
            hint="Give fewer values, or more constraints.",
        )
    return {name: _spelt(columns[name].tolist(), values) for name, values in macros.parameters}


def _spelt(column: list[object], listed: Sequence[str]) -> list[str]:
    """A number keeps its type in C: `1` beside `2.5` is an int, and `0xffffffff` is unsigned."""
    spellings: dict[object, str] = {}
    for text in reversed(listed):
        if isinstance(number := number_in(text), int):
            spellings[number] = (
                text if text[:2].lower() == "0x" and number >= 2**31 else str(number)
            )
        elif number is not None:
            spellings[number] = str(number)
    return [spellings.get(value) or str(value) for value in column]


def with_setting(spec: KernelSpec, setting: Setting) -> KernelSpec:
    assert spec.macros
    entry, arguments = spec.macros.entry, spec.macros.template_arguments
    numbers = {name: value_of(text) for name, text in setting.items()}
    return replace(
        spec,
        entry=entry and re.sub(r"\w+", lambda word: setting.get(word[0], word[0]), entry),
        define={
            name: it for name, it in {**spec.define, **setting}.items() if name not in arguments
        },
        scalars={**spec.scalars, **{name: it for name, it in numbers.items() if it is not None}},
        macros=replace(spec.macros, template_arguments={name: setting[name] for name in arguments}),
    )


def value_of(text: str) -> Number | None:
    """Of a macro that is a constant expression of numbers."""
    text = _INTEGER_SUFFIX.sub(r"\1", text)
    if (number := number_in(text)) is not None:
        return number
    try:
        node = parse(text, conditions=True)
        if names_of(node):
            return None
        value, is_defined = evaluate_columns(node, text, {})
    except ConfigError:
        return None
    return value.item() if is_defined else None


def without_definitions(text: str, names: Collection[str]) -> str:
    """The text with no directive that would override those macros. Its lines keep their numbers."""
    parts, start = list[str](), 0
    for directive in _overriding(text, names):
        parts += (
            text[start : directive.start],
            "\n" * text.count("\n", directive.start, directive.end),
        )
        start = directive.end
    return "".join([*parts, text[start:]])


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
        for directive in _overriding(
            text, dict(spec.macros.parameters).keys() & spec.define.keys()
        ):
            name, line = directive.macro, text.count("\n", 0, directive.start) + 1
            if directive.kind == "undef" and text.find(name, directive.end) < 0:
                continue  # it tidies up after the last use
            raise ConfigError(
                f"this would override every value of the parameter `{name}`",
                Position(str(file), line, 1),
                source_line=text[directive.start : directive.end],
                hint=f"Put `#ifndef {name}` before it and `#endif` after it.",
            )
    for name, _ in spec.macros.parameters:
        if name not in words:
            raise ConfigError(f"neither the kernel nor its launch uses the parameter `{name}`")


def read_source(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _overriding(text: str, names: Collection[str]) -> Iterator[Directive]:
    """Each `#undef`, and each `#define` that is not inside an `#ifndef` of its own macro."""
    guards: list[str] = []  # for each open `#if`, the macro that this branch finds undefined
    open_guards = Counter[str]()
    for directive in directives_in(blank_comments(text)):
        kind, name = directive.kind, directive.macro
        if kind.startswith(("el", "endif")) and guards:
            open_guards[guards.pop()] -= 1
        if kind.startswith(("if", "el")):
            negated = re.fullmatch(r"!\s*defined[\s(]*(\w+)[\s)]*(&&[^|]*)?", directive.text)
            guards.append(name if kind.endswith("ndef") else negated[1] if negated else "")
            open_guards[guards[-1]] += 1
        is_plain = kind == "define" and not directive.text.startswith(f"{name}(")
        if name in names and (kind == "undef" or (is_plain and not open_guards[name])):
            yield directive
