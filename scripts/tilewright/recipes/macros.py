"""Variants that set the kernel's own macros, alone or before our transforms."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tilewright.config.binding import bind
from tilewright.config.macros import Setting, with_setting
from tilewright.config.spec import KernelSpec
from tilewright.diagnostics import UserError
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Kernel, Problem
from tilewright.recipes.recipe import to_json
from tilewright.recipes.steps import Step
from tilewright.recipes.variants import Variant
from tilewright.transforms.errors import Illegal


@dataclass(frozen=True)
class SetMacros(Step):
    """Only ever a recipe's first step. With none after it, the kernel runs as it is written."""

    values: tuple[str, ...]  # each as NAME=value

    @staticmethod
    def to(setting: Setting) -> "SetMacros":
        return SetMacros(tuple(f"{name}={value}" for name, value in setting.items()))

    @property
    def setting(self) -> Setting:
        return dict(pair.split("=", 1) for pair in self.values)

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        raise Illegal("macros are set before the kernel is parsed")

    def describe(self) -> str:
        return f"Set the kernel's macros: {', '.join(self.values)}."


def problem_at(setting: Setting, spec: KernelSpec, baseline: Problem) -> Problem:
    """The kernel as parsed and launched with `setting`, at the sizes of `baseline`."""
    spec = at_sizes_of(baseline, spec, setting)
    try:
        kernel = parse_kernel(spec.source, spec.entry, spec.include, spec.define).kernel
        if kernel.parameters != baseline.kernel.parameters:
            raise Illegal("this setting changes the kernel's arguments")
        return bind(kernel, spec)
    except UserError as error:
        raise Illegal(f"with this setting: {error}") from None


def at_sizes_of(problem: Problem, spec: KernelSpec, setting: Setting) -> KernelSpec:
    return with_setting(replace(spec, scalars=problem.names), setting)


def under(setting: Setting, variant: Variant) -> Variant:
    """The variant of the kernel with those macros."""
    recipe = (SetMacros.to(setting), *variant.recipe)
    name = hashlib.sha256(to_json(recipe).encode()).hexdigest()[:12]
    choices = {**variant.choices, **coordinates(setting)}
    return replace(variant, name=name, recipe=recipe, choices=choices)


def coordinates(setting: Setting) -> Mapping[str, int | str]:
    return {
        f"macro {name}": int(text) if text.isdecimal() and len(text) < 19 else text
        for name, text in setting.items()
    }
