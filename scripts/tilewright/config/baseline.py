"""Finds the setting of a kernel's parameters that its config, or else its own source, gives."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import accumulate

from tilewright.backends import target_classes
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.preprocessor.directives import directives_in, macro_bodies, words_in
from tilewright.preprocessor.environment import definitions, tests_architecture
from tilewright.preprocessor.headers import with_all_headers
from tilewright.preprocessor.sources import language_of
from tilewright.problem.macros import (
    Setting,
    baseline_setting,
    value_of,
    with_setting,
    without_definitions,
)
from tilewright.problem.spec import KernelSpec

_TEMPLATE = re.compile(r"\btemplate\s*<((?:[^<>;{}]|<[^<>;{}]*>){1,2000})>")
_PARAMETER = re.compile(r"[\w>*&.]\s*?(?<!\w)(\w+)\s*(?:=[^,]*)?(?:,|$)")


def with_baseline(spec: KernelSpec, text: str) -> KernelSpec:
    """`text` is the source's, with all its definitions."""
    assert spec.macros
    try:
        texts = with_all_headers(text, spec.source, spec.include)
    except OSError as error:
        raise ConfigError(f"{error.filename} can't be read: {error.strerror}") from None
    whole, names = "\n".join(texts), dict(spec.macros.parameters).keys()
    arguments = sorted(names & words_in(spec.macros.entry or "") & _template_parameters(whole))
    macros = replace(spec.macros, template_arguments=dict.fromkeys(arguments, ""))
    spec = replace(spec, macros=macros)
    directives = list(directives_in(whole))
    is_all_known = all(it.headers for it in directives if it.kind == "include")
    defined = names & macro_bodies(directives).keys() if is_all_known else names
    asked = [it for it in names if it in defined and it not in {**spec.scalars, **spec.define}]
    setting = _setting(spec, text, asked)
    if asked and tests_architecture(definitions(spec.define) + whole):
        numbers = (number for kind in target_classes() for number in kind.architectures().values())
        found = {str(it): _setting(replace(spec, architecture=it), text, asked) for it in numbers}
        if any(other != setting for other in found.values()):
            spec = replace(spec, macros=replace(macros, baselines=found))
    return with_setting(spec, setting)


def _template_parameters(text: str) -> set[str]:
    return {name for listed in _TEMPLATE.findall(text) for name in _PARAMETER.findall(listed)}


def _setting(spec: KernelSpec, text: str, asked: Collection[str]) -> Setting:
    assert spec.macros
    given = {name: str(value) for name, value in spec.scalars.items()} | dict(spec.define)
    stated = {name: given[name] for name, _ in spec.macros.parameters if name in given}
    own = _own_values(spec, text, asked, stated)
    setting = baseline_setting(spec.macros, spec.scalars, own | stated)
    # The source's own values may be made of those that it leaves to us.
    settled = {name: value for name, value in setting.items() if name not in own}
    return setting if settled == stated else {**setting, **_own_values(spec, text, own, settled)}


def _own_values(
    spec: KernelSpec, text: str, asked: Collection[str], settled: Setting
) -> dict[str, str]:
    assert spec.macros
    if not asked:
        return {}
    # Imported here, as most configs need no libclang.
    from tilewright.preprocessor.translation import Request
    from tilewright.preprocessor.values import values_in

    define = with_setting(spec, {**spec.macros.template_arguments, **settled}).define
    source = spec.source, without_definitions(text, settled).encode(), language_of(spec.source)
    try:
        request = Request(*source, spec.include, define, spec.architecture)
        values = values_in(request, asked, spec.entry)
    except KernelError as error:
        hint = "Give each parameter's own value under `define`."
        raise ConfigError(f"the baseline is not known, as {error.cause}", hint=hint) from None
    listed = dict(spec.macros.parameters)
    return {
        name: it.written if it.written in listed[name] else _plain(it.expanded) or it.written
        for name, it in values.items()
    }


def _plain(text: str) -> str | None:
    """A number's simplest spelling that means the same wherever the macro stands."""
    if (number := value_of(text)) is None:
        return None
    is_one_operand = re.fullmatch(r"-?[\w.]+", text) or _is_bracketed(text)
    keeps_type = not re.search(r"[\da-fA-F][uUlL]+\b", text) and abs(number) < 2**31
    return str(number) if is_one_operand and keeps_type else text


def _is_bracketed(text: str) -> bool:
    depths = accumulate((it == "(") - (it == ")") for it in text[:-1])
    return text.startswith("(") and all(depths)
