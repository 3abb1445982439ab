"""Variants that set the kernel's own macros, alone or before our transforms."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from tilewright.diagnostics import UserError
from tilewright.ir import Problem
from tilewright.problem.binding import bind, with_implied
from tilewright.problem.expressions import evaluate, in_order, names_in
from tilewright.problem.macros import Setting, with_setting
from tilewright.problem.spec import KernelSpec
from tilewright.schedule.steps.macros import SetMacros
from tilewright.schedule.variants import Variant
from tilewright.transforms.errors import Illegal


def spec_at(setting: Setting, spec: KernelSpec, baseline: Problem) -> KernelSpec:
    """Derived scalars follow the setting, but for arguments and shapes, which the caller gives."""
    spec = with_setting(replace(spec, scalars=baseline.names), setting)
    axes = (axis for array in spec.arrays.values() for axis in array.extents)
    fixed = {*setting, *baseline.scalars}.union(*map(names_in, axes))
    scalars, changed = dict(spec.scalars), set(setting)
    for name in in_order(spec.derived):
        if name not in fixed and names_in(spec.derived[name]) & changed:
            try:
                scalars[name] = evaluate(spec.derived[name], scalars)
            except UserError as error:
                raise Illegal(f"with this setting: {error}") from None
            changed.add(name)
    return replace(spec, scalars=scalars)


def problem_at(setting: Setting, spec: KernelSpec, baseline: Problem) -> Problem:
    """The kernel as parsed and launched with `setting`, at the sizes of `baseline`."""
    # Imported here, as a machine that only measures needs no libclang.
    from tilewright.frontend.parse import parse_kernel

    spec = spec_at(setting, spec, baseline)
    try:
        asked = spec.source, spec.entry, spec.include, spec.define, spec.architecture
        kernel = with_implied(parse_kernel(*asked).kernel, spec)
        if kernel.parameters != baseline.kernel.parameters:
            raise Illegal("this setting changes the kernel's arguments")
        return replace(bind(kernel, spec), geometry=None)  # It is checked at these sizes alone.
    except UserError as error:
        raise Illegal(f"with this setting: {error}") from None


def after(first: SetMacros, variant: Variant) -> Variant:
    name = hashlib.sha256(repr((first, variant.name)).encode()).hexdigest()[:12]
    return placed_at(
        first.setting, replace(variant, name=name, recipe=(first, *variant.recipe), any_size=False)
    )


def placed_at(setting: Setting, variant: Variant) -> Variant:
    """Gives the search the macros as coordinates."""
    macros = {f"macro {name}": _coordinate(text) for name, text in setting.items()}
    return replace(variant, choices={**variant.choices, **macros})


def spread(settings: Sequence[Setting], count: int) -> list[Setting]:
    """At most `count` of them, from the first to the last at even steps."""
    places = {round(step * (len(settings) - 1) / (count - 1)) for step in range(count)}
    return [settings[place] for place in sorted(places)] if settings else []


def _coordinate(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 19 else text
